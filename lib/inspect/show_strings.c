/* The characters of a String, and of each Text and ByteString: strict, lazy and short. */
#include "inspect/show.h"

#include "base/cursor.h"
#include "inspect/slice.h"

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

static struct ghcdebug_error *add_range(struct gd_string *string, struct ghcdebug_reader *reader,
                                        struct gd_range range, enum gd_encoding encoding)
{
    size_t room = string->most - string->characters->len + 1;
    size_t size = MIN(range.size, encoding == GD_BYTES ? room : 4 * room);
    if (!size)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size);
    GD_TRY(ghcdebug_read_bytes(reader, range.address, bytes, size));
    struct gd_cursor cursor = {.at = bytes, .left = size};
    while (cursor.left && !cursor.overrun && !string->is_cut)
        add(string, encoding == GD_UTF8    ? take_utf8(&cursor)
                    : encoding == GD_UTF16 ? take_utf16(&cursor)
                                           : (uint32_t)gd_take_le(&cursor, 1));
    return NULL;
}

/* Bytes outside the heap are left out on every target, since a snapshot has none. */
static struct ghcdebug_error *add_slice(struct gd_string *string, struct ghcdebug_reader *reader,
                                        const struct gd_slice *slice)
{
    if (slice->array.address)
        return add_range(string, reader, slice->range, slice->encoding);
    string->outside = slice->range.size;
    return NULL;
}

/* Adds a value that is a whole string by itself, and tells whether it is one. */
static struct ghcdebug_error *add_whole(struct gd_string *string, const struct gd_term *value,
                                        bool *added)
{
    struct gd_range range;
    struct gd_slice slice;
    GD_TRY(gd_term_slice(value, &slice));
    *added = true;
    if (slice.encoding && !slice.is_chunk)
        return add_slice(string, value->reader, &slice);
    /* Since bytestring 0.12, a ShortByteString is a newtype of ByteArray. */
    if (gd_term_is(value, "Data.ByteString.Short", "SBS", 1) ||
        gd_term_is(value, "Data.Array.Byte", "ByteArray", 1)) {
        GD_TRY(gd_term_bytes(value, &range));
        return add_range(string, value->reader, range, GD_BYTES);
    }
    if (value->closure.info->type == GHCDEBUG_ARR_WORDS) {
        GD_TRY(
            ghcdebug_closure_payload(value->reader, &value->closure, &range.address, &range.size));
        return add_range(string, value->reader, range, GD_BYTES);
    }
    *added = gd_term_is(value, "Data.Text.Internal.Lazy", "Empty", 0) ||
             gd_term_is(value, "Data.ByteString.Lazy", "Empty", 0);
    return NULL;
}

/* Adds a list cell or lazy chunk, whose second field is the rest, and tells whether it is one. */
static struct ghcdebug_error *add_link(struct gd_string *string, const struct gd_term *value,
                                       bool *added)
{
    struct gd_slice slice;
    GD_TRY(gd_term_slice(value, &slice));
    *added = slice.encoding && slice.is_chunk;
    if (*added)
        return add_slice(string, value->reader, &slice);
    uint32_t character;
    struct ghcdebug_closure rest;
    GD_TRY(gd_read_char_cell(value->reader, &value->closure, added, &character, &rest));
    if (*added)
        add(string, character);
    return NULL;
}

struct ghcdebug_error *gd_read_string_value(const struct gd_term *value, struct gd_string *string,
                                            bool *is_string)
{
    GD_TRY(add_whole(string, value, is_string));
    if (*is_string)
        return NULL;
    string->rest = *value;
    for (size_t links = 0; !string->is_cut; links++) {
        bool added;
        GD_TRY(add_link(string, &string->rest, &added));
        if (!added)
            break;
        *is_string = true;
        struct gd_term link = string->rest;
        GD_TRY(gd_term_field(&link, 1, &string->rest));
        if (string->outside)
            break;
        /* Only in a damaged heap is a chunk empty, but a cycle of them must end too. */
        string->is_cut |= links >= string->most;
    }
    const char *end = string->rest.constructor.name;
    string->has_rest = !string->is_cut && strcmp(end, "[]") != 0 && strcmp(end, "Empty") != 0;
    return NULL;
}
