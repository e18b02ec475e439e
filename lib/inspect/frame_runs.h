/* Folds a stack of any depth, frame by frame, into a bounded list of runs. */
#ifndef GD_INSPECT_FRAME_RUNS_H
#define GD_INSPECT_FRAME_RUNS_H

#include <ghcdebug/threads.h>

#define GD_MOST_PERIOD 8
#define GD_MOST_RUNS 64

struct gd_run {
    const char *frames[GD_MOST_PERIOD];
    size_t period; /* 0 for the run that stands for frames left out. */
    uint64_t repeats;
    uint64_t size;
};

/* Zero `count` and `matched` to begin. */
struct gd_runs {
    size_t count;
    size_t matched;                   /* Frames of one more repeat of the last run. */
    uint64_t pending[GD_MOST_PERIOD]; /* Their sizes. */
    struct gd_run runs[GD_MOST_RUNS + 1];
};

/* Frames are alike if their names are the same pointer. */
void gd_runs_add(struct gd_runs *runs, const char *name, uint64_t size);
void gd_runs_finish(struct gd_runs *runs);

#endif
