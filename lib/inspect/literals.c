#include "inspect/literals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_LIMBS 512

/* The significant digits of a finite number that is not negative, and the first one's power of 10.
 */
static int shortest_digits(double number, bool single, char digits[G_ASCII_DTOSTR_BUF_SIZE])
{
    char format[16];
    for (int decimals = 0; decimals <= 16; decimals++) {
        g_snprintf(format, sizeof format, "%%.%de", decimals);
        g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, format, number);
        double back = g_ascii_strtod(digits, NULL);
        if (single ? (float)back == (float)number : back == number)
            break;
    }
    char *mark = strchr(digits, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10);
    *mark = 0;
    if (digits[1] == '.')
        memmove(digits + 1, digits + 2, strlen(digits + 1));
    return exponent;
}

/* 1.5, 0.1, 1.0e-2 or 1.0e7. */
static void append_digits(GString *out, const char *digits, int64_t exponent)
{
    int64_t length = (int64_t)strlen(digits);
    if (exponent < -1 || exponent >= 7) {
        g_string_append_printf(out, "%c.%se%" PRId64, digits[0], length > 1 ? digits + 1 : "0",
                               exponent);
        return;
    }
    for (int i = 0; i <= exponent; i++)
        g_string_append_c(out, i < length ? digits[i] : '0');
    g_string_append_printf(out, "%s.%s", exponent < 0 ? "0" : "",
                           exponent + 1 < length ? digits + exponent + 1 : "0");
}

void gd_append_floating(GString *out, double number, bool single)
{
    if (signbit(number) && !isnan(number))
        g_string_append_c(out, '-');
    if (!isfinite(number)) {
        g_string_append(out, isnan(number) ? "NaN" : "Infinity");
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int exponent = shortest_digits(fabs(number), single, digits);
    append_digits(out, digits, exponent);
}

/* The limbs come least significant first, and are overwritten. */
static void append_natural(GString *out, uint64_t *limbs, size_t count)
{
    const uint64_t base = UINT64_C(10000000000000000000);
    gssize start = (gssize)out->len;
    do {
        unsigned __int128 rest = 0;
        for (size_t i = count; i-- > 0;) {
            rest = rest << 64 | limbs[i];
            limbs[i] = (uint64_t)(rest / base);
            rest %= base;
        }
        while (count && !limbs[count - 1])
            count--;
        char digits[24];
        g_snprintf(digits, sizeof digits, "%0*" PRIu64, count ? 19 : 1, (uint64_t)rest);
        g_string_insert(out, start, digits);
    } while (count);
}

static void append_character(GString *out, uint32_t character, char quote)
{
    static const char *const controls[] = {"NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "a",
                                           "b",   "t",   "n",   "v",   "f",   "r",   "SO",  "SI",
                                           "DLE", "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB",
                                           "CAN", "EM",  "SUB", "ESC", "FS",  "GS",  "RS",  "US"};
    if (character < ' ' || character == 127)
        g_string_append_printf(out, "\\%s", character == 127 ? "DEL" : controls[character]);
    else if (character > 127)
        g_string_append_printf(out, "\\%" PRIu32, character);
    else if (character == '\\' || character == (uint32_t)quote)
        g_string_append_printf(out, "\\%c", (char)character);
    else
        g_string_append_c(out, (char)character);
}

void gd_append_string_literal(GString *out, const uint32_t *characters, size_t count)
{
    g_string_append_c(out, '"');
    for (size_t i = 0; i < count; i++) {
        uint32_t previous = i ? characters[i - 1] : 0, next = characters[i];
        if ((previous > 127 && next >= '0' && next <= '9') || (previous == '\016' && next == 'H'))
            g_string_append(out, "\\&");
        append_character(out, next, '"');
    }
    g_string_append_c(out, '"');
}

static struct ghcdebug_error *append_big(GString *out, struct ghcdebug_reader *reader,
                                         struct gd_range bytes, bool negative)
{
    uint64_t limbs[MOST_LIMBS];
    if (bytes.size > sizeof limbs) {
        g_string_append_printf(out, "<%s Integer of %" PRIu64 " bytes>",
                               negative ? "negative" : "positive", bytes.size);
        return NULL;
    }
    GD_TRY(ghcdebug_read_bytes(reader, bytes.address, limbs, bytes.size));
    g_string_append(out, negative ? "-" : "");
    append_natural(out, limbs, bytes.size / sizeof *limbs);
    return NULL;
}

static struct ghcdebug_error *append_plain(GString *out, struct ghcdebug_reader *reader,
                                           const struct gd_number *number)
{
    switch (number->kind) {
    case GD_BIG_POSITIVE:
    case GD_BIG_NEGATIVE:
        return append_big(out, reader, number->limbs, number->kind == GD_BIG_NEGATIVE);
    case GD_FLOATING:
        gd_append_floating(out, number->floating, number->bits == 32);
        break;
    case GD_CHARACTER:
        g_string_append_c(out, '\'');
        append_character(out, (uint32_t)number->word, '\'');
        g_string_append_c(out, '\'');
        break;
    case GD_ADDRESS:
        g_string_append_printf(out, "0x%016" PRIx64, number->word);
        break;
    default:
        g_string_append_printf(out, number->kind == GD_SIGNED ? "%" PRId64 : "%" PRIu64,
                               number->word);
    }
    return NULL;
}

struct ghcdebug_error *gd_append_number(GString *out, struct ghcdebug_reader *reader,
                                        const struct gd_number *number)
{
    size_t start = out->len;
    GD_TRY(append_plain(out, reader, number));
    start += out->str[start] == '-';
    if (!number->is_decimal)
        return NULL;
    if (!g_ascii_isdigit(out->str[start])) {
        g_string_append_printf(out, "e%" PRId64, number->exponent);
        return NULL;
    }
    g_autofree char *digits = g_strdup(out->str + start);
    size_t last = out->len - start - 1;
    int64_t exponent = *digits == '0' ? 0 : (int64_t)((uint64_t)number->exponent + last);
    while (last && digits[last] == '0')
        digits[last--] = 0;
    append_digits(g_string_truncate(out, start), digits, exponent);
    return NULL;
}
