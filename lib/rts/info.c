/* Info tables lie just below their info pointer, and the fields of one kind of closure below those:
 * rts/storage/InfoTables.h with tables next to code. Offsets in them count from the info pointer.
 */
#include "rts/info.h"

#include "base/cursor.h"

#include <glib.h>
#include <inttypes.h>

#define SMALL_BITMAP_SHIFT 6
#define LEAST_ALIGNMENT 4 /* That of a frame's on aarch64. */

enum {
    ARG_GEN = 0,
    ARG_GEN_BIG = 1,
    ARG_BCO = 2,
    ARG_FIRST_STANDARD = 3
};

/* The argument words of each standard function type, from rts/storage/FunTypes.h. */
static const char *const standard_arguments[] = {
    "",    "N",   "P",   "N",    "N",     "N",      "NN",      "NNNN",     "NNNNNNNN",
    "NN",  "NP",  "PN",  "PP",   "NNN",   "NNP",    "NPN",     "NPP",      "PNN",
    "PNP", "PPN", "PPP", "PPPP", "PPPPP", "PPPPPP", "PPPPPPP", "PPPPPPPP",
};

static struct ghcdebug_error *not_an_info_table(uint64_t pointer)
{
    return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, pointer, "0x%" PRIx64 " is not an info pointer",
                       pointer);
}

static uint64_t relative(uint64_t pointer, uint32_t offset)
{
    return pointer + (uint64_t)(int64_t)(int32_t)offset;
}

struct ghcdebug_error *gd_read_string(struct gd_access *access, uint64_t address, char **out)
{
    /* Aligned pieces never reach into a page that the string does not. */
    enum {
        PIECE = 64
    };
    char text[GD_MOST_NAME_BYTES + PIECE];
    size_t length = 0;
    while (length < GD_MOST_NAME_BYTES) {
        size_t size = PIECE - (address + length) % PIECE;
        GD_TRY(access->read(access, address + length, text + length, size));
        if (memchr(text + length, '\0', size))
            break;
        length += size;
    }
    *out = g_strndup(text, strnlen(text, GD_MOST_NAME_BYTES));
    return NULL;
}

static struct ghcdebug_error *read_relative_string(struct gd_access *access, uint64_t pointer,
                                                   uint64_t below, char **out)
{
    uint64_t offset;
    GD_TRY(gd_read_word(access, pointer - below, &offset));
    return (uint32_t)offset ? gd_read_string(access, relative(pointer, (uint32_t)offset), out)
                            : NULL;
}

static void set_small_bitmap(struct gd_info *info, uint64_t word)
{
    info->bitmap_size = word % (1U << SMALL_BITMAP_SHIFT);
    info->bitmap = g_new(uint64_t, 1);
    info->bitmap[0] = word >> SMALL_BITMAP_SHIFT;
}

static struct ghcdebug_error *read_large_bitmap(struct gd_access *access, struct gd_info *info,
                                                uint64_t offset)
{
    uint64_t address = relative(info->public.pointer, (uint32_t)offset), size;
    GD_TRY(gd_read_word(access, address, &size));
    if (size > GD_MOST_BITMAP_BITS)
        return not_an_info_table(info->public.pointer);
    size_t words = (size + 63) / 64;
    info->bitmap_size = (uint32_t)size;
    info->bitmap = g_new(uint64_t, words + 1);
    return access->read(access, address + GD_WORD, info->bitmap, words * GD_WORD);
}

static struct ghcdebug_error *parse_function(struct gd_access *access, struct gd_info *info)
{
    struct {
        uint32_t type, arity;
    } extra;
    uint64_t address = info->public.pointer - access->layout->info_size - sizeof extra, bitmap = 0;
    GD_TRY(access->read(access, address, &extra, sizeof extra));
    info->public.arity = extra.arity;
    if (extra.type <= ARG_GEN_BIG)
        GD_TRY(gd_read_word(access, address - access->layout->srt_word_size - GD_WORD, &bitmap));
    if (extra.type == ARG_GEN_BIG)
        return read_large_bitmap(access, info, bitmap);
    if (extra.type == ARG_GEN) {
        set_small_bitmap(info, bitmap);
    } else if (extra.type - ARG_FIRST_STANDARD < G_N_ELEMENTS(standard_arguments)) {
        const char *arguments = standard_arguments[extra.type - ARG_FIRST_STANDARD];
        uint64_t word = strlen(arguments);
        for (size_t i = 0; arguments[i]; i++)
            word |= (uint64_t)(arguments[i] == 'N') << (i + SMALL_BITMAP_SHIFT);
        set_small_bitmap(info, word);
    } else {
        info->bitmap_missing = true;
    }
    return NULL;
}

static struct ghcdebug_error *parse_frame(struct gd_access *access, struct gd_info *info,
                                          uint64_t layout_word)
{
    if (info->public.type == GHCDEBUG_RET_BIG)
        return read_large_bitmap(access, info, layout_word);
    if (info->public.type != GHCDEBUG_RET_FUN && info->public.type != GHCDEBUG_RET_BCO)
        set_small_bitmap(info, layout_word);
    return NULL;
}

static struct ghcdebug_error *parse_closure(struct gd_access *access, struct gd_info *info,
                                            uint64_t layout_word, uint32_t tag)
{
    struct ghcdebug_info *public = &info->public;
    if (public->type == GHCDEBUG_THUNK_SELECTOR) {
        public->pointers = 1;
        public->tag = (uint32_t)layout_word;
        return NULL;
    }
    public->pointers = (uint32_t)layout_word;
    public->non_pointers = (uint32_t)(layout_word >> 32);
    if (public->type >= GHCDEBUG_FUN && public->type <= GHCDEBUG_FUN_STATIC)
        return parse_function(access, info);
    /* stg_dummy_ret has a constructor's type but no name, and alone has no words. */
    if (ghcdebug_type_family(public->type) != GHCDEBUG_FAMILY_CONSTRUCTOR || !layout_word)
        return NULL;
    public->tag = tag;
    return read_relative_string(access, public->pointer, access->layout->info_size + GD_WORD,
                                &info->constructor);
}

/* Where the SRT has a word of its own, the table's field says only that there is one. */
static struct ghcdebug_error *parse_srt(struct gd_access *access, struct ghcdebug_info *info,
                                        uint64_t offset)
{
    bool has_arity = info->type >= GHCDEBUG_FUN && info->type <= GHCDEBUG_FUN_STATIC;
    uint64_t below = access->layout->info_size + (has_arity ? 2 : 1) * GD_WORD;
    if (access->layout->srt_word_size)
        GD_TRY(gd_read_word(access, info->pointer - below, &offset));
    info->srt = gd_untag(relative(info->pointer, (uint32_t)offset));
    return NULL;
}

struct ghcdebug_error *gd_info_parse(struct gd_access *access, uint64_t pointer,
                                     struct gd_info *out)
{
    struct {
        uint64_t layout;
        uint32_t type, srt;
    } table;
    struct ghcdebug_error *err =
        pointer % LEAST_ALIGNMENT || pointer < GD_BLOCK
            ? not_an_info_table(pointer)
            : access->read(access, pointer - sizeof table, &table, sizeof table);
    if (ghcdebug_error_code(err) == GHCDEBUG_ERR_BAD_CLOSURE) {
        ghcdebug_error_free(err);
        return not_an_info_table(pointer);
    }
    GD_TRY(err);
    out->public = (struct ghcdebug_info){.pointer = pointer, .type = table.type};
    /* The heap layer refuses an unknown type, whichever source it comes from. */
    if (!ghcdebug_type_name(table.type) || table.type == GHCDEBUG_INVALID_OBJECT)
        return NULL;
    bool is_frame = ghcdebug_type_family(table.type) == GHCDEBUG_FAMILY_FRAME;
    bool has_code = table.type >= GHCDEBUG_FUN && table.type <= GHCDEBUG_THUNK_STATIC;
    if (table.srt && (is_frame || has_code))
        GD_TRY(parse_srt(access, &out->public, table.srt));
    if (is_frame)
        return parse_frame(access, out, table.layout);
    if (access->layout->info_size > sizeof table) {
        GD_TRY(read_relative_string(access, pointer, sizeof table + 2 * GD_WORD, &out->prof_type));
        GD_TRY(
            read_relative_string(access, pointer, sizeof table + GD_WORD, &out->prof_description));
    }
    return parse_closure(access, out, table.layout, table.srt);
}

void gd_info_clear(struct gd_info *info)
{
    g_free(info->constructor);
    g_free(info->prof_type);
    g_free(info->prof_description);
    g_free(info->bitmap);
    *info = (struct gd_info){0};
}
