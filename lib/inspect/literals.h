/* Numbers, characters and strings, spelled as Haskell's `show` spells them. */
#ifndef GD_INSPECT_LITERALS_H
#define GD_INSPECT_LITERALS_H

#include "haskell/term.h"

struct ghcdebug_error *gd_append_number(GString *out, struct ghcdebug_reader *reader,
                                        const struct gd_number *number);
/* With the fewest digits that read back the same, as a Float if `single`. */
void gd_append_floating(GString *out, double number, bool single);
void gd_append_string_literal(GString *out, const uint32_t *characters, size_t count);

#endif
