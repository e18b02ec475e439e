#include "source/ghc_debug/answers.h"

#include "base/cursor.h"
#include "rts/block.h"
#include "rts/structure.h"

#define INFO_TABLE_BYTES 16
#define PROFILED_INFO_TABLE_BYTES 32
#define SOURCE_FIELDS 6
#define STACK_WORDS 12

struct ghcdebug_error *gd_take_version(struct gd_capture *capture, const char *name,
                                       const uint8_t *version, size_t size)
{
    struct gd_cursor fields = {.at = version, .left = size};
    struct gd_layout layout;
    capture->facts.ghc_version = (uint32_t)gd_take_be(&fields, 4);
    capture->facts.ghc_patch = (uint32_t)gd_take_be(&fields, 4);
    if (fields.overrun)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "%s is from ghc-debug 0.2, which does not tell its GHC version; rebuild "
                        "the program with ghcdebug-stub, or use `ghcdebug_target_open_pid`",
                        name);
    if (gd_take_be(&fields, 1))
        capture->facts.way |= GHCDEBUG_WAY_PROFILED;
    return gd_layout_of_series(capture->facts.ghc_version, capture->facts.way, &layout);
}

struct ghcdebug_error *gd_settle_layout(struct gd_capture *capture)
{
    return gd_layout_of_series(capture->facts.ghc_version, capture->facts.way, &capture->layout);
}

struct ghcdebug_error *gd_flush_memory(struct gd_capture *capture)
{
    struct gd_range buffered = capture->buffered;
    capture->buffered.size = 0;
    return gd_capture_write(capture, capture->memory, buffered.address, capture->buffer,
                            buffered.size);
}

/* Most groups are one block that follows the one before, so they are gathered into one write. */
static void take_memory(struct gd_capture *capture, struct gd_input *input, uint64_t address,
                        uint64_t size)
{
    struct gd_range *buffered = &capture->buffered;
    for (size_t part; size && !input->err; address += part, size -= part) {
        if (buffered->address + buffered->size != address || buffered->size == GD_MEGABLOCK) {
            gd_input_check(input, gd_flush_memory(capture));
            buffered->address = address;
        }
        part = MIN(size, GD_MEGABLOCK - buffered->size);
        gd_input_bytes(input, capture->buffer + buffered->size, part);
        buffered->size += part;
    }
}

static bool is_address(uint64_t address)
{
    return address >= GD_BLOCK && address < GD_ADDRESS_LIMIT - UINT32_MAX;
}

void gd_take_block(struct gd_capture *capture, struct gd_input *input)
{
    uint16_t flags;
    gd_input_bytes(input, &flags, sizeof flags);
    uint64_t address = gd_input_address(input), size = gd_input_number(input, 4);
    if (!gd_input_expect(input, is_address(address) && (address | size) % GD_BLOCK == 0, "a block"))
        return;
    take_memory(capture, input, address, size);
    if (input->err)
        return;
    gd_groups_add(&capture->groups, address, size, gd_block_flags(flags));
    if (gd_block_flags(flags) & GHCDEBUG_BLOCK_NONMOVING)
        capture->facts.way |= GHCDEBUG_WAY_NONMOVING;
}

static void take_closure(struct gd_capture *capture, struct gd_input *input, uint64_t address)
{
    uint64_t size = gd_input_number(input, 4);
    if (!gd_input_expect(input, is_address(address) && size && size % GD_WORD == 0, "a closure"))
        return;
    take_memory(capture, input, address, size);
    if (gd_input_check(input, gd_capture_charge(capture, 0)))
        g_hash_table_insert(capture->loose, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(size));
}

/* An info table's last two words. What lies below them, which the stub does not send, is zero. */
struct table_access {
    struct gd_access access;
    uint64_t pointer;
    const uint8_t *bytes;
};

static struct ghcdebug_error *read_table(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    const struct table_access *table = (const struct table_access *)access;
    if (address == table->pointer - INFO_TABLE_BYTES && size == INFO_TABLE_BYTES)
        memcpy(into, table->bytes, size);
    else
        memset(into, 0, size);
    return NULL;
}

static struct ghcdebug_error *parse_table(struct gd_capture *capture, uint64_t pointer,
                                          const uint8_t *bytes)
{
    struct table_access access = {{&capture->layout, read_table, NULL}, pointer, bytes};
    struct gd_info info = {0}, *kept = &gd_capture_table(capture, pointer)->info;
    struct ghcdebug_error *err = gd_info_parse(&access.access, pointer, &info);
    enum ghcdebug_type type = info.public.type;
    /* A record that the decoder cannot use stays unknown. */
    if (err || !ghcdebug_type_name(type) || info.public.pointers > GD_MOST_FIELDS ||
        info.public.non_pointers > GD_MOST_FIELDS) {
        ghcdebug_error_free(err);
        gd_info_clear(&info);
        return gd_capture_charge(capture, 0);
    }
    info.bitmap_missing =
        type == GHCDEBUG_RET_BIG || (type >= GHCDEBUG_FUN && type <= GHCDEBUG_FUN_STATIC);
    info.constructor = g_steal_pointer(&kept->constructor);
    gd_info_clear(kept);
    *kept = info;
    return gd_capture_charge(capture, 0);
}

static void take_info_table(struct gd_capture *capture, struct gd_input *input, uint64_t pointer)
{
    uint8_t bytes[PROFILED_INFO_TABLE_BYTES];
    uint64_t size = gd_input_number(input, 4);
    if (!gd_input_expect(input, size == INFO_TABLE_BYTES || size == PROFILED_INFO_TABLE_BYTES,
                         "an info table"))
        return;
    gd_input_bytes(input, bytes, size);
    if (size == PROFILED_INFO_TABLE_BYTES)
        capture->facts.way |= GHCDEBUG_WAY_PROFILED;
    if (!input->err)
        gd_input_check(input, parse_table(capture, pointer, bytes + size - INFO_TABLE_BYTES));
}

void gd_name_constructor(struct gd_capture *capture, struct gd_input *input, uint64_t pointer,
                         char *name)
{
    struct gd_info *info = &gd_capture_table(capture, pointer)->info;
    g_free(info->constructor);
    info->constructor = name;
    gd_input_check(input, gd_capture_charge(capture, strlen(name)));
}

/* NULL for an empty one, or a location that is nothing but its colon. */
static char *take_field(struct gd_capture *capture, struct gd_input *input)
{
    g_autofree char *text = gd_input_text(input);
    if (!*text || strcmp(text, ":") == 0)
        return NULL;
    gd_input_check(input, gd_capture_charge(capture, strlen(text)));
    return g_steal_pointer(&text);
}

static void take_source(struct gd_capture *capture, struct gd_input *input, uint64_t pointer)
{
    uint64_t count = gd_input_number(input, 4);
    if (!count || !gd_input_expect(input, count == SOURCE_FIELDS, "source information"))
        return;
    struct gd_name *name = &gd_capture_table(capture, pointer)->name;
    g_free(gd_input_text(input)); /* The symbol, and then the closure type. */
    g_free(gd_input_text(input));
    char **fields[] = {&name->type, &name->label, &name->module, &name->location};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_free(*fields[i]);
        *fields[i] = take_field(capture, input);
    }
    name->flags = GHCDEBUG_NAME_IPE;
    gd_input_check(input, gd_capture_charge(capture, 0));
}

static void take_cost_centre_stack(struct gd_capture *capture, struct gd_input *input,
                                   uint64_t address)
{
    uint64_t words[STACK_WORDS];
    gd_input_bytes(input, words, sizeof words);
    *gd_capture_stack(capture, address) = (struct gd_stack_record){words[1], words[2]};
    gd_input_check(input, gd_capture_charge(capture, 0));
}

static void take_cost_centre(struct gd_capture *capture, struct gd_input *input, uint64_t address)
{
    struct gd_cost_centre *centre = g_new0(struct gd_cost_centre, 1);
    gd_input_skip(input, GD_WORD);
    centre->label = gd_input_text(input);
    centre->module = gd_input_text(input);
    centre->location = gd_input_text(input);
    gd_input_skip(input, 4 * GD_WORD);
    size_t size = strlen(centre->label) + strlen(centre->module) + strlen(centre->location);
    g_hash_table_insert(capture->centres, GSIZE_TO_POINTER(address), centre);
    gd_input_check(input, gd_capture_charge(capture, sizeof *centre + size));
}

void gd_take_answer(struct gd_capture *capture, struct gd_input *input, enum gd_command command,
                    uint64_t address)
{
    if (command == GD_COMMAND_CLOSURES)
        take_closure(capture, input, gd_untag(address));
    else if (command == GD_COMMAND_INFO_TABLES)
        take_info_table(capture, input, address);
    else if (command == GD_COMMAND_SOURCE)
        take_source(capture, input, address);
    else if (command == GD_COMMAND_COST_CENTRE_STACK)
        take_cost_centre_stack(capture, input, address);
    else if (gd_input_expect(input, command == GD_COMMAND_COST_CENTRE, "a kind of record"))
        take_cost_centre(capture, input, address);
}

struct gd_bitmap gd_take_bitmap(struct gd_input *input)
{
    uint64_t size = gd_input_number(input, 4);
    if (!gd_input_expect(input, size <= GD_MOST_BITMAP_BITS, "a bitmap"))
        size = 0;
    struct gd_bitmap bitmap = {g_new0(uint64_t, size / 64 + 1), (uint32_t)size};
    for (uint64_t i = 0; i < size && !input->err; i++)
        bitmap.words[i / 64] |= (uint64_t)!gd_input_number(input, 1) << i % 64;
    return bitmap;
}

static struct ghcdebug_error *word_at(struct gd_capture *capture, uint64_t address, uint64_t *out)
{
    return gd_mirror_read_sparse(capture->memory, &(struct gd_read){address, GD_WORD, out, 0});
}

static struct ghcdebug_error *table_at(struct gd_capture *capture, uint64_t address,
                                       struct gd_table **out)
{
    uint64_t pointer;
    GD_TRY(word_at(capture, address, &pointer));
    *out = gd_capture_known_table(capture, pointer);
    return NULL;
}

/* The table that a bitmap for this address describes: a RET_FUN frame's is its function's. */
static struct ghcdebug_error *owner_of_bitmap(struct gd_capture *capture, uint64_t address,
                                              struct gd_table **out)
{
    GD_TRY(table_at(capture, address, out));
    if (!*out || (*out)->info.public.type != GHCDEBUG_RET_FUN)
        return NULL;
    GD_TRY(word_at(capture, address + GD_RET_FUN_FUNCTION, &address));
    return table_at(capture, gd_untag(address), out);
}

struct ghcdebug_error *gd_apply_bitmap(struct gd_capture *capture, uint64_t address,
                                       struct gd_bitmap bitmap)
{
    g_autofree uint64_t *words = bitmap.words;
    struct gd_table *table;
    GD_TRY(owner_of_bitmap(capture, address, &table));
    struct gd_info *info = table ? &table->info : NULL;
    if (!info || (!info->bitmap_missing && info->bitmap_size >= bitmap.size))
        return NULL;
    g_free(info->bitmap);
    info->bitmap = g_steal_pointer(&words);
    info->bitmap_size = bitmap.size;
    info->bitmap_missing = false;
    return gd_capture_charge(capture, bitmap.size / 8);
}
