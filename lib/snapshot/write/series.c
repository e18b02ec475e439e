/* Snapshots at an interval, into numbered files. */
#include "base/env.h"

#include <errno.h>
#include <ghcdebug/snapshot.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

struct series {
    struct ghcdebug_snapshot_series_opts opts;
    char *stem; /* The path up to the number, and what follows that. */
    const char *extension;
    uint64_t number, taken;
    GQueue deletable; /* Paths, oldest first. */
};

static void split_path(struct series *series, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    series->extension = dot && dot != name ? dot : name + strlen(name);
    series->stem = g_strdup_printf("%.*s-", (int)(series->extension - path), path);
}

static uint64_t highest_number(const struct series *series)
{
    g_autofree char *folder = g_path_get_dirname(series->stem);
    g_autofree char *stem = g_path_get_basename(series->stem);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    uint64_t highest = 0;
    for (const char *name; names && (name = g_dir_read_name(names));) {
        if (!g_str_has_prefix(name, stem) || !g_ascii_isdigit(name[strlen(stem)]))
            continue;
        char *end;
        uint64_t number = g_ascii_strtoull(name + strlen(stem), &end, 10);
        if (strcmp(end, series->extension) == 0 && number < G_MAXINT64)
            highest = MAX(highest, number);
    }
    return highest;
}

static struct ghcdebug_error *prune(struct series *series, const char *written)
{
    if (!series->opts.keep || series->taken == 1)
        return NULL;
    g_queue_push_tail(&series->deletable, g_strdup(written));
    if (series->deletable.length <= series->opts.keep)
        return NULL;
    g_autofree char *oldest = g_queue_pop_head(&series->deletable);
    return unlink(oldest) && errno != ENOENT ? gd_error_errno(errno, "cannot delete %s", oldest)
                                             : NULL;
}

static struct ghcdebug_error *take_one(struct series *series, struct ghcdebug_target *target)
{
    g_autofree char *path =
        g_strdup_printf("%s%04" PRIu64 "%s", series->stem, series->number + 1, series->extension);
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = series->opts.flags};
    struct ghcdebug_snapshot_summary *summary;
    GD_TRY(ghcdebug_target_snapshot(target, path, &opts, &summary));
    series->number++;
    series->taken++;
    struct ghcdebug_error *err = prune(series, path);
    if (!err && series->opts.written)
        err = series->opts.written(series->opts.context, summary);
    ghcdebug_snapshot_summary_free(summary);
    return err;
}

static struct ghcdebug_error *run(struct series *series, struct ghcdebug_target *target)
{
    uint64_t start = gd_monotonic_ns(), interval = series->opts.interval_ms;
    for (;;) {
        struct ghcdebug_error *err = take_one(series, target);
        /* A program that cannot be stopped just now may allow it at the next tick. */
        if (series->taken && ghcdebug_error_code(err) == GHCDEBUG_ERR_REFUSED)
            ghcdebug_error_free(err);
        else if (err || series->taken == series->opts.samples)
            return err;
        uint64_t elapsed = (gd_monotonic_ns() - start) / 1000000;
        GD_TRY(ghcdebug_target_wait(target, interval - elapsed % interval));
    }
}

struct ghcdebug_error *ghcdebug_snapshot_series(struct ghcdebug_target *target, const char *path,
                                                const struct ghcdebug_snapshot_series_opts *opts)
{
    struct series series = {0};
    GD_TRY(gd_copy_opts(&series.opts, sizeof series.opts, opts));
    if (!series.opts.interval_ms)
        return gd_error(GHCDEBUG_ERR_USAGE, "--interval must be at least a millisecond");
    if (strcmp(path, "-") == 0)
        return gd_error(GHCDEBUG_ERR_USAGE, "--interval writes several files; give -o a name");
    if (!ghcdebug_target_is_live(target))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "--interval does not work on a file; it needs a running program");
    split_path(&series, path);
    series.number = highest_number(&series);
    struct ghcdebug_error *err = run(&series, target);
    g_queue_clear_full(&series.deletable, g_free);
    g_free(series.stem);
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (!series.taken || (code != GHCDEBUG_ERR_CANCELLED && code != GHCDEBUG_ERR_ENDED))
        return err;
    ghcdebug_error_free(err);
    return NULL;
}
