/* Keeping a recursion once. */
#ifndef GD_SAMPLER_FOLD_H
#define GD_SAMPLER_FOLD_H

#include <glib.h>
#include <stdint.h>

/* Appends to an array of uint64_t. If that now ends with a short run twice over, one goes. */
void gd_push_frame(GArray *frames, uint64_t frame);

#endif
