/* From a path and a format's name to a sink. */
#include "base/error.h"
#include "report/log.h"
#include "report/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Without a `path` the default is the table. */
static struct ghcdebug_error *read_opts(const struct ghcdebug_output_opts *given, const char *path,
                                        uint64_t *flags, const struct gd_format **format)
{
    struct ghcdebug_output_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    if (opts.flags & ~(uint64_t)(GHCDEBUG_OUTPUT_APPEND | GHCDEBUG_OUTPUT_REDRAW))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown output flag; upgrade libghcdebug");
    *flags = opts.flags;
    return gd_choose_format(GHCDEBUG_FORMAT_CENSUS, opts.format || path ? opts.format : "table",
                            path, format);
}

struct ghcdebug_error *ghcdebug_sink_open_fd(int fd, const struct ghcdebug_output_opts *opts,
                                             struct ghcdebug_sink **out)
{
    uint64_t flags = 0;
    const struct gd_format *format;
    GD_TRY(read_opts(opts, NULL, &flags, &format));
    if (format->open && fd == STDOUT_FILENO)
        return format->open("-", false, &(double){0}, out);
    if (format->open)
        return gd_error(GHCDEBUG_ERR_USAGE, "`format` %s needs a file here; name one with `path`",
                        format->name);
    const char *name = fd == STDOUT_FILENO   ? "standard output"
                       : fd == STDERR_FILENO ? "standard error"
                                             : "the output";
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (own < 0)
        return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", name, g_strerror(errno));
    *out = gd_stream_sink_new(own, name, format, flags & GHCDEBUG_OUTPUT_REDRAW);
    return NULL;
}

static struct ghcdebug_error *open_special(const char *path, const struct gd_format *format,
                                           uint64_t flags, struct ghcdebug_sink **out)
{
    if (format->open && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return format->open(path, false, &(double){0}, out);
    int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
    *out = gd_stream_sink_new(fd, path, format, flags & GHCDEBUG_OUTPUT_REDRAW);
    return NULL;
}

/* `continued` is the file as it is now, or NULL to start afresh. */
static struct ghcdebug_error *open_regular(const char *path, const struct gd_format *format,
                                           const struct stat *continued, struct ghcdebug_sink **out)
{
    double last_time = -1;
    if (!format->open) {
        GD_TRY(gd_file_sink_open(path, format, continued != NULL, &last_time, out));
    } else {
        GD_TRY(gd_check_writable(path));
        GD_TRY(format->open(path, continued != NULL, &last_time, out));
    }
    if (continued && last_time >= 0)
        gd_sink_continue(*out, last_time,
                         (double)continued->st_mtim.tv_sec +
                             (double)continued->st_mtim.tv_nsec / 1e9);
    return NULL;
}

struct ghcdebug_error *ghcdebug_sink_open(const char *path, const struct ghcdebug_output_opts *opts,
                                          struct ghcdebug_sink **out)
{
    if (strcmp(path, "-") == 0)
        return ghcdebug_sink_open_fd(STDOUT_FILENO, opts, out);
    uint64_t flags = 0;
    const struct gd_format *format;
    GD_TRY(read_opts(opts, path, &flags, &format));
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return open_special(path, format, flags, out);
    bool continued = exists && status.st_size > 0 && (flags & GHCDEBUG_OUTPUT_APPEND);
    return open_regular(path, format, continued ? &status : NULL, out);
}
