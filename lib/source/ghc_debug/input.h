/* A stream of ghc-debug's answers, from a socket or a file. The first error sticks, and all reads
 * after it give zeros, so a parser checks once after a group of them. */
#ifndef GD_SOURCE_GHC_DEBUG_INPUT_H
#define GD_SOURCE_GHC_DEBUG_INPUT_H

#include "base/error.h"

struct gd_input {
    /* Reads exactly `size` bytes. */
    struct ghcdebug_error *(*read)(struct gd_input *input, void *into, size_t size);
    /* `what` is what made no sense, such as "a block". */
    struct ghcdebug_error *(*malformed)(struct gd_input *input, const char *what);
    struct ghcdebug_error *err;
};

/* Takes the error, which may be NULL. Returns whether all is still well. */
bool gd_input_check(struct gd_input *input, struct ghcdebug_error *err);
/* Fails the input unless `sound`. Returns whether all is still well. */
bool gd_input_expect(struct gd_input *input, bool sound, const char *what);

void gd_input_bytes(struct gd_input *input, void *into, size_t size);
void gd_input_skip(struct gd_input *input, uint64_t size);
/* A big-endian number of 1 to 8 bytes. */
uint64_t gd_input_number(struct gd_input *input, size_t size);
/* An address, which is little-endian. */
uint64_t gd_input_address(struct gd_input *input);
/* A blob, cut at GD_MOST_NAME_BYTES. Free it with g_free. */
char *gd_input_text(struct gd_input *input);

#endif
