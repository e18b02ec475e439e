#ifndef GD_BASE_TEXT_H
#define GD_BASE_TEXT_H

#include <ghcdebug/text.h>
#include <glib.h>

void gd_append_escaped(GString *out, const char *text, enum ghcdebug_syntax syntax);
/* With a dot and no exponent whatever the locale, and no trailing zeros but one. */
void gd_append_decimal(GString *out, double value, int most_decimals);

#endif
