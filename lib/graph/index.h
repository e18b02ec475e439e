/* Numbers the live closures from 1: the static ones, and then the heap by rising address. */
#ifndef GD_GRAPH_INDEX_H
#define GD_GRAPH_INDEX_H

#include "graph/column.h"
#include "walk/walk.h"

#define GD_NO_NODE 0
#define GD_MOST_NODES (UINT32_MAX / 2)

struct gd_index;

#define GD_REMEMBERED_STATICS 1024

/* What one thread needs to find nodes. More than one may be in use only while the index's column is
 * flat. Begin with the first two fields and zeros. */
struct gd_finder {
    const struct gd_index *index;
    struct ghcdebug_reader *reader;
    struct {
        uint64_t address;
        uint32_t node;
    } statics[GD_REMEMBERED_STATICS];
};

/* Static closures without pointers, such as [] and Nothing, are left out: they hold nothing, and
 * in many heaps a third of all pointers lead to them. */
struct ghcdebug_error *gd_index_new(struct ghcdebug_heap *heap, struct gd_live *live,
                                    struct gd_store *store, struct gd_index **out);
/* A new column with the number of static nodes, and then that of each window's. */
struct gd_column *gd_index_counts(const struct gd_index *index);
/* From such counts and its own column, which it takes. NULL if they do not agree. */
struct gd_index *gd_index_restore(struct ghcdebug_heap *heap, struct gd_column *counts,
                                  struct gd_column *column);
void gd_index_free(struct gd_index *index);

/* One more than the last node. */
uint32_t gd_index_end(const struct gd_index *index);
/* What lookups read, for GD_FOCUS. */
struct gd_column *gd_index_column(const struct gd_index *index);

/* The node at an untagged address, or GD_NO_NODE. All of a compact region is one node. */
uint32_t gd_index_node(struct gd_index *index, uint64_t address);
uint32_t gd_finder_node(struct gd_finder *finder, uint64_t address);
/* Lists at which words of a window its nodes lie, and returns how many they are. Safe as a finder
 * is. */
uint32_t gd_index_words(const struct gd_index *index, uint32_t window, uint32_t *words);
/* The first node in a window, or after it if it has none. The count of windows gives the end. */
uint32_t gd_index_first(const struct gd_index *index, uint32_t window);
/* Fastest when asked for one node after another. */
uint64_t gd_index_address(struct gd_index *index, uint32_t node);

#endif
