/* Untrusted text made safe for an output format, and sizes as people write them. */
#ifndef GHCDEBUG_TEXT_H
#define GHCDEBUG_TEXT_H

#include <ghcdebug/error.h>

/** Every syntax gives valid UTF-8. */
enum ghcdebug_syntax {
    GHCDEBUG_SYNTAX_TERMINAL = 0, /**< Control and direction characters become \x or \u escapes. */
    GHCDEBUG_SYNTAX_JSON = 1,     /**< A string with its quotes, safe inside <script> too. */
    GHCDEBUG_SYNTAX_HTML = 2,     /**< Element text, or the inside of a quoted attribute. */
    GHCDEBUG_SYNTAX_CSV = 3,  /**< One field, which a spreadsheet will not take for a formula. */
    GHCDEBUG_SYNTAX_WORD = 4, /**< As TERMINAL, never empty, and with _ for any white space. */
};

/** Release the result with free(). */
GHCDEBUG_API char *ghcdebug_escape(const char *text, enum ghcdebug_syntax syntax);

/** For use in place: printf("%s", ghcdebug_format_size(n).text) */
struct ghcdebug_figure {
    char text[32];
};

/** Such as "48 B" or "-1.5 MiB". */
GHCDEBUG_API struct ghcdebug_figure ghcdebug_format_size(int64_t bytes);
/** Such as "40,000". */
GHCDEBUG_API struct ghcdebug_figure ghcdebug_format_count(int64_t count);

/** Reads "4096", "64k", "1.5G", "32MB" or "32 MiB". Every unit is a power of 1024, as in +RTS. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_parse_size(const char *text, uint64_t *bytes);

#endif
