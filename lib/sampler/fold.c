#include "sampler/fold.h"

#include <string.h>

#define LONGEST_RUN 8

void gd_push_frame(GArray *frames, uint64_t frame)
{
    if (frames->len && g_array_index(frames, uint64_t, frames->len - 1) == frame)
        return;
    g_array_append_val(frames, frame);
    const uint64_t *end = &g_array_index(frames, uint64_t, frames->len);
    for (size_t run = 2; run <= LONGEST_RUN && 2 * run <= frames->len; run++) {
        if (*(end - run - 1) == frame && memcmp(end - 2 * run, end - run, run * sizeof *end) == 0) {
            g_array_set_size(frames, frames->len - (guint)run);
            return;
        }
    }
}
