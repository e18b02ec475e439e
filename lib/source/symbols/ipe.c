/* The heads of the runtime's list and hash table are private, and entries move from one to the
 * other at any time. So the nodes are found where they lie, by a scan of the module's data. */
#include "source/symbols/ipe.h"

#include "base/cursor.h"
#include "rts/provenance.h"
#include "source/symbols/modules.h"
#include "source/symbols/symbols.h"

#include <glib.h>
#include <zstd.h>

#define SCAN_WORDS (UINT64_C(32) << 10)
#define TABLES_PER_READ 256
#define MOST_UNPACKED (8 * GD_MIB)

struct gd_ipe {
    struct gd_module_indexes indexes; /* Of info pointer, node and entry number. */
};

/* A node's entries or strings: in the program, or unpacked here. */
struct area {
    struct gd_source *source;
    uint64_t address;
    uint8_t *unpacked;
    size_t size;
};

static enum gd_ipe_layout layout_in(const struct gd_source *source)
{
    return gd_ipe_layout_of(source->facts.ghc_version, source->facts.ghc_patch);
}

/* What does not exist reads as zeros. */
static struct ghcdebug_error *read_padded(struct gd_source *source, struct gd_read *read)
{
    if (read->address < GD_ADDRESS_LIMIT)
        GD_TRY(source->ops->read(source, read, 1));
    memset((uint8_t *)read->into + read->got, 0, read->size - read->got);
    return NULL;
}

static struct ghcdebug_error *read_memory(struct gd_source *source, uint64_t address, void *into,
                                          size_t size)
{
    return read_padded(source, &(struct gd_read){.address = address, .size = size, .into = into});
}

static struct ghcdebug_error *unpack(struct area *area, uint64_t size)
{
    size_t most = ZSTD_compressBound(MIN(size, MOST_UNPACKED));
    g_autoptr(GByteArray) buffer = g_byte_array_sized_new(most);
    uint8_t *packed = buffer->data;
    GD_TRY(read_memory(area->source, area->address, packed, most));
    size_t frame = ZSTD_findFrameCompressedSize(packed, most);
    size = MIN(size, MOST_UNPACKED);
    area->unpacked = g_malloc(size + 1);
    size_t got = ZSTD_isError(frame) ? frame : ZSTD_decompress(area->unpacked, size, packed, frame);
    area->size = ZSTD_isError(got) ? 0 : got;
    return NULL;
}

static struct ghcdebug_error *read_area(const struct area *area, uint64_t offset, void *into,
                                        size_t size)
{
    if (!area->unpacked)
        return read_memory(area->source, area->address + offset, into, size);
    memset(into, 0, size);
    if (offset < area->size)
        memcpy(into, area->unpacked + offset, MIN(size, area->size - offset));
    return NULL;
}

/* Leaves `*out` alone if the string is empty. */
static struct ghcdebug_error *read_text(const struct area *strings, uint64_t offset, char **out)
{
    char text[GD_MOST_NAME_BYTES] = "";
    if (offset != GD_IPE_NO_STRING)
        GD_TRY(read_area(strings, offset, text, sizeof text));
    if (*text)
        *out = g_strndup(text, sizeof text);
    return NULL;
}

static struct ghcdebug_error *read_entry(const struct area *entries, const struct gd_ipe_node *node,
                                         uint64_t number, struct gd_ipe_entry *out)
{
    uint8_t bytes[GD_IPE_MOST_ENTRY_SIZE];
    GD_TRY(read_area(entries, number * node->entry_size, bytes, node->entry_size));
    *out = gd_ipe_parse_entry(node, bytes);
    return NULL;
}

static bool is_code(const struct gd_module *module, uint64_t address)
{
    const struct gd_segment *segment = gd_segment_at(module, address);
    return segment && segment->executable;
}

/* Static closures can have the form of a node, but not a closure type in digits where it has one.
 */
static struct ghcdebug_error *check_node(struct gd_source *source, const struct gd_ipe_node *node,
                                         bool *genuine)
{
    *genuine = true;
    if (node->compressed)
        return NULL;
    struct gd_ipe_entry entry;
    GD_TRY(read_entry(&(struct area){.source = source, .address = node->entries}, node, 0, &entry));
    if (entry.closure_type == GD_IPE_NO_STRING)
        return NULL;
    char digits[4] = "";
    GD_TRY(read_memory(source, node->strings + entry.closure_type, digits, 3));
    size_t length = strspn(digits, "0123456789");
    *genuine = length >= 1 && length <= 2 && !digits[length];
    return NULL;
}

static struct ghcdebug_error *index_node(struct gd_source *source, const struct gd_module *module,
                                         uint64_t address, const struct gd_ipe_node *node,
                                         struct gd_sorted *into)
{
    uint8_t bytes[TABLES_PER_READ * GD_IPE_MOST_ENTRY_SIZE];
    for (uint64_t number = 0; number < node->count; number++) {
        size_t place = number % TABLES_PER_READ;
        if (place == 0)
            GD_TRY(read_memory(source, node->tables + number * node->table_stride, bytes,
                               MIN(node->count - number, TABLES_PER_READ) * node->table_stride));
        uint64_t table = gd_load64(bytes + place * node->table_stride);
        if (is_code(module, table))
            GD_TRY(gd_sorted_add(into, (struct gd_triple){table, address, number}));
        else if (!gd_module_at(source, table))
            break;
    }
    return NULL;
}

static struct ghcdebug_error *scan_segment(struct gd_source *source, const struct gd_module *module,
                                           const struct gd_segment *segment, struct gd_sorted *into)
{
    g_autoptr(GArray) buffer =
        g_array_sized_new(FALSE, FALSE, GD_WORD, SCAN_WORDS + GD_IPE_NODE_WORDS);
    uint64_t *words = (void *)buffer->data;
    enum gd_ipe_layout layout = layout_in(source);
    uint64_t start = gd_untag(segment->address), total = segment->size / GD_WORD;
    for (uint64_t i = 0; i < total; i++) {
        uint64_t address = start + i * GD_WORD;
        if (i % SCAN_WORDS == 0) {
            GD_TRY(gd_check_cancel(source->env));
            size_t size = (MIN(total - i, SCAN_WORDS) + GD_IPE_NODE_WORDS) * GD_WORD;
            struct gd_read read = {.address = address, .size = size, .into = words};
            GD_TRY(read_padded(source, &read));
            if (!read.got)
                break;
        }
        struct gd_ipe_node node;
        const uint64_t *here = words + i % SCAN_WORDS;
        if (!gd_ipe_parse_node(layout, address, here, &node))
            continue;
        uint64_t first = (node.tables - address) / GD_WORD;
        bool genuine = first >= GD_IPE_NODE_WORDS || is_code(module, here[first]);
        if (genuine)
            GD_TRY(check_node(source, &node, &genuine));
        if (genuine)
            GD_TRY(index_node(source, module, address, &node, into));
    }
    return NULL;
}

static struct ghcdebug_error *scan_module(struct gd_module_indexes *indexes,
                                          const struct gd_module *module, struct gd_sorted *into)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].writable)
            GD_TRY(scan_segment(indexes->source, module, &module->segments[i], into));
    return NULL;
}

static struct ghcdebug_error *read_fields(const struct gd_ipe_node *node, uint64_t number,
                                          struct area *entries, struct area *strings,
                                          struct gd_name *out)
{
    if (node->compressed) {
        GD_TRY(unpack(entries, node->count * node->entry_size));
        GD_TRY(unpack(strings, node->strings_size));
    }
    struct gd_ipe_entry entry;
    g_autofree char *file = NULL;
    g_autofree char *span = NULL;
    GD_TRY(read_entry(entries, node, number, &entry));
    GD_TRY(read_text(strings, entry.unit, &out->package));
    GD_TRY(read_text(strings, entry.module, &out->module));
    GD_TRY(read_text(strings, entry.label, &out->label));
    GD_TRY(read_text(strings, entry.type, &out->type));
    GD_TRY(read_text(strings, entry.file, &file));
    GD_TRY(read_text(strings, entry.span, &span));
    out->location = file ? g_strjoin(":", file, span, NULL) : NULL;
    out->flags = GHCDEBUG_NAME_IPE;
    return NULL;
}

static struct ghcdebug_error *read_name(struct gd_source *source, struct gd_triple found,
                                        struct gd_name *out)
{
    uint64_t words[GD_IPE_NODE_WORDS];
    struct gd_ipe_node node;
    GD_TRY(read_memory(source, found.first, words, sizeof words));
    if (!gd_ipe_parse_node(layout_in(source), found.first, words, &node))
        return NULL;
    struct area entries = {.source = source, .address = node.entries};
    struct area strings = {.source = source, .address = node.strings};
    struct ghcdebug_error *err = read_fields(&node, found.second, &entries, &strings, out);
    g_free(entries.unpacked);
    g_free(strings.unpacked);
    if (err || !out->module)
        gd_name_clear(out);
    return err;
}

struct gd_ipe *gd_ipe_new(struct gd_source *source)
{
    struct gd_ipe *ipe = g_new0(struct gd_ipe, 1);
    ipe->indexes = (struct gd_module_indexes){.source = source, .fill = scan_module};
    return ipe;
}

struct ghcdebug_error *gd_ipe_name(struct gd_ipe *ipe, uint64_t address, struct gd_name *out)
{
    struct gd_source *source = ipe->indexes.source;
    const struct gd_module *module = gd_module_at(source, address);
    if (layout_in(source) == GD_IPE_UNKNOWN || !module || !is_code(module, address))
        return NULL;
    struct gd_sorted *table;
    uint64_t rank;
    struct gd_triple found = {0};
    GD_TRY(gd_module_index(&ipe->indexes, module, &table));
    GD_TRY(gd_sorted_rank(table, address, &rank));
    if (rank)
        GD_TRY(gd_sorted_get(table, rank - 1, &found));
    return rank && found.key == address ? read_name(source, found, out) : NULL;
}

void gd_ipe_free(struct gd_ipe *ipe)
{
    if (ipe)
        gd_module_indexes_clear(&ipe->indexes);
    g_free(ipe);
}
