/* A format in a regular file, which is whole after every sample and after a failed write. */
#include "report/log.h"

#include "base/file.h"
#include "report/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct log_file {
    const struct gd_format *format;
    struct gd_format_state state;
    char *path;
    int fd;                /* -1 until the file exists. */
    uint64_t end;          /* Of the last whole sample. 0 if there is none. */
    const char *separator; /* Goes before the next sample. */
};

static struct ghcdebug_error *cannot_write(const char *path)
{
    return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
}

struct ghcdebug_error *gd_check_writable(const char *path)
{
    if (access(path, W_OK) && errno != ENOENT)
        return cannot_write(path);
    return ghcdebug_output_check(path);
}

static struct ghcdebug_error *open_locked(struct log_file *file, int flags)
{
    file->fd = open(file->path, flags | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return cannot_write(file->path);
    if (flock(file->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return NULL;
    gd_close(&file->fd);
    return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: another profile is writing it", file->path);
}

/* Puts `text` and the trailer after the last whole sample, in one write. */
static struct ghcdebug_error *extend(struct log_file *file, const char *text)
{
    g_autoptr(GString) bytes = g_string_new(text);
    uint64_t end = file->end + bytes->len;
    if (end && file->format->trailer)
        g_string_append(bytes, file->format->trailer);
    if (lseek(file->fd, (off_t)file->end, SEEK_SET) < 0)
        return cannot_write(file->path);
    GD_TRY(gd_write_all(file->fd, bytes->str, bytes->len, file->path));
    if (ftruncate(file->fd, (off_t)(file->end + bytes->len)))
        return cannot_write(file->path);
    file->end = end;
    file->separator = "";
    return NULL;
}

static struct ghcdebug_error *add_sample(void *context, const struct ghcdebug_sample *sample)
{
    struct log_file *file = context;
    if (file->fd < 0)
        GD_TRY(open_locked(file, O_WRONLY | O_CREAT));
    /* A log rotator may have emptied it. */
    if (lseek(file->fd, 0, SEEK_END) < (off_t)file->end)
        file->end = 0;
    g_autoptr(GString) text = g_string_new(file->end ? file->separator : "");
    if (!file->end && file->format->header)
        file->format->header(text, sample);
    file->format->render(text, sample, &file->state);
    struct ghcdebug_error *err = extend(file, text->str);
    if (err)
        ghcdebug_error_free(extend(file, file->end ? file->separator : ""));
    return err;
}

static struct ghcdebug_error *replace(void *context, const struct ghcdebug_sample *sample)
{
    struct log_file *file = context;
    g_autoptr(GString) text = g_string_new(NULL);
    file->format->render(text, sample, &file->state);
    return gd_replace_file(file->path, text->str, text->len, GD_SHARED);
}

static struct ghcdebug_error *close_file(void *context)
{
    struct log_file *file = context;
    struct ghcdebug_error *err = file->fd >= 0 && close(file->fd) ? cannot_write(file->path) : NULL;
    ghcdebug_census_free(file->state.memory);
    g_free(file->path);
    g_free(file);
    return err;
}

static struct ghcdebug_error *find_end(struct log_file *file, double *last_time)
{
    struct gd_ending ending;
    off_t size = lseek(file->fd, 0, SEEK_END);
    if (size < 0)
        return cannot_write(file->path);
    if (!gd_ending_init(&ending, file->fd, (uint64_t)size))
        return NULL;
    const char *obstacle =
        strchr(ending.opening, '\r') ? "its line ends were changed" : file->format->resume(&ending);
    if (obstacle)
        return gd_error(GHCDEBUG_ERR_BAD_FILE, "cannot append to %s: %s; name another file",
                        file->path, obstacle);
    file->end = ending.keep;
    file->separator = ending.separator;
    *last_time = ending.last_time;
    return NULL;
}

static struct ghcdebug_error *prepare(struct log_file *file, bool append, double *last_time)
{
    if (!file->format->resume || access(file->path, F_OK))
        return gd_check_writable(file->path);
    GD_TRY(open_locked(file, append ? O_RDWR : O_WRONLY));
    return append ? find_end(file, last_time) : NULL;
}

struct ghcdebug_error *gd_file_sink_open(const char *path, const struct gd_format *format,
                                         bool append, double *last_time, struct ghcdebug_sink **out)
{
    struct log_file *file = g_new(struct log_file, 1);
    *file = (struct log_file){.format = format, .path = g_strdup(path), .fd = -1, .separator = ""};
    struct ghcdebug_error *err = prepare(file, append, last_time);
    if (err)
        ghcdebug_error_free(close_file(file));
    else
        *out = gd_sink_new(format->resume ? add_sample : replace, close_file, file);
    return err;
}
