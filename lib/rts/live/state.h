/* What a runtime is doing, and whether its heap can be read at this moment. */
#ifndef GD_RTS_LIVE_STATE_H
#define GD_RTS_LIVE_STATE_H

#include "rts/live/runtime.h"

#include <ghcdebug/heap.h>

/* Indices into the registers of x86-64, in the order of ptrace and of core files. */
enum gd_register {
    GD_REGISTER_SP = 4,   /* rbp: the Haskell stack pointer. */
    GD_REGISTER_HP = 3,   /* r12 */
    GD_REGISTER_BASE = 2, /* r13 */
    GD_REGISTER_RSI = 13, /* A system call's second argument, */
    GD_REGISTER_RDI = 14, /* and its first. */
    GD_GENERAL_REGISTERS = 15,
    GD_REGISTER_THIRD = 12,
    GD_REGISTER_FOURTH = 7,
    GD_REGISTER_FIFTH = 9,
    GD_REGISTER_RESULT = 10, /* rax */
    GD_REGISTER_CALL = 15,   /* orig_rax: the system call that it is in, or negative. */
    GD_REGISTER_PC = 16,
    GD_REGISTER_MACHINE_SP = 19,
    GD_REGISTER_FS_BASE = 21, /* Its pthread_t. */
    GD_REGISTER_COUNT = 27,
};

/* A stopped thread of the operating system. */
struct gd_os_thread {
    int64_t id;
    bool is_main;
    uint64_t registers[GD_REGISTER_COUNT];
};

static inline bool gd_in_system_call(const struct gd_os_thread *thread)
{
    return (int64_t)thread->registers[GD_REGISTER_CALL] >= 0;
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

#endif
