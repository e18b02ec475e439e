/* The rows of the browser, and the work that makes them from a heap. */
#ifndef BROWSE_NODE_H
#define BROWSE_NODE_H

#include "cli.h"

#include <ghcdebug/graph.h>

#define UNKNOWN (-1)

/* What is listed under a row. */
enum listing {
    LIST_NOTHING,
    LIST_CENSUS,
    LIST_ROOTS,
    LIST_SAVED,
    LIST_FINDINGS,
    LIST_MATCHES,   /* The closures for the pattern or address in `text`. */
    LIST_EXAMPLES,  /* Those with the key in `text`. */
    LIST_KEY_PATHS, /* How those are held. */
    LIST_DOMINATED, /* Of the whole heap if `address` is 0. */
    LIST_MEMBERS,   /* Of a container, its elements. */
    LIST_FIELDS,    /* The pointers of the very closure. */
    LIST_RETAINERS,
    LIST_PATH,
};

struct query {
    enum listing listing;
    uint64_t address;
    const char *text;
    uint64_t skip; /* Not 0 for a row that stands for the next page of its parent's list. */
};

struct node {
    char *label;
    char *value;   /* A short form of it, or NULL. */
    char *key;     /* Of a census entry. */
    char *details; /* Lines that are safe for a terminal. For a closure, NULL until it is chosen. */
    uint64_t address;
    int64_t count, size, retained; /* Each may be UNKNOWN. */
    bool is_group; /* The figures are of many closures, with `address` among them. */
    bool is_byte_array;
    bool detailed_with_sizes;
    bool is_open;
    struct query query;
    struct node *parent;
    GPtrArray *children; /* NULL until they are listed. */
};

/* What is browsed. Only the thread that runs a job may touch it. */
struct subject {
    struct ghcdebug_heap *heap;
    struct ghcdebug_graph *graph;   /* NULL until it is needed. */
    bool sized;                     /* Retained sizes are at hand. */
    struct ghcdebug_census *census; /* NULL until it is listed. */
    GPtrArray *nodes; /* Owns every node until the end, so that no job outlives its row. */
};

/* nodes.c */
void subject_init(struct subject *subject, struct ghcdebug_heap *heap);
void subject_deinit(struct subject *subject);
struct ghcdebug_error *subject_graph(struct subject *subject);
struct ghcdebug_error *subject_size(struct subject *subject);
/* UNKNOWN unless the subject is sized and the closure is in its graph. */
int64_t subject_retained(struct subject *subject, uint64_t address);
/* A new last child of `parent`, which may be NULL. */
struct node *node_add(struct subject *subject, struct node *parent, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* A child for the closure that `pointer` leads to, or one that says why it cannot be read. */
struct node *node_add_closure(struct subject *subject, struct node *parent, const char *prefix,
                              uint64_t pointer);
/* Adds a line to details. */
void add_detail(GString *details, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* listings.c and graph_listings.c: each adds children to `into`. */
struct ghcdebug_error *list(struct subject *subject, const struct query *query, struct node *into);
typedef struct ghcdebug_error *list_fn(struct subject *subject, const struct query *query,
                                       struct node *into);
list_fn list_findings, list_key_paths, list_dominated, list_path;

/* closure.c */
struct ghcdebug_error *detail_closure(struct subject *subject, uint64_t address, GString *details);
/* Writes the bytes of a byte array to a new file. */
struct ghcdebug_error *save_bytes(struct subject *subject, uint64_t address, const char *path,
                                  const struct ghcdebug_cancel *cancel);

#endif
