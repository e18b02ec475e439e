/* The snapshot API: walk, then write what the walk reached. */
#include "snapshot/write/writer.h"

#include "snapshot/read/source.h"

const struct ghcdebug_snapshot_summary *ghcdebug_heap_snapshot_summary(struct ghcdebug_heap *heap)
{
    const struct ghcdebug_snapshot_summary *summary =
        gd_snapshot_summary_of(gd_heap_lock_source(heap));
    gd_heap_unlock_source(heap);
    return summary;
}

void ghcdebug_snapshot_summary_free(struct ghcdebug_snapshot_summary *summary)
{
    if (!summary)
        return;
    g_free((char *)summary->path);
    g_free((char *)summary->taken_from);
    g_free((char *)summary->problem);
    g_free(summary);
}

static void summarise(struct ghcdebug_heap *heap, const struct gd_walk_result *walk,
                      struct ghcdebug_snapshot_summary *summary)
{
    const struct ghcdebug_snapshot_summary *earlier = ghcdebug_heap_snapshot_summary(heap);
    summary->taken_from =
        g_strdup(earlier ? earlier->taken_from : ghcdebug_heap_facts(heap)->origin);
    summary->format_version = GD_SNAPSHOT_VERSION;
    for (uint32_t i = 0; i < walk->info_count; i++) {
        summary->count += (uint64_t)walk->by_info[i].count;
        summary->size += (uint64_t)walk->by_info[i].size;
    }
    summary->missed = walk->missed;
    summary->problem = walk->problem ? g_strdup(ghcdebug_error_message(walk->problem)) : NULL;
    summary->complete = walk->missed == 0;
}

static struct ghcdebug_error *write_reached(struct gd_snapshot_writer *writer, struct gd_live *live)
{
    struct ghcdebug_error *err = gd_kept_find(&writer->kept, writer->heap, live);
    if (!err)
        err = gd_place_statics(&writer->statics, &writer->kept, writer->redact);
    if (!err)
        err = gd_write_windows(writer);
    gd_kept_clear(&writer->kept);
    return err;
}

static struct ghcdebug_error *write_file(struct gd_snapshot_writer *writer,
                                         struct ghcdebug_snapshot_summary *summary)
{
    GD_TRY(gd_snapshot_output_open(&writer->output, gd_heap_env(writer->heap), summary->path));
    struct gd_walk_result walk = {0};
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_WALK_PARALLEL};
    struct ghcdebug_error *err = gd_walk(writer->heap, &opts, NULL, NULL, &walk);
    if (!err)
        summarise(writer->heap, &walk, summary);
    for (uint32_t i = 0; !err && i < walk.info_count; i++)
        if (walk.by_info[i].count)
            g_hash_table_add(writer->in_heap, (void *)gd_heap_info_at(writer->heap, i));
    bool wanted = summary->size >= writer->least_size;
    if (!err && wanted)
        err = write_reached(writer, walk.live);
    gd_walk_result_clear(&walk);
    if (err || !wanted)
        return err;
    GD_TRY(gd_write_tables(writer, summary));
    GD_TRY(gd_snapshot_output_commit(&writer->output));
    summary->file_size = writer->output.size;
    return NULL;
}

static struct ghcdebug_error *read_opts(const struct ghcdebug_snapshot_opts *given,
                                        struct ghcdebug_snapshot_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->flags & ~(uint64_t)GHCDEBUG_SNAPSHOT_REDACT)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown snapshot flag; upgrade libghcdebug");
    return NULL;
}

static struct ghcdebug_error *save(struct ghcdebug_heap *heap, const char *path,
                                   const struct ghcdebug_snapshot_opts *given, bool may_release,
                                   uint64_t least_size, struct ghcdebug_snapshot_summary **out)
{
    struct ghcdebug_snapshot_opts opts;
    GD_TRY(read_opts(given, &opts));
    GD_TRY(gd_end_forced_hold(heap));
    struct ghcdebug_snapshot_summary *summary = g_new0(struct ghcdebug_snapshot_summary, 1);
    summary->path = g_strdup(path);
    struct gd_snapshot_writer writer = {
        .heap = heap,
        .redact = opts.flags & GHCDEBUG_SNAPSHOT_REDACT,
        .may_release = may_release,
        .in_heap = g_hash_table_new(NULL, NULL),
        .least_size = least_size,
        .cost_centres = g_hash_table_new(NULL, NULL),
    };
    struct ghcdebug_error *err = write_file(&writer, summary);
    gd_snapshot_output_close(&writer.output);
    gd_placement_clear(&writer.statics);
    g_hash_table_unref(writer.cost_centres);
    g_hash_table_unref(writer.in_heap);
    if (!err && out)
        *out = summary;
    else
        ghcdebug_snapshot_summary_free(summary);
    return err;
}

struct ghcdebug_error *ghcdebug_heap_snapshot(struct ghcdebug_heap *heap, const char *path,
                                              const struct ghcdebug_snapshot_opts *opts,
                                              struct ghcdebug_snapshot_summary **out)
{
    return save(heap, path, opts, false, 0, out);
}

struct ghcdebug_error *gd_snapshot_if_large(struct ghcdebug_heap *heap, const char *path,
                                            const struct ghcdebug_snapshot_opts *opts,
                                            uint64_t least_size,
                                            struct ghcdebug_snapshot_summary **out)
{
    return save(heap, path, opts, true, least_size, out);
}

struct ghcdebug_error *ghcdebug_target_snapshot(struct ghcdebug_target *target, const char *path,
                                                const struct ghcdebug_snapshot_opts *given,
                                                struct ghcdebug_snapshot_summary **out)
{
    struct ghcdebug_snapshot_opts opts;
    struct ghcdebug_heap *heap;
    GD_TRY(read_opts(given, &opts));
    GD_TRY(ghcdebug_output_check(path));
    GD_TRY(ghcdebug_target_freeze(target, &heap));
    struct ghcdebug_error *err = save(heap, path, &opts, true, 0, out);
    ghcdebug_heap_close(heap);
    return err;
}
