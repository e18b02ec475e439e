#include "snapshot/write/watch.h"

#include "base/room.h"
#include "base/thread.h"
#include "heap/target.h"
#include "snapshot/write/writer.h"

#include <ghcdebug/text.h>

/* A peak or an overflow may be over in a moment. Other conditions last. */
#define QUICK_PERIOD_MS 2
#define PERIOD_MS 50
#define LEAST_REFUSAL_MS 500
#define MOST_REFUSAL_MS 30000

static uint64_t period_ms(const struct gd_watch *watch)
{
    bool may_overflow = gd_may_overflow(&watch->conditions.reading);
    return watch->period_ms                         ? watch->period_ms
           : watch->conditions.peak || may_overflow ? QUICK_PERIOD_MS
                                                    : PERIOD_MS;
}

static void close_gauge(struct gd_watch *watch)
{
    if (watch->gauge)
        watch->gauge->close(watch->gauge);
    watch->gauge = NULL;
}

static struct ghcdebug_error *open_gauge(struct gd_watch *watch)
{
    struct gd_origin *origin = watch->target->origin;
    if (!origin->ops->gauge)
        return gd_error(
            GHCDEBUG_ERR_UNSUPPORTED,
            "ghc-debug's stub cannot be watched; use `ghcdebug_target_open_pid`, or ghcdebug-stub");
    GD_TRY(origin->ops->gauge(origin, watch->conditions.rss.text != NULL, &watch->gauge));
    gd_notice(gd_target_env(watch->target), "watching the heap");
    return NULL;
}

static struct ghcdebug_error *await_look(struct gd_watch *watch)
{
    for (;;) {
        if (!watch->gauge)
            GD_TRY(open_gauge(watch));
        struct gd_reading reading;
        struct ghcdebug_error *err = watch->gauge->read(watch->gauge, &reading);
        watch->has_read |= !err;
        if (!err &&
            gd_conditions_read(&watch->conditions, &reading, gd_monotonic_ns(), &watch->look))
            return NULL;
        /* A command may go on to another program, and a lost connection be made again. */
        if (err)
            close_gauge(watch);
        if (err && ghcdebug_error_code(err) != GHCDEBUG_ERR_ENDED &&
            ghcdebug_error_code(err) != GHCDEBUG_ERR_CANCELLED)
            return err;
        ghcdebug_error_free(err);
        GD_TRY(ghcdebug_target_wait(watch->target, period_ms(watch)));
    }
}

/* The program runs on while its copy is written, and may reach a greater peak. */
static void *watch_meanwhile(void *context)
{
    struct gd_watch *watch = context;
    struct gd_conditions conditions = watch->conditions;
    struct gd_look look = watch->look;
    struct gd_reading reading;
    while (watch->looking && gd_succeeded(watch->gauge->read(watch->gauge, &reading))) {
        if (gd_conditions_overtake(&conditions, &look, &reading)) {
            watch->conditions = conditions;
            gd_target_env(watch->target)->abandoned = true;
            break;
        }
        g_usleep((gulong)QUICK_PERIOD_MS * 1000);
    }
    return NULL;
}

/* Leaves `*out` NULL if it was overtaken. */
static struct ghcdebug_error *write_unless_overtaken(struct gd_watch *watch,
                                                     struct ghcdebug_heap *heap, const char *path,
                                                     struct ghcdebug_snapshot_summary **out)
{
    GThread *thread = NULL;
    watch->looking = true;
    if (watch->conditions.peak)
        GD_TRY(gd_start_thread("ghcdebug-watch", watch_meanwhile, watch, &thread));
    struct ghcdebug_error *err =
        gd_snapshot_if_large(heap, path, &watch->opts, watch->look.least, out);
    watch->looking = false;
    if (thread)
        g_thread_join(thread);
    struct gd_env *env = gd_target_env(watch->target);
    if (env->abandoned)
        g_clear_pointer(&err, ghcdebug_error_free);
    env->abandoned = false;
    return err;
}

/* We may share the program's limit, and it may be near. */
static struct ghcdebug_error *fit_into_memory(struct gd_env *env, const char *path,
                                              uint64_t heap_size)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct gd_room room = gd_room_in(folder);
    if (room.is_memory && room.size < heap_size)
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "%s is in memory, and a snapshot there could take what the program needs; "
                        "write to a disk",
                        folder);
    uint64_t headroom = gd_memory_headroom();
    if (headroom < GD_LEAST_MEMORY_LIMIT)
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "only %s of memory are left, and taking a snapshot could get the program "
                        "killed; ask for one earlier",
                        ghcdebug_format_size((int64_t)headroom).text);
    env->memory_limit = CLAMP(headroom / 2, GD_LEAST_MEMORY_LIMIT, env->memory_limit);
    return NULL;
}

static struct ghcdebug_error *look(struct gd_watch *watch, const char *path,
                                   struct ghcdebug_snapshot_summary **out)
{
    struct gd_env *env = gd_target_env(watch->target);
    uint64_t memory_limit = env->memory_limit, best = watch->conditions.best;
    struct ghcdebug_heap *heap = NULL;
    struct ghcdebug_error *err =
        fit_into_memory(env, path, watch->look.reading.small + watch->look.reading.large);
    if (!err)
        err = ghcdebug_target_freeze(watch->target, &heap);
    if (!err)
        err = write_unless_overtaken(watch, heap, path, out);
    if (*out) {
        watch->met = gd_conditions_found(&watch->conditions, &watch->look, (*out)->size);
        bool in_vain = !watch->met && watch->conditions.best <= best + best / 100;
        gd_conditions_rest(&watch->conditions, in_vain, ghcdebug_heap_facts(heap)->pause_ns,
                           gd_monotonic_ns());
    }
    ghcdebug_heap_close(heap);
    env->memory_limit = memory_limit;
    return err;
}

static void tell_why(struct gd_watch *watch)
{
    const struct gd_reading *reading = &watch->look.reading;
    const struct gd_env *env = gd_target_env(watch->target);
    if (watch->met) {
        gd_notice(env, "%s is met", watch->met);
    } else if (gd_near_overflow(reading)) {
        gd_notice(
            env,
            "the heap is near its limit of %s (+RTS -M), so it is saved in case the program dies",
            ghcdebug_format_size((int64_t)reading->max_heap).text);
    }
}

struct ghcdebug_error *gd_watch_next(struct gd_watch *watch, const char *path,
                                     struct ghcdebug_snapshot_summary **out)
{
    GD_TRY(ghcdebug_target_wait(watch->target, watch->refusal_ms));
    for (;;) {
        struct ghcdebug_snapshot_summary *summary = NULL;
        GD_TRY(await_look(watch));
        struct ghcdebug_error *err = look(watch, path, &summary);
        watch->has_failed |= err != NULL;
        watch->refusal_ms =
            err ? CLAMP(2 * watch->refusal_ms, LEAST_REFUSAL_MS, MOST_REFUSAL_MS) : 0;
        if (summary && summary->file_size) {
            tell_why(watch);
            *out = summary;
            return NULL;
        }
        ghcdebug_snapshot_summary_free(summary);
        GD_TRY(err);
    }
}

bool gd_watch_was_in_vain(const struct gd_watch *watch)
{
    return watch->has_read && !watch->has_failed && !watch->conditions.peak;
}

void gd_watch_deinit(struct gd_watch *watch)
{
    close_gauge(watch);
}
