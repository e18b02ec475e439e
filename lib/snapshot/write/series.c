/* Snapshots at an interval, into numbered files. */
#include "census/loop.h"
#include "heap/target.h"

#include <errno.h>
#include <ghcdebug/snapshot.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

struct series {
    struct gd_loop loop;
    struct ghcdebug_snapshot_series_opts opts;
    char *stem; /* The path up to the number, and what follows that. */
    const char *extension;
    uint64_t number;
    struct ghcdebug_snapshot_summary *latest;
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
    if (!series->opts.keep || series->loop.taken == 1)
        return NULL;
    g_queue_push_tail(&series->deletable, g_strdup(written));
    if (series->deletable.length <= series->opts.keep)
        return NULL;
    g_autofree char *oldest = g_queue_pop_head(&series->deletable);
    return unlink(oldest) && errno != ENOENT ? gd_error_errno(errno, "cannot delete %s", oldest)
                                             : NULL;
}

static struct ghcdebug_error *take_one(struct gd_loop *loop)
{
    struct series *series = (struct series *)loop;
    g_autofree char *path =
        g_strdup_printf("%s%04" PRIu64 "%s", series->stem, series->number + 1, series->extension);
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = series->opts.flags};
    return ghcdebug_target_snapshot(loop->target, path, &opts, &series->latest);
}

static struct ghcdebug_error *publish(struct gd_loop *loop)
{
    struct series *series = (struct series *)loop;
    series->number++;
    struct ghcdebug_error *err = prune(series, series->latest->path);
    if (!err && series->opts.written)
        err = series->opts.written(series->opts.context, series->latest);
    ghcdebug_snapshot_summary_free(series->latest);
    return err;
}

struct ghcdebug_error *ghcdebug_snapshot_series(struct ghcdebug_target *target, const char *path,
                                                const struct ghcdebug_snapshot_series_opts *opts)
{
    struct series series = {0};
    GD_TRY(gd_copy_opts(&series.opts, sizeof series.opts, opts));
    if (!series.opts.interval_ms)
        return gd_error(GHCDEBUG_ERR_USAGE, "`interval_ms` must be at least a millisecond");
    if (strcmp(path, "-") == 0)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`interval_ms` writes several files; give `path` a name");
    split_path(&series, path);
    series.number = highest_number(&series);
    series.loop = (struct gd_loop){
        .target = target,
        .env = gd_target_env(target),
        .interval_ms = series.opts.interval_ms,
        .wanted = series.opts.samples,
        .take = take_one,
        .publish = publish,
    };
    struct ghcdebug_error *err = gd_loop_run(&series.loop);
    g_queue_clear_full(&series.deletable, g_free);
    g_free(series.stem);
    g_free(series.loop.shortfall);
    return err;
}
