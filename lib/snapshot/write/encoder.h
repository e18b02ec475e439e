/* From the kept parts of a window to its operations. Parts come by rising offset, and what lies
 * between them is stored as zeros. Offsets and counts are in words, within the window. */
#ifndef GD_SNAPSHOT_WRITE_ENCODER_H
#define GD_SNAPSHOT_WRITE_ENCODER_H

#include "snapshot/format.h"

struct gd_encoder;

struct gd_encoder *gd_encoder_new(void);
/* A part must not change in `words` once it is added. */
void gd_encoder_start(struct gd_encoder *encoder, const uint64_t words[GD_WINDOW_WORDS]);
/* A closure or frame, which is likely to resemble the last one with its header and size. */
void gd_encode_object(struct gd_encoder *encoder, size_t offset, size_t count);
/* Words that are each likely to be near the one before, such as an array's pointers. */
void gd_encode_steps(struct gd_encoder *encoder, size_t offset, size_t count);
void gd_encode_literals(struct gd_encoder *encoder, size_t offset, size_t count);
/* The result is valid until the next start. */
const uint8_t *gd_encoder_finish(struct gd_encoder *encoder, size_t *size);
void gd_encoder_free(struct gd_encoder *encoder);

#endif
