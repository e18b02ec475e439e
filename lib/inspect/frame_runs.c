#include "inspect/frame_runs.h"

#include <string.h>

/* Where runs are left out: the newest say what the thread does, and the oldest who started it. */
#define GAP 40

static void make_room(struct gd_runs *runs)
{
    struct gd_run *gap = &runs->runs[GAP];
    if (gap->period)
        *gap = (struct gd_run){.repeats = gap->repeats * gap->period, .size = gap->size};
    gap->repeats += gap[1].repeats * gap[1].period;
    gap->size += gap[1].size;
    runs->count--;
    memmove(gap + 1, gap + 2, (runs->count - GAP - 1) * sizeof *gap);
}

static void append_single(struct gd_runs *runs, const char *name, uint64_t size)
{
    if (runs->count > GD_MOST_RUNS)
        make_room(runs);
    runs->runs[runs->count++] =
        (struct gd_run){.frames = {name}, .period = 1, .repeats = 1, .size = size};
}

/* Whether the last 2 * period runs are single frames that make the same sequence twice. */
static bool ends_twice(const struct gd_runs *runs, size_t period)
{
    const struct gd_run *first = runs->runs + runs->count - 2 * period, *second = first + period;
    for (size_t i = 0; i < period; i++)
        if (first[i].frames[0] != second[i].frames[0] || first[i].repeats != 1 ||
            second[i].repeats != 1)
            return false;
    return true;
}

static void fold_end(struct gd_runs *runs)
{
    for (size_t period = 1; period <= GD_MOST_PERIOD && 2 * period <= runs->count; period++) {
        if (!ends_twice(runs, period))
            continue;
        runs->count -= 2 * period - 1;
        struct gd_run *run = &runs->runs[runs->count - 1];
        for (size_t i = 1; i < period; i++)
            run->frames[i] = run[i].frames[0];
        for (size_t i = 1; i < 2 * period; i++)
            run->size += run[i].size;
        run->period = period;
        run->repeats = 2;
        return;
    }
}

/* A repeat that broke off is so many single frames. */
void gd_runs_finish(struct gd_runs *runs)
{
    if (!runs->matched)
        return;
    struct gd_run last = runs->runs[runs->count - 1];
    for (size_t i = 0; i < runs->matched; i++)
        append_single(runs, last.frames[i], runs->pending[i]);
    runs->matched = 0;
}

void gd_runs_add(struct gd_runs *runs, const char *name, uint64_t size)
{
    struct gd_run *last = runs->count ? &runs->runs[runs->count - 1] : NULL;
    if (!last || last->repeats == 1 || last->frames[runs->matched] != name) {
        gd_runs_finish(runs);
        append_single(runs, name, size);
        fold_end(runs);
        return;
    }
    runs->pending[runs->matched++] = size;
    if (runs->matched < last->period)
        return;
    last->repeats++;
    while (runs->matched)
        last->size += runs->pending[--runs->matched];
}
