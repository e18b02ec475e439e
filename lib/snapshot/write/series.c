/* Snapshots at an interval or at chosen moments, into numbered files or into one. */
#include "census/loop.h"
#include "heap/target.h"
#include "snapshot/write/watch.h"

#include <errno.h>
#include <ghcdebug/output.h>
#include <ghcdebug/snapshot.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

#define NEVER_CAME "no snapshot was taken, as the moment never came"
#define OVER_TOO_SOON "no snapshot was taken, as the run was over before a heap could be read"

struct series {
    struct gd_loop loop;
    struct ghcdebug_snapshot_series_opts opts;
    struct gd_watch watch;
    const char *only_path; /* Unless the files are numbered. */
    char *stem;            /* The path up to the number, and what follows that. */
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
    g_autofree char *numbered =
        g_strdup_printf("%s%04" PRIu64 "%s", series->stem, series->number + 1, series->extension);
    const char *path = series->only_path ? series->only_path : numbered;
    struct ghcdebug_snapshot_summary *summary;
    struct ghcdebug_error *err =
        series->opts.when
            ? gd_watch_next(&series->watch, path, &summary)
            : ghcdebug_target_snapshot(loop->target, path, &series->watch.opts, &summary);
    loop->if_none = gd_watch_was_in_vain(&series->watch) ? NEVER_CAME : OVER_TOO_SOON;
    GD_TRY(err);
    ghcdebug_snapshot_summary_free(series->latest);
    series->latest = summary;
    return NULL;
}

static struct ghcdebug_error *tell(const struct series *series)
{
    return series->opts.written ? series->opts.written(series->opts.context, series->latest) : NULL;
}

static struct ghcdebug_error *publish(struct gd_loop *loop)
{
    struct series *series = (struct series *)loop;
    /* Until a condition is met, one file may yet be replaced by a better. */
    if (series->only_path)
        return series->watch.met ? gd_error(GHCDEBUG_ERR_CANCELLED, "done") : NULL;
    series->number++;
    GD_TRY(prune(series, series->latest->path));
    return tell(series);
}

/* No snapshot has the number 0. */
static struct ghcdebug_error *check_folder(const char *path)
{
    struct series series = {0};
    split_path(&series, path);
    g_autofree char *numbered = g_strconcat(series.stem, "0000", series.extension, NULL);
    g_free(series.stem);
    return ghcdebug_output_check(numbered);
}

static struct ghcdebug_error *read_opts(struct series *series, const char *path,
                                        const struct ghcdebug_snapshot_series_opts *given)
{
    struct ghcdebug_snapshot_series_opts *opts = &series->opts;
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->when && !*opts->when)
        opts->when = NULL;
    if (!opts->interval_ms && !opts->when)
        return gd_error(GHCDEBUG_ERR_USAGE, "a series needs `interval_ms` or `when`");
    if (strcmp(path, "-") == 0)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "there may be several snapshots, so `path` - does not work; name a file");
    if (!opts->when)
        return check_folder(path);
    GD_TRY(gd_conditions_parse(&series->watch.conditions, opts->when));
    bool numbered = opts->keep || opts->samples > 1;
    if (numbered && series->watch.conditions.peak)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the peak is one file, so it takes neither `keep` nor `samples`");
    series->only_path = numbered ? NULL : path;
    series->watch.conditions.saves_baseline = numbered;
    /* The moment may come at night, when nobody is there to mend the path. */
    return ghcdebug_output_check(path);
}

struct ghcdebug_error *
ghcdebug_snapshot_series_check(const char *path, const struct ghcdebug_snapshot_series_opts *opts)
{
    return read_opts(&(struct series){0}, path, opts);
}

static struct ghcdebug_error *conclude(const struct series *series, struct ghcdebug_error *err)
{
    if (!series->only_path || !series->latest)
        return err;
    return gd_first_error(err, tell(series));
}

struct ghcdebug_error *ghcdebug_snapshot_series(struct ghcdebug_target *target, const char *path,
                                                const struct ghcdebug_snapshot_series_opts *opts)
{
    struct series series = {.watch.target = target};
    GD_TRY(read_opts(&series, path, opts));
    opts = &series.opts;
    if (opts->when && !ghcdebug_target_is_live(target))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "a file holds one moment; only a running program can be watched");
    series.watch.opts = (struct ghcdebug_snapshot_opts){sizeof series.watch.opts, opts->flags};
    series.watch.period_ms = opts->interval_ms;
    split_path(&series, path);
    series.number = highest_number(&series);
    series.loop = (struct gd_loop){
        .target = target,
        .env = gd_target_env(target),
        /* A watch does its own waiting. */
        .interval_ms = opts->when ? 1 : opts->interval_ms,
        .wanted = series.only_path ? 0 : opts->samples,
        .take = take_one,
        .publish = publish,
        .if_none = OVER_TOO_SOON,
    };
    struct ghcdebug_error *err = conclude(&series, gd_loop_run(&series.loop));
    gd_watch_deinit(&series.watch);
    ghcdebug_snapshot_summary_free(series.latest);
    g_queue_clear_full(&series.deletable, g_free);
    g_free(series.stem);
    g_free(series.loop.shortfall);
    return err;
}
