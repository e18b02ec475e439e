/* The snapshot format of docs/reference/snapshot-format.md, as the reader and the writer share it.
 */
#ifndef GD_SNAPSHOT_FORMAT_H
#define GD_SNAPSHOT_FORMAT_H

#include "base/cursor.h"
#include "base/env.h"
#include "rts/layout.h"

#define GD_SNAPSHOT_MAGIC "\x89GHCHEAP\r\n\x1a\n"
#define GD_SNAPSHOT_MAGIC_SIZE 12
#define GD_SNAPSHOT_END_MAGIC "GHCHEAP."
#define GD_SNAPSHOT_VERSION 1

/* A reader may skip a kind that it does not know if its first letter is in lower case. */
#define GD_KIND(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
enum gd_record_kind {
    GD_RECORD_FACTS = GD_KIND('F', 'A', 'C', 'T'),
    GD_RECORD_LAYOUT = GD_KIND('L', 'A', 'Y', 'O'),
    GD_RECORD_ROOTS = GD_KIND('R', 'O', 'O', 'T'),
    GD_RECORD_BLOCKS = GD_KIND('B', 'L', 'O', 'K'),
    GD_RECORD_WINDOW = GD_KIND('W', 'I', 'N', 'D'),
    GD_RECORD_INFOS = GD_KIND('I', 'N', 'F', 'O'),
    GD_RECORD_NAMES = GD_KIND('N', 'A', 'M', 'E'),
    GD_RECORD_COST_CENTRES = GD_KIND('C', 'O', 'S', 'T'),
    GD_RECORD_RECIPES = GD_KIND('t', 'y', 'p', 'e'),
    GD_RECORD_MODULES = GD_KIND('m', 'o', 'd', 's'),
    GD_RECORD_INDEX = GD_KIND('I', 'N', 'D', 'X'),
};

/* These structs have no padding, and we run on little-endian machines only. */
struct gd_file_header {
    char magic[GD_SNAPSHOT_MAGIC_SIZE];
    uint32_t version;
};

struct gd_record_header {
    uint32_t checksum; /* CRC-32 of the rest of the header and the stored bytes. */
    uint32_t kind;
    uint32_t stored_size;
    uint32_t plain_size;
    uint64_t key; /* A window's address, or the first address in a sorted table's record. */
};

struct gd_index_entry {
    uint64_t offset;
    uint64_t key;
    uint32_t kind;
    uint32_t stored_size;
};

struct gd_file_trailer {
    uint64_t index_offset;
    char magic[8];
};

#define GD_MOST_RECORD_BYTES (2 * GD_MIB)
#define GD_MOST_STORED_BYTES (GD_MOST_RECORD_BYTES + 64 * GD_KIB)
#define GD_MOST_STRING_BYTES (64 * GD_KIB)
#define GD_MOST_SAVED_MODULES 4096
#define GD_MOST_SAVED_SEGMENTS 32

uint32_t gd_record_checksum(const struct gd_record_header *header, const void *stored);

/* A window is this header, its literal words, its differences and its operations. */
struct gd_window_header {
    uint32_t literals_size;
    uint32_t differences_size;
};

#define GD_WINDOW_WORDS (GD_MEGABLOCK / GD_WORD)
#define GD_MOST_TEMPLATE_WORDS 255
enum gd_window_op {
    GD_TEMPLATES = 252, /* Each operation below this repeats the template with that number. */
    GD_OP_DEFINE = 252,
    GD_OP_ZEROS = 253,
    GD_OP_LITERALS = 254,
    GD_OP_STEPS = 255,
};

/* The decoder may load this many bytes past the end of its input. */
#define GD_WINDOW_SLACK (16 * (GD_MOST_TEMPLATE_WORDS + 1))
/* Returns false if the bytes are no window. `words` need not be aligned. */
bool gd_decode_window(const uint8_t *plain, size_t size, void *words);

/* The fields of a table's entry. Those past its end read as 0 and NULL, and are no overrun. */
uint64_t gd_take_number(struct gd_cursor *entry);
/* Free it with g_free. */
char *gd_take_string(struct gd_cursor *entry);
/* False at the table's end, and after an overrun. */
bool gd_take_entry(struct gd_cursor *table, struct gd_cursor *entry);

#endif
