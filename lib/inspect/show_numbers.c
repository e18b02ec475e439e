#include "inspect/literals.h"
#include "inspect/show.h"

#include <inttypes.h>
#include <math.h>

#define MOST_LIMBS 512

enum form {
    SIGNED,
    UNSIGNED,
    FLOATING,
    CHARACTER,
    ADDRESS,
    BIG,
    BIG_NEGATIVE
};

static const struct box {
    const char *name;
    enum form form;
    unsigned bits;
} boxes[] = {
    {"I#", SIGNED, 64},     {"I64#", SIGNED, 64},     {"I32#", SIGNED, 32},
    {"I16#", SIGNED, 16},   {"I8#", SIGNED, 8},       {"W#", UNSIGNED, 64},
    {"W64#", UNSIGNED, 64}, {"W32#", UNSIGNED, 32},   {"W16#", UNSIGNED, 16},
    {"W8#", UNSIGNED, 8},   {"D#", FLOATING, 64},     {"F#", FLOATING, 32},
    {"C#", CHARACTER, 32},  {"Ptr", ADDRESS, 64},     {"FunPtr", ADDRESS, 64},
    {"IS", SIGNED, 64},     {"IP", BIG, 0},           {"IN", BIG_NEGATIVE, 0},
    {"NS", UNSIGNED, 64},   {"NB", BIG, 0},           {"S#", SIGNED, 64},
    {"Jp#", BIG, 0},        {"Jn#", BIG_NEGATIVE, 0}, {"NatS#", UNSIGNED, 64},
    {"NatJ#", BIG, 0},
};

static double floating_of(uint64_t word, unsigned bits)
{
    float single;
    double number;
    memcpy(&single, &word, sizeof single);
    memcpy(&number, &word, sizeof number);
    return bits == 32 ? single : number;
}

static struct ghcdebug_error *show_small(GString *out, const struct gd_term *value,
                                         const struct box *box)
{
    uint64_t word;
    GD_TRY(gd_term_word(value, 0, &word));
    unsigned spare = 64 - box->bits;
    if (box->form == SIGNED)
        g_string_append_printf(out, "%" PRId64, (int64_t)(word << spare) >> spare);
    else if (box->form == UNSIGNED)
        g_string_append_printf(out, "%" PRIu64, word << spare >> spare);
    else if (box->form == FLOATING)
        gd_append_floating(out, floating_of(word, box->bits), box->bits == 32);
    else if (box->form == CHARACTER)
        gd_append_char_literal(out, (uint32_t)word);
    else
        g_string_append_printf(out, "0x%016" PRIx64, word);
    return NULL;
}

static struct ghcdebug_error *show_big(GString *out, const struct gd_term *value, bool negative)
{
    struct gd_range bytes;
    uint64_t limbs[MOST_LIMBS];
    GD_TRY(gd_term_bytes(value, &bytes));
    if (bytes.size > sizeof limbs) {
        g_string_append_printf(out, "<%s Integer of %" PRIu64 " bytes>",
                               negative ? "negative" : "positive", bytes.size);
        return NULL;
    }
    GD_TRY(ghcdebug_read_bytes(value->reader, bytes.address, limbs, bytes.size));
    g_string_append(out, negative ? "-" : "");
    gd_append_natural(out, limbs, bytes.size / sizeof *limbs);
    return NULL;
}

struct ghcdebug_error *gd_show_number(GString *out, const struct gd_term *value, bool *shown)
{
    *shown = true;
    for (const struct box *box = boxes; box < boxes + G_N_ELEMENTS(boxes); box++)
        if (gd_term_is(value, NULL, box->name, box->bits ? 0 : 1))
            return box->bits ? show_small(out, value, box)
                             : show_big(out, value, box->form == BIG_NEGATIVE);
    *shown = false;
    return NULL;
}

void gd_show_unboxed(GString *out, uint64_t word)
{
    /* As an Int it would have 19 digits. Hardly any of those are a Double with so few. */
    double number = floating_of(word, 64);
    size_t start = out->len;
    if (fabs(number) > 1e-12 && fabs(number) < 1e15) {
        gd_append_floating(out, number, false);
        if (out->len - start <= 13) {
            g_string_append(out, "##");
            return;
        }
    }
    g_string_truncate(out, start);
    g_string_append_printf(out, "%" PRId64 "#", (int64_t)word);
}
