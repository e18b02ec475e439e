/* The characters of a String, and of each Text and ByteString: strict, lazy and short. */
#include "base/cursor.h"
#include "haskell/slice.h"

static void add(struct gd_string *string, uint32_t character)
{
    if (string->characters->len < string->most)
        g_array_append_val(string->characters, character);
    else
        string->is_cut = true;
}

static uint32_t take_utf8(struct gd_cursor *cursor)
{
    uint32_t character = gd_take_le(cursor, 1);
    if (character < 0xc0)
        return character;
    unsigned more = character < 0xe0 ? 1 : character < 0xf0 ? 2 : 3;
    character &= 0x3fU >> more;
    while (more--)
        character = character << 6 | (gd_take_le(cursor, 1) & 0x3f);
    return character;
}

static uint32_t take_utf16(struct gd_cursor *cursor)
{
    uint32_t unit = gd_take_le(cursor, 2);
    if (unit < 0xd800 || unit >= 0xdc00)
        return unit;
    return 0x10000 + ((unit & 0x3ff) << 10 | (gd_take_le(cursor, 2) & 0x3ff));
}

/* Bytes outside the heap are left out on every target, since a snapshot has none. */
static struct ghcdebug_error *add_slice(struct gd_string *string, const struct gd_term *term)
{
    struct gd_slice slice;
    GD_TRY(gd_term_slice(term, &slice));
    size_t room = string->most - string->characters->len + 1;
    size_t size = MIN(slice.used.size, slice.encoding == GD_BYTES ? room : 4 * room);
    string->outside = slice.buffer.address ? 0 : slice.used.size;
    if (!size || string->outside)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size);
    GD_TRY(ghcdebug_read_bytes(term->reader, slice.used.address, bytes, size));
    struct gd_cursor cursor = {.at = bytes, .left = size};
    while (cursor.left && !cursor.overrun && !string->is_cut)
        add(string, slice.encoding == GD_UTF8    ? take_utf8(&cursor)
                    : slice.encoding == GD_UTF16 ? take_utf16(&cursor)
                                                 : (uint32_t)gd_take_le(&cursor, 1));
    return NULL;
}

struct ghcdebug_error *gd_term_char_cell(const struct gd_term *cell, bool *is_char,
                                         uint32_t *character, struct gd_term *rest)
{
    *is_char = false;
    if (gd_term_type(cell) != &gd_type_list || !*cell->form->pointers)
        return NULL;
    struct gd_term element;
    uint64_t word;
    GD_TRY(gd_term_field(cell, 0, &element));
    if (gd_term_type(&element) != &gd_type_char)
        return NULL;
    GD_TRY(gd_term_word(&element, 0, &word));
    GD_TRY(gd_term_field(cell, 1, rest));
    *character = (uint32_t)word;
    *is_char = true;
    return NULL;
}

/* Adds what stands at `rest`, and moves on past it if it is a list cell or a lazy chunk. */
static struct ghcdebug_error *add_part(struct gd_string *string, bool *added)
{
    struct gd_term *part = &string->rest;
    if (gd_term_is(part, GD_KIND_STRING) || part->closure.info->type == GHCDEBUG_ARR_WORDS) {
        *added = true;
        string->has_rest = part->form && strlen(part->form->pointers) == 2;
        GD_TRY(add_slice(string, part));
        return string->has_rest ? gd_term_field(part, 1, part) : NULL;
    }
    uint32_t character;
    GD_TRY(gd_term_char_cell(part, added, &character, part));
    if (*added)
        add(string, character);
    return NULL;
}

struct ghcdebug_error *gd_term_string(const struct gd_term *term, struct gd_string *string,
                                      bool *is_string)
{
    string->rest = *term;
    string->has_rest = true;
    GD_TRY(add_part(string, is_string));
    bool added = *is_string;
    for (size_t parts = 1; added && string->has_rest && !string->is_cut && !string->outside;) {
        GD_TRY(add_part(string, &added));
        /* Only in a damaged heap is a chunk empty, but a cycle of them must end too. */
        string->is_cut |= parts++ > string->most;
    }
    bool is_at_end = string->rest.form && !*string->rest.form->pointers;
    string->has_rest &= !string->is_cut && !is_at_end;
    return NULL;
}
