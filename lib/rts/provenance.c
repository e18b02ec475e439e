#include "rts/provenance.h"

#include "base/cursor.h"
#include "rts/series.h"

#define MOST_ENTRIES (UINT64_C(1) << 22)

static const uint64_t entry_sizes[] = {
    [GD_IPE_902] = 48, [GD_IPE_943] = 32, [GD_IPE_906] = 40, [GD_IPE_908] = 32, [GD_IPE_910] = 24,
};

enum gd_ipe_layout gd_ipe_layout_of(uint32_t ghc_version, uint32_t ghc_patch)
{
    const struct gd_series *series;
    return gd_succeeded(gd_series_of(ghc_version, ghc_patch, &series)) ? series->ipe
                                                                       : GD_IPE_UNKNOWN;
}

static bool is_address(uint64_t word)
{
    return word >= GD_BLOCK && word < GD_ADDRESS_LIMIT;
}

static bool parse_lone_entry(uint64_t address, const uint64_t *words, struct gd_ipe_node *node)
{
    node->count = 1;
    node->tables = address;
    node->entries = address + GD_WORD;
    for (size_t i = 0; i <= node->entry_size / GD_WORD; i++)
        if (!is_address(words[i]))
            return false;
    return true;
}

static bool parse_entries_within(uint64_t address, const uint64_t *words, struct gd_ipe_node *node)
{
    node->strings = words[1];
    node->count = words[2];
    node->tables = node->entries = address + 3 * GD_WORD;
    node->table_stride = node->entry_size;
    bool padded = node->layout != GD_IPE_906 || words[7] >> 32 == 0;
    return is_address(node->strings) && is_address(words[3]) && padded;
}

static bool parse_entries_apart(const uint64_t *words, struct gd_ipe_node *node)
{
    node->compressed = words[1];
    node->count = words[2];
    node->tables = words[3];
    node->entries = words[4];
    node->strings = words[6];
    node->strings_size = words[7];
    node->unit = (uint32_t)words[8];
    node->module = words[8] >> 32;
    return words[1] <= 1 && words[5] == node->count * node->entry_size &&
           is_address(node->tables) && is_address(node->entries) && is_address(node->strings);
}

bool gd_ipe_parse_node(enum gd_ipe_layout layout, uint64_t address,
                       const uint64_t words[GD_IPE_NODE_WORDS], struct gd_ipe_node *out)
{
    *out = (struct gd_ipe_node){
        .layout = layout, .entry_size = entry_sizes[layout], .table_stride = GD_WORD};
    if (layout == GD_IPE_902)
        return parse_lone_entry(address, words, out);
    bool linked = words[0] == 0 || is_address(words[0]);
    return linked &&
           (layout < GD_IPE_908 ? parse_entries_within(address, words, out)
                                : parse_entries_apart(words, out)) &&
           out->count > 0 && out->count <= MOST_ENTRIES;
}

struct gd_ipe_entry gd_ipe_parse_entry(const struct gd_ipe_node *node, const uint8_t *bytes)
{
    struct gd_cursor cursor = {.at = bytes, .left = node->entry_size};
    size_t width = node->layout == GD_IPE_902 ? 8 : 4;
    bool shares = node->layout == GD_IPE_910;
    bool has_table = node->layout == GD_IPE_943 || node->layout == GD_IPE_906;
    gd_take(&cursor, has_table ? GD_WORD + width : width);

    struct gd_ipe_entry entry = {.unit = shares ? node->unit : GD_IPE_NO_STRING};
    uint64_t closure_type = gd_take_le(&cursor, width);
    entry.closure_type = shares ? GD_IPE_NO_STRING : closure_type;
    entry.type = gd_take_le(&cursor, width);
    entry.label = gd_take_le(&cursor, width);
    entry.module = shares ? node->module : gd_take_le(&cursor, width);
    entry.file = gd_take_le(&cursor, width);
    entry.span = node->layout < GD_IPE_906 ? GD_IPE_NO_STRING : gd_take_le(&cursor, width);
    return entry;
}

struct ghcdebug_error *gd_read_cost_centre_word(struct gd_access *access, uint64_t closure,
                                                uint64_t *out)
{
    *out = 0;
    return gd_is_profiled(access->layout) ? gd_read_word(access, closure + GD_WORD, out) : NULL;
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
