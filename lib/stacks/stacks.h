/* Weighted stacks as a tree in which stacks share their common beginnings. */
#ifndef GD_STACKS_STACKS_H
#define GD_STACKS_STACKS_H

#include "base/error.h"

#include <ghcdebug/stacks.h>
#include <glib.h>

struct gd_stack_frame {
    struct ghcdebug_stack_frame text;
    const char *file; /* The location without its line and columns, or NULL. */
    uint32_t line;    /* 0 if unknown. */
    uint32_t index;
};

struct gd_stack_node {
    struct gd_stack_node *parent; /* NULL for an outermost frame. */
    const struct gd_stack_frame *frame;
    uint64_t weight, count;
    uint32_t index;
};

struct ghcdebug_stacks {
    enum ghcdebug_stacks_kind kind;
    char *title;
    int64_t timestamp_ns;
    uint64_t duration_ns;
    GPtrArray *frames; /* By index. */
    GPtrArray *nodes;  /* By index; a parent comes before its children. */
    GHashTable *frame_set, *node_set;
    GStringChunk *strings;
};

/* For a table of what begins with a name and a location, as a ghcdebug_stack_frame does. */
guint gd_hash_frame(gconstpointer key);
gboolean gd_same_frame(gconstpointer left, gconstpointer right);
/* The node for one more frame inside `parent`, which may be NULL. It is made if need be. */
struct gd_stack_node *gd_stacks_enter(struct ghcdebug_stacks *stacks, struct gd_stack_node *parent,
                                      const char *name, const char *location);

/* Fills `path` with the frames of a node's stack, outermost first. */
void gd_stack_path(const struct gd_stack_node *node, GPtrArray *path);

#endif
