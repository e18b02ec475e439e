/* A format on a pipe, a socket or a terminal. */
#include "report/log.h"

#include "base/file.h"
#include "report/sink.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_DOWNWARDS "\r\033[J"
/* A line above the table for progress, and one below it for the prompt. */
#define SPARE_ROWS 2

struct log_stream {
    const struct gd_format *format;
    struct gd_format_state state;
    char *name;
    int fd;
    bool redraw;
    GString *text; /* Of the latest sample. */
};

static struct ghcdebug_error *put(const struct log_stream *stream, const char *text)
{
    struct ghcdebug_error *err = gd_write_all(stream->fd, text, strlen(text), stream->name);
    struct pollfd polled = {stream->fd, POLLOUT, 0};
    if (!err || poll(&polled, 1, 0) < 1 || !(polled.revents & (POLLERR | POLLHUP)))
        return err;
    /* A reader that has had enough, such as head, is no failure. */
    ghcdebug_error_free(err);
    return gd_error(GHCDEBUG_ERR_CANCELLED, "nobody reads %s any more", stream->name);
}

static const char *table_of(const struct log_stream *stream)
{
    return stream->text->str + strspn(stream->text->str, "\n");
}

/* The cursor goes back above the table, so that a message lands there and scrolls away as usual. */
static struct ghcdebug_error *draw(const struct log_stream *stream)
{
    unsigned lines = 1;
    for (const char *at = table_of(stream); *at; at++)
        lines += *at == '\n';
    g_autofree char *text =
        g_strdup_printf(ERASE_DOWNWARDS "\n%s\033[%uA", table_of(stream), lines);
    return put(stream, text);
}

static void measure_terminal(struct log_stream *stream)
{
    struct winsize size;
    if (ioctl(stream->fd, TIOCGWINSZ, &size))
        return;
    stream->state.rows = MAX(size.ws_row ? size.ws_row : 24, SPARE_ROWS + 1) - SPARE_ROWS;
    /* A table that stays may wrap, and keep its keys whole. */
    if (stream->redraw)
        stream->state.columns = size.ws_col ? size.ws_col : 80;
}

static struct ghcdebug_error *add_sample(void *context, const struct ghcdebug_sample *sample)
{
    struct log_stream *stream = context;
    measure_terminal(stream);
    g_string_truncate(stream->text, 0);
    if (sample->index == 0 && stream->format->header)
        stream->format->header(stream->text, sample);
    stream->format->render(stream->text, sample, &stream->state);
    return stream->redraw ? draw(stream) : put(stream, stream->text->str);
}

static struct ghcdebug_error *finish(const struct log_stream *stream)
{
    if (stream->redraw) {
        GD_TRY(put(stream, ERASE_DOWNWARDS));
        return put(stream, table_of(stream));
    }
    return stream->format->trailer ? put(stream, stream->format->trailer) : NULL;
}

static struct ghcdebug_error *close_stream(void *context)
{
    struct log_stream *stream = context;
    struct ghcdebug_error *err = stream->text->len ? finish(stream) : NULL;
    if (ghcdebug_error_code(err) == GHCDEBUG_ERR_CANCELLED)
        g_clear_pointer(&err, ghcdebug_error_free);
    close(stream->fd);
    ghcdebug_census_free(stream->state.memory);
    g_string_free(stream->text, TRUE);
    g_free(stream->name);
    g_free(stream);
    return err;
}

struct ghcdebug_sink *gd_stream_sink_new(int fd, const char *name, const struct gd_format *format,
                                         bool redraw)
{
    struct log_stream *stream = g_new(struct log_stream, 1);
    *stream = (struct log_stream){
        .format = format,
        .name = g_strdup(name),
        .fd = fd,
        .redraw = redraw && format == &gd_table_format && isatty(fd),
        .text = g_string_new(NULL),
    };
    return gd_sink_new(add_sample, close_stream, stream);
}
