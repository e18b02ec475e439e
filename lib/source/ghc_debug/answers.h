/* Parsing into a capture the answers that are the same on the wire and in a snapshot. */
#ifndef GD_SOURCE_GHC_DEBUG_ANSWERS_H
#define GD_SOURCE_GHC_DEBUG_ANSWERS_H

#include "source/ghc_debug/capture.h"
#include "source/ghc_debug/input.h"
#include "source/ghc_debug/protocol.h"

/* Refuses a release of ghc-debug or of GHC that we cannot read. `name` is for the error. */
struct ghcdebug_error *gd_take_version(struct gd_capture *capture, const char *name,
                                       const uint8_t *version, size_t size);

void gd_take_block(struct gd_capture *capture, struct gd_input *input);
/* The answer about a closure, an info table, its source, a cost centre or a stack of them. */
void gd_take_answer(struct gd_capture *capture, struct gd_input *input, enum gd_command command,
                    uint64_t address);
/* The memory of blocks and closures is in the image only after this. */
struct ghcdebug_error *gd_flush_memory(struct gd_capture *capture);

/* Takes `name`. */
void gd_name_constructor(struct gd_capture *capture, struct gd_input *input, uint64_t pointer,
                         char *name);

/* With the runtime's own sense: a clear bit marks a pointer. */
struct gd_bitmap {
    uint64_t *words;
    uint32_t size;
};
struct gd_bitmap gd_take_bitmap(struct gd_input *input);
/* Gives a bitmap, which it takes, to the function or frame at `address`. */
struct ghcdebug_error *gd_apply_bitmap(struct gd_capture *capture, uint64_t address,
                                       struct gd_bitmap bitmap);

/* Once all has come: settles the layout, even if no info table told of it. */
struct ghcdebug_error *gd_settle_layout(struct gd_capture *capture);

#endif
