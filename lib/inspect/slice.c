#include "inspect/slice.h"

static struct ghcdebug_error *find_array(const struct gd_term *holder, struct gd_slice *slice)
{
    struct gd_term array;
    GD_TRY(gd_term_field(holder, 0, &array));
    uint64_t offset = slice->range.address - array.closure.address;
    if (array.closure.info->type == GHCDEBUG_ARR_WORDS && offset <= array.closure.size &&
        slice->range.size <= array.closure.size - offset)
        slice->array = array.closure;
    return NULL;
}

/* An array, an offset and a length: in UTF-16 units before text 2.0, and in bytes since. */
static struct ghcdebug_error *read_text(const struct gd_term *term, struct gd_slice *out)
{
    const char *package = term->constructor.package;
    bool is_old = g_str_has_prefix(package, "text-0.") || g_str_has_prefix(package, "text-1.");
    uint64_t unit = is_old ? 2 : 1, offset, length;
    struct gd_range array;
    GD_TRY(gd_term_bytes(term, &array));
    GD_TRY(gd_term_word(term, 0, &offset));
    GD_TRY(gd_term_word(term, 1, &length));
    if (offset > array.size / unit || length > array.size / unit - offset)
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, term->closure.address,
                           "a Text reaches past its array");
    out->encoding = is_old ? GD_UTF16 : GD_UTF8;
    out->range = (struct gd_range){array.address + offset * unit, length * unit};
    return find_array(term, out);
}

/* What keeps the bytes alive; then an address, an offset before bytestring 0.11, and a length. */
static struct ghcdebug_error *read_byte_string(const struct gd_term *term, struct gd_slice *out)
{
    bool has_offset = term->closure.info->non_pointers == 3;
    uint64_t offset = 0;
    struct gd_term keeper;
    GD_TRY(gd_term_word(term, 0, &out->range.address));
    if (has_offset)
        GD_TRY(gd_term_word(term, 1, &offset));
    GD_TRY(gd_term_word(term, has_offset ? 2 : 1, &out->range.size));
    GD_TRY(gd_term_field(term, 0, &keeper));
    out->range.address += offset;
    out->encoding = GD_BYTES;
    bool is_pinned =
        gd_term_is(&keeper, NULL, "PlainPtr", 1) || gd_term_is(&keeper, NULL, "MallocPtr", 2);
    return is_pinned ? find_array(&keeper, out) : NULL;
}

struct ghcdebug_error *gd_term_slice(const struct gd_term *term, struct gd_slice *out)
{
    *out = (struct gd_slice){.is_chunk = term->closure.info->pointers == 2};
    if (gd_term_is(term, "Data.Text.Internal", "Text", 1) ||
        gd_term_is(term, "Data.Text.Internal.Lazy", "Chunk", 2))
        return read_text(term, out);
    if (gd_term_is(term, "Data.ByteString", "BS", 1) ||
        gd_term_is(term, "Data.ByteString", "PS", 1) ||
        gd_term_is(term, "Data.ByteString.Lazy", "Chunk", 2))
        return read_byte_string(term, out);
    return NULL;
}
