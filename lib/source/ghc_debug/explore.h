/* A walk over a capture that settles its roots, and finds out what else to ask the stub.
 *
 * The stub dereferences whatever it is given, so only what the collector itself would follow is
 * ever asked for. Questions are gathered until nothing more can be decoded without an answer. */
#ifndef GD_SOURCE_GHC_DEBUG_EXPLORE_H
#define GD_SOURCE_GHC_DEBUG_EXPLORE_H

#include "source/ghc_debug/capture.h"
#include "source/ghc_debug/protocol.h"

struct gd_question {
    enum gd_command command;
    uint32_t count; /* Of words, for an argument layout. */
    uint64_t address;
};

/* Puts the answers in the capture. */
typedef struct ghcdebug_error *gd_ask_fn(void *context, const struct gd_question *questions,
                                         size_t count);

/* `ask` is NULL for a snapshot, which has all the answers that it will ever have. */
struct ghcdebug_error *gd_explore(struct gd_capture *capture, gd_ask_fn *ask, void *context);

#endif
