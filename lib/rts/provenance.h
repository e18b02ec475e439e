/* What tells where a closure came from: IPE entries, cost centres, and the code of a CAF. */
#ifndef GD_RTS_PROVENANCE_H
#define GD_RTS_PROVENANCE_H

#include "rts/info.h"

/* From rts/include/rts/IPE.h, each named after the release that brought it. */
enum gd_ipe_layout {
    GD_IPE_UNKNOWN,
    GD_IPE_902, /* Six pointers to strings, after the info pointer. */
    GD_IPE_943, /* The info pointer and six offsets. */
    GD_IPE_906, /* File and span are apart. */
    GD_IPE_908, /* The info pointers have an array of their own. */
    GD_IPE_910, /* The module has moved to the node. */
};
enum gd_ipe_layout gd_ipe_layout_of(uint32_t ghc_version, uint32_t ghc_patch);

/* The entries of one module, as the compiler wrote them; before GHC 9.4.3, a single entry. The
 * runtime links these nodes into a list and later indexes them in a hash table, but never moves
 * them. */
struct gd_ipe_node {
    enum gd_ipe_layout layout;
    uint64_t count;
    uint64_t tables; /* The first info pointer. */
    uint64_t table_stride;
    uint64_t entries;
    uint64_t entry_size;
    uint64_t strings;      /* What entries count their strings from. */
    uint64_t strings_size; /* Known if `compressed`. */
    bool compressed;       /* `entries` and `strings` are each a zstd frame. */
    uint32_t unit, module; /* Since 9.10, where all entries share them. */
};

#define GD_IPE_NODE_WORDS 9
#define GD_IPE_MOST_ENTRY_SIZE 48

/* Whether the words found at `address` have the form of a node. */
bool gd_ipe_parse_node(enum gd_ipe_layout layout, uint64_t address,
                       const uint64_t words[GD_IPE_NODE_WORDS], struct gd_ipe_node *out);

#define GD_IPE_NO_STRING UINT64_MAX
/* Offsets from the node's `strings`. */
struct gd_ipe_entry {
    uint64_t unit, module, label, type, file, span;
    uint64_t closure_type; /* A number in digits. */
};
struct gd_ipe_entry gd_ipe_parse_entry(const struct gd_ipe_node *node, const uint8_t *bytes);

/* The cost-centre stack of a closure, or 0 in a program that is not profiled. */
struct ghcdebug_error *gd_read_cost_centre_word(struct gd_access *access, uint64_t closure,
                                                uint64_t *out);
/* The addresses of the stack below, and of three C strings. */
struct gd_cost_centre_stack {
    uint64_t parent, label, module, location;
};
struct ghcdebug_error *gd_decode_cost_centre_stack(struct gd_access *access, uint64_t address,
                                                   struct gd_cost_centre_stack *out);

/* The info pointer that an IND_STATIC had before it was evaluated. */
struct ghcdebug_error *gd_decode_caf_code(struct gd_access *access, uint64_t address,
                                          uint64_t *out);

#endif
