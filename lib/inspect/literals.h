/* Numbers, characters and strings, spelled as Haskell's `show` spells them. */
#ifndef GD_INSPECT_LITERALS_H
#define GD_INSPECT_LITERALS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* With the fewest digits that read back the same, as a Float if `single`. */
void gd_append_floating(GString *out, double number, bool single);
/* The limbs come least significant first, and are overwritten. */
void gd_append_natural(GString *out, uint64_t *limbs, size_t count);
void gd_append_char_literal(GString *out, uint32_t character);
void gd_append_string_literal(GString *out, const uint32_t *characters, size_t count);

#endif
