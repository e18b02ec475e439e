/* The source over a program whose runtime we found ourselves: all but where its bytes come from. */
#ifndef GD_SOURCE_PROCESS_FROZEN_H
#define GD_SOURCE_PROCESS_FROZEN_H

#include "rts/live/running.h"
#include "source/process/program.h"

struct gd_frozen;

struct gd_frozen_kind {
    const char *origin;
    /* As a source's `read`, and safe from any thread. */
    struct ghcdebug_error *(*read)(struct gd_frozen *frozen, struct gd_read *read);
    /* Both are optional. `close` need not free the struct. */
    struct ghcdebug_error *(*release)(struct gd_source *source);
    void (*close)(struct gd_frozen *frozen);
};

/* A kind embeds this as its first member, in memory from g_malloc. */
struct gd_frozen {
    struct gd_source source;
    struct gd_source_ops ops;
    const struct gd_frozen_kind *kind;
    struct gd_program *program;   /* It must not be updated until the source is closed. */
    GArray *runs;                 /* struct gd_range: the megablocks that the runtime holds, */
    GArray *returned;             /* and those that it has given back. */
    struct gd_settlement settled; /* Its `roots` are all but the stable pointers. */
    struct gd_extent stable_pointers;
    struct gd_ipe *ipe;
};

/* After this, close it as a source. `name` must outlive it. */
void gd_frozen_init(struct gd_frozen *frozen, const struct gd_frozen_kind *kind,
                    const struct gd_env *env, struct gd_program *program, const char *name);
/* Finds the roots, and accounts for the Haskell threads that `threads` were running. */
struct ghcdebug_error *gd_frozen_settle(struct gd_frozen *frozen, const struct gd_state *state,
                                        const GArray *threads, struct gd_extent stable_pointers);
/* Whether those threads could be read now, with no doubt about what they hold. */
bool gd_can_settle_exactly(struct gd_program *program, const struct gd_state *state,
                           const GArray *threads);

#endif
