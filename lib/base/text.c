#include "base/text.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_invisible(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static void append_visible(GString *out, gunichar c)
{
    if (is_invisible(c))
        g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
    else
        g_string_append_unichar(out, c);
}

static void append_json(GString *out, gunichar c)
{
    if (c == '"' || c == '\\')
        g_string_append_c(out, '\\');
    if (c == '<' || (c <= 0xffff && is_invisible(c)))
        g_string_append_printf(out, "\\u%04x", c);
    else
        g_string_append_unichar(out, c);
}

static void append_character(GString *out, gunichar c, enum ghcdebug_syntax syntax)
{
    bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    if (syntax == GHCDEBUG_SYNTAX_JSON)
        append_json(out, c);
    else if (syntax == GHCDEBUG_SYNTAX_HTML && is_markup)
        g_string_append_printf(out, "&#%u;", c);
    else if (syntax == GHCDEBUG_SYNTAX_CSV && c == '"')
        g_string_append(out, "\"\"");
    else if (syntax == GHCDEBUG_SYNTAX_WORD && g_unichar_isspace(c))
        g_string_append_c(out, '_');
    else
        append_visible(out, c);
}

void gd_append_escaped(GString *out, const char *text, enum ghcdebug_syntax syntax)
{
    text = text ? text : "";
    bool csv = syntax == GHCDEBUG_SYNTAX_CSV;
    bool quoted = syntax == GHCDEBUG_SYNTAX_JSON || (csv && strpbrk(text, ",;\""));
    if (quoted)
        g_string_append_c(out, '"');
    char first = text[strspn(text, " ")];
    if (csv && first && strchr("=+-@", first))
        g_string_append_c(out, '\'');
    if (syntax == GHCDEBUG_SYNTAX_WORD && !*text)
        g_string_append_c(out, '_');
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        bool valid = c < (gunichar)-2;
        append_character(out, valid ? c : 0xfffd, syntax);
        text = valid ? g_utf8_next_char(text) : text + 1;
    }
    if (quoted)
        g_string_append_c(out, '"');
}

char *ghcdebug_escape(const char *text, enum ghcdebug_syntax syntax)
{
    GString *out = g_string_new(NULL);
    gd_append_escaped(out, text, syntax);
    return g_string_free(out, FALSE);
}

void gd_append_decimal(GString *out, double value, int most_decimals)
{
    char format[16], text[400];
    snprintf(format, sizeof format, "%%.%df", CLAMP(most_decimals, 1, 17));
    size_t length = strlen(g_ascii_formatd(text, sizeof text, format, value));
    while (length > 2 && text[length - 1] == '0' && text[length - 2] != '.')
        length--;
    g_string_append_len(out, text, (gssize)length);
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

struct ghcdebug_figure ghcdebug_format_size(int64_t bytes)
{
    struct ghcdebug_figure figure;
    if (magnitude(bytes) < 1024) {
        snprintf(figure.text, sizeof figure.text, "%" PRId64 " B", bytes);
        return figure;
    }
    const char *unit = "KMGTPE";
    double scaled = (double)magnitude(bytes) / 1024;
    for (; scaled >= 1023.95 && unit[1]; unit++)
        scaled /= 1024;
    unsigned tenths = (unsigned)(scaled * 10 + 0.5 + 1e-9);
    snprintf(figure.text, sizeof figure.text, "%s%u.%u %ciB", bytes < 0 ? "-" : "", tenths / 10,
             tenths % 10, *unit);
    return figure;
}

struct ghcdebug_figure ghcdebug_format_count(int64_t count)
{
    struct ghcdebug_figure figure = {""};
    char digits[24], *out = figure.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    if (count < 0)
        *out++ = '-';
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

struct ghcdebug_error *ghcdebug_parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "kmgt";
    char *end;
    double value = g_ascii_strtod(text, &end);
    bool is_number = end > text && end == text + strspn(text, "0123456789.");
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, g_ascii_tolower(*end)) : NULL;
    if (unit) {
        value *= (double)(UINT64_C(1024) << (10 * (unit - units)));
        end += g_ascii_strcasecmp(end + 1, "ib") == 0 ? 2 : 1;
    }
    if (g_ascii_tolower(*end) == 'b')
        end++;
    if (!is_number || *end || value >= 0x1p63)
        return gd_error(GHCDEBUG_ERR_USAGE, "'%s' is not a size; write it like 4096, 64M or 1.5G",
                        text);
    *bytes = (uint64_t)value;
    return NULL;
}
