#include "exercise.h"

#include "base/file.h"
#include "heap/heap.h"

#include <ghcdebug/census.h>
#include <ghcdebug/snapshot.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A block table of a few bytes can claim a heap that takes minutes to write. */
#define MOST_WINDOWS 16

static void exercise_heap(struct ghcdebug_heap *heap, size_t variant)
{
    static const enum ghcdebug_by keys[] = {GHCDEBUG_BY_SOURCE, GHCDEBUG_BY_COST_CENTRE,
                                            GHCDEBUG_BY_TWO_LEVEL};
    if (gd_heap_window_count(heap) > MOST_WINDOWS)
        return;
    struct ghcdebug_census_opts opts = {.size = sizeof opts, .by = keys[variant % 3]};
    struct ghcdebug_census *census = NULL;
    ghcdebug_error_free(ghcdebug_heap_census(heap, &opts, &census));
    ghcdebug_census_free(census);
    struct ghcdebug_snapshot_opts redaction = {sizeof redaction, variant % 2};
    ghcdebug_error_free(ghcdebug_heap_snapshot(heap, "/dev/null", &redaction, NULL));
}

void exercise_file(gd_open_file_fn *open_file, const uint8_t *bytes, size_t size)
{
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts, .threads = 1, .memory_limit = 32 << 20};
    struct gd_env env;
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || gd_write_all(fd, bytes, size, "input") || gd_env_init(&env, &opts))
        abort();
    struct gd_origin *origin = NULL;
    struct gd_source *source;
    struct ghcdebug_heap *heap = NULL;
    struct ghcdebug_error *err = open_file(&env, "input", fd, &origin);
    if (!err)
        err = origin->ops->freeze(origin, &source);
    if (!err)
        err = gd_heap_open(source, &heap);
    if (!err)
        exercise_heap(heap, size);
    ghcdebug_error_free(err);
    ghcdebug_heap_close(heap);
    if (origin)
        origin->ops->close(origin);
    gd_env_deinit(&env);
}
