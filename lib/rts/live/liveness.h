/* Which words a running thread still needs. No table says so between two safe points, but its code
 * does: a word is live if some path from here reads it before writing it. */
#ifndef GD_RTS_LIVE_LIVENESS_H
#define GD_RTS_LIVE_LIVENESS_H

#include "rts/live/state.h"

/* Where it keeps them: the registers, and the words around three of their pointers. */
enum gd_space {
    GD_SPACE_REGISTERS,
    GD_SPACE_STACK,  /* The top of the Haskell stack. */
    GD_SPACE_HEAP,   /* What it is allocating. */
    GD_SPACE_SPILLS, /* The machine's stack. */
    GD_SPACES
};
#define GD_SPACE_WORDS 64

/* Each mask has a bit for each word of a space. A word that is in none is dead. */
struct gd_liveness {
    uint64_t start[GD_SPACES]; /* The address of the first word. */
    uint64_t live[GD_SPACES];
    uint64_t doubtful[GD_SPACES]; /* On some path we cannot tell. */
    uint64_t left_on_stack;       /* Still there when the procedure ends. */
    bool ends;                    /* Some path leads out of the procedure. */
    bool lost;                    /* Some path within it could not be followed. */
    GArray *constants;            /* Addresses that the code mentions. The caller frees this. */
};

/* `registers` are those of Haskell code. With `in_call`, it awaits the return of a C function. */
struct gd_liveness gd_trace_liveness(struct gd_memory *memory, const uint64_t *registers,
                                     bool in_call);

#endif
