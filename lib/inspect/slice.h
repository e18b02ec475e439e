/* The bytes behind a Text or ByteString, strict or one chunk of a lazy one. */
#ifndef GD_INSPECT_SLICE_H
#define GD_INSPECT_SLICE_H

#include "inspect/term.h"

enum gd_encoding {
    GD_NO_SLICE,
    GD_BYTES,
    GD_UTF8,
    GD_UTF16
};

struct gd_slice {
    enum gd_encoding encoding; /* Nothing else is set for GD_NO_SLICE. */
    bool is_chunk;             /* Its second field is the rest. */
    struct gd_range range;
    struct ghcdebug_closure array; /* That holds the range. Its address is 0 if none does. */
};

struct ghcdebug_error *gd_term_slice(const struct gd_term *term, struct gd_slice *out);

#endif
