#include "rts/provenance.h"

#include "base/cursor.h"

#define MOST_ENTRIES (UINT64_C(1) << 22)

/* The size of an entry tells its layout, from rts/include/rts/IPE.h. */
enum {
    ENTRY_902 = 48, /* Six pointers to strings, after the info pointer. */
    ENTRY_906 = 40, /* The info pointer, seven offsets and padding. */
    ENTRY_908 = 32, /* The same without the info pointer. */
    ENTRY_910 = 24, /* Six fields: the module has moved to the node. */
};

bool gd_ipe_is_readable(uint32_t ghc_version)
{
    return ghc_version >= 902 && ghc_version <= 910;
}

static bool is_address(uint64_t word)
{
    return word >= GD_BLOCK && word < GD_ADDRESS_LIMIT;
}

static bool parse_902(uint64_t address, const uint64_t *words, struct gd_ipe_node *out)
{
    *out = (struct gd_ipe_node){.count = 1,
                                .tables = address,
                                .table_stride = GD_WORD,
                                .entries = address + GD_WORD,
                                .entry_size = ENTRY_902};
    for (size_t i = 0; i <= ENTRY_902 / GD_WORD; i++)
        if (!is_address(words[i]))
            return false;
    return true;
}

static bool parse_906(uint64_t address, const uint64_t *words, struct gd_ipe_node *out)
{
    *out = (struct gd_ipe_node){.strings = words[1],
                                .count = words[2],
                                .tables = address + 3 * GD_WORD,
                                .table_stride = ENTRY_906,
                                .entries = address + 3 * GD_WORD,
                                .entry_size = ENTRY_906};
    bool padded = words[7] >> 32 == 0;
    return is_address(out->strings) && is_address(words[3]) && padded;
}

static bool parse_908(const uint64_t *words, struct gd_ipe_node *out)
{
    if (words[1] > 1 || words[2] == 0 || words[2] > MOST_ENTRIES)
        return false;
    *out = (struct gd_ipe_node){.compressed = words[1],
                                .count = words[2],
                                .tables = words[3],
                                .table_stride = GD_WORD,
                                .entries = words[4],
                                .entry_size = words[5] / words[2],
                                .strings = words[6],
                                .strings_size = words[7],
                                .unit = (uint32_t)words[8],
                                .module = words[8] >> 32};
    return (out->entry_size == ENTRY_908 || out->entry_size == ENTRY_910) &&
           words[5] % words[2] == 0 && is_address(out->tables) && is_address(out->entries) &&
           is_address(out->strings);
}

bool gd_ipe_parse_node(uint32_t ghc_version, uint64_t address,
                       const uint64_t words[GD_IPE_NODE_WORDS], struct gd_ipe_node *out)
{
    if (ghc_version < 906)
        return parse_902(address, words, out);
    bool linked = words[0] == 0 || is_address(words[0]);
    return linked && (ghc_version < 908 ? parse_906(address, words, out) : parse_908(words, out)) &&
           out->count > 0 && out->count <= MOST_ENTRIES;
}

struct gd_ipe_entry gd_ipe_parse_entry(const struct gd_ipe_node *node, const uint8_t *bytes)
{
    struct gd_cursor cursor = {.at = bytes, .left = node->entry_size};
    size_t width = node->entry_size == ENTRY_902 ? 8 : 4;
    bool shares = node->entry_size == ENTRY_910;
    gd_take(&cursor, node->entry_size == ENTRY_906 ? GD_WORD + width : width);

    struct gd_ipe_entry entry = {.unit = shares ? node->unit : GD_IPE_NO_STRING};
    uint64_t closure_type = gd_take_le(&cursor, width);
    entry.closure_type = shares ? GD_IPE_NO_STRING : closure_type;
    entry.type = gd_take_le(&cursor, width);
    entry.label = gd_take_le(&cursor, width);
    entry.module = shares ? node->module : gd_take_le(&cursor, width);
    entry.file = gd_take_le(&cursor, width);
    entry.span = node->entry_size == ENTRY_902 ? GD_IPE_NO_STRING : gd_take_le(&cursor, width);
    return entry;
}

struct ghcdebug_error *gd_decode_cost_centre_stack(struct gd_access *access, uint64_t address,
                                                   struct gd_cost_centre_stack *out)
{
    struct {
        uint64_t id, top, parent;
    } stack;
    struct {
        uint64_t id, label, module, location;
    } top;
    GD_TRY(access->read(access, address, &stack, sizeof stack));
    GD_TRY(access->read(access, stack.top, &top, sizeof top));
    *out = (struct gd_cost_centre_stack){stack.parent, top.label, top.module, top.location};
    return NULL;
}

struct ghcdebug_error *gd_decode_caf_code(struct gd_access *access, uint64_t address, uint64_t *out)
{
    /* saved_info follows the indirectee and the static link. */
    return gd_read_word(access, address + access->layout->header_size + 2 * GD_WORD, out);
}
