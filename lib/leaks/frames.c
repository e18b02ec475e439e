#include "leaks/frames.h"

#include "base/cycle.h"
#include "heap/reader.h"
#include "rts/thread.h"

struct reading {
    struct ghcdebug_reader *reader;
    ghcdebug_frame_fn *each;
    void *context;
    uint64_t older; /* The next chunk, or 0. */
    struct ghcdebug_error *err;
};

bool gd_take_first_edge(void *context, const struct ghcdebug_edge *edge)
{
    *(uint64_t *)context = edge->target;
    return false;
}

static bool on_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct reading *reading = context;
    if (frame->info->type != GHCDEBUG_UNDERFLOW_FRAME)
        return reading->each(reading->context, frame);
    reading->err =
        ghcdebug_frame_edges(reading->reader, frame, gd_take_first_edge, &reading->older);
    return false;
}

static struct ghcdebug_error *read_chunks(struct reading *reading, uint64_t address)
{
    struct gd_thread thread;
    struct gd_cycle cycle = {0};
    GD_TRY(gd_decode_thread(gd_reader_access(reading->reader), address, &thread));
    for (reading->older = thread.stack;
         reading->older && !gd_cycle_closes(&cycle, reading->older);) {
        struct ghcdebug_closure chunk;
        GD_TRY(ghcdebug_read_closure(reading->reader, reading->older, &chunk));
        reading->older = 0;
        GD_TRY(ghcdebug_closure_frames(reading->reader, &chunk, on_frame, reading));
        GD_TRY(reading->err);
    }
    return NULL;
}

struct ghcdebug_error *gd_each_frame(struct ghcdebug_graph *graph, uint32_t thread,
                                     ghcdebug_frame_fn *each, void *context)
{
    struct reading reading = {.reader = graph->reader, .each = each, .context = context};
    return gd_unless_local(read_chunks(&reading, gd_index_address(graph->index, thread)));
}
