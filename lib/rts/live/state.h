/* What a runtime is doing, and whether its heap can be read at this moment. */
#ifndef GD_RTS_LIVE_STATE_H
#define GD_RTS_LIVE_STATE_H

#include "rts/live/runtime.h"

#include <ghcdebug/heap.h>

/* A stopped thread of the operating system. */
struct gd_os_thread {
    int64_t id;
    bool is_main;
    const struct gd_arch *arch;
    uint64_t registers[GD_MOST_REGISTERS];
};

static inline bool gd_in_system_call(const struct gd_os_thread *thread)
{
    return (int64_t)thread->registers[thread->arch->call] >= 0;
}

static inline bool gd_is_pthread(const struct gd_os_thread *thread, uint64_t pthread)
{
    const struct gd_arch *arch = thread->arch;
    return thread->registers[arch->thread_pointer] - pthread <= arch->most_thread_bytes;
}

struct gd_capability {
    uint64_t address;
    uint64_t owner;         /* The pthread_t that holds it, or 0; without -threaded, 1 or 0. */
    bool in_haskell;        /* Unsafe foreign calls included. */
    uint64_t thread;        /* The TSO that it runs, while in Haskell. */
    uint64_t nursery_block; /* The descriptor of the block that it allocates in. */
    uint64_t black_hole;    /* An info pointer. */
    uint64_t run_queue, calls, weak_list, inbox;
};

struct gd_generation {
    uint64_t threads, weak_list;
    uint64_t address;
};

struct gd_state {
    GArray *capabilities; /* struct gd_capability */
    GArray *generations;  /* struct gd_generation */
    bool collecting;      /* If false, a collection may yet be starting or ending. */
    uint64_t progress;    /* Changes as running Haskell code allocates. */
};

void gd_state_init(struct gd_state *state);
void gd_state_deinit(struct gd_state *state);
/* Fails if the runtime is not, or no longer, as its layout says. On a running program the answer
 * is only a hint. */
bool gd_read_state(const struct gd_runtime *runtime, struct gd_memory *memory,
                   struct gd_state *state);
/* Which of `threads`, struct gd_os_thread, holds the capability; or NULL. */
const struct gd_os_thread *gd_capability_owner(const struct gd_runtime *runtime,
                                               const struct gd_capability *capability,
                                               const GArray *threads);

enum gd_moment {
    GD_MOMENT_SAFE,       /* Every Haskell thread is saved in the heap, and no collection runs. */
    GD_MOMENT_RUNNING,    /* As good, but for threads in Haskell code: see running.h. */
    GD_MOMENT_PARKED,     /* The runtime waits in system calls, with no sign of a collection. */
    GD_MOMENT_SCHEDULING, /* The runtime's own code runs, with no sign of a collection. */
    GD_MOMENT_COLLECTING,
};
/* A thread that is not among `threads` is taken to be running. */
enum gd_moment gd_judge_moment(const struct gd_runtime *runtime, const struct gd_state *state,
                               const GArray *threads);

static inline bool gd_is_threaded(const struct gd_runtime *runtime)
{
    return runtime->build.way & GHCDEBUG_WAY_THREADED;
}

#endif
