/* Numbers, characters and strings, spelled as Haskell's `show` spells them. */
#ifndef GD_INSPECT_LITERALS_H
#define GD_INSPECT_LITERALS_H

#include "haskell/term.h"

struct ghcdebug_error *gd_append_number(GString *out, struct ghcdebug_reader *reader,
                                        const struct gd_number *number);
void gd_append_string_literal(GString *out, const uint32_t *characters, size_t count);

#endif
