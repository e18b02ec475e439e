/* From a path and a format's name to a sink. */
#include "base/error.h"
#include "report/chart.h"
#include "report/log.h"
#include "report/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* An extension comes before any that it ends with. The chart has no text format. */
static const struct output_kind {
    const char *name, *extension;
    const struct gd_format *format;
} kinds[] = {
    {"table", NULL, &gd_table_format},
    {"trace", ".trace.json", &gd_trace_format},
    {"json", ".json", &gd_json_format},
    {"json", ".jsonl", &gd_json_format},
    {"json", ".ndjson", &gd_json_format},
    {"csv", ".csv", &gd_csv_format},
    {"hp", ".hp", &gd_hp_format},
    {"html", ".html", NULL},
    {"html", ".htm", NULL},
    {"prometheus", ".prom", &gd_prometheus_format},
    {"ghc-debug", NULL, &gd_ghc_debug_format},
};

const char *ghcdebug_format_of_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].extension && g_str_has_suffix(lower, kinds[i].extension))
            return kinds[i].name;
    }
    return NULL;
}

/* `name` is the format to use unless the options have one. */
static struct ghcdebug_error *read_opts(const struct ghcdebug_output_opts *given, const char *name,
                                        uint64_t *flags, const struct output_kind **kind)
{
    struct ghcdebug_output_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    if (opts.flags & ~(uint64_t)(GHCDEBUG_OUTPUT_APPEND | GHCDEBUG_OUTPUT_REDRAW))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown output flag; upgrade libghcdebug");
    *flags = opts.flags;
    name = opts.format ? opts.format : name;
    for (size_t i = 0; name && i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kinds[i].name, name) == 0) {
            *kind = &kinds[i];
            return NULL;
        }
    }
    if (!name)
        return NULL;
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "--format takes table, json, csv, hp, html, ghc-debug, prometheus or trace, "
                    "not '%s'",
                    name);
}

struct ghcdebug_error *ghcdebug_sink_open_fd(int fd, const struct ghcdebug_output_opts *opts,
                                             struct ghcdebug_sink **out)
{
    uint64_t flags = 0;
    const struct output_kind *kind = kinds;
    GD_TRY(read_opts(opts, NULL, &flags, &kind));
    if (!kind->format && fd == STDOUT_FILENO)
        return gd_chart_sink_open("-", false, &(double){0}, out);
    if (!kind->format)
        return gd_error(GHCDEBUG_ERR_USAGE, "--format html needs a file here; use -o FILE.html");
    const char *name = fd == STDOUT_FILENO   ? "standard output"
                       : fd == STDERR_FILENO ? "standard error"
                                             : "the output";
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (own < 0)
        return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", name, g_strerror(errno));
    *out = gd_stream_sink_new(own, name, kind->format, flags & GHCDEBUG_OUTPUT_REDRAW);
    return NULL;
}

static struct ghcdebug_error *open_special(const char *path, const struct output_kind *kind,
                                           uint64_t flags, struct ghcdebug_sink **out)
{
    if (!kind->format && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return gd_chart_sink_open(path, false, &(double){0}, out);
    int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
    *out = gd_stream_sink_new(fd, path, kind->format, flags & GHCDEBUG_OUTPUT_REDRAW);
    return NULL;
}

/* `continued` is the file as it is now, or NULL to start afresh. */
static struct ghcdebug_error *open_regular(const char *path, const struct output_kind *kind,
                                           const struct stat *continued, struct ghcdebug_sink **out)
{
    double last_time = -1;
    if (kind->format) {
        GD_TRY(gd_file_sink_open(path, kind->format, continued != NULL, &last_time, out));
    } else {
        GD_TRY(gd_check_writable(path));
        GD_TRY(gd_chart_sink_open(path, continued != NULL, &last_time, out));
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
    const struct output_kind *kind = NULL;
    GD_TRY(read_opts(opts, ghcdebug_format_of_path(path), &flags, &kind));
    if (!kind)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "cannot tell the format of '%s'; end it in .hp, .html, .json, .csv, .prom "
                        "or .trace.json, or give --format",
                        path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return open_special(path, kind, flags, out);
    bool continued = exists && status.st_size > 0 && (flags & GHCDEBUG_OUTPUT_APPEND);
    return open_regular(path, kind, continued ? &status : NULL, out);
}
