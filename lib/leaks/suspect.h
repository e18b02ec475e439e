/* A suspect is anything that might be a leak. The likeliest few become findings. */
#ifndef GD_LEAKS_SUSPECT_H
#define GD_LEAKS_SUSPECT_H

#include "graph/fold.h"
#include "graph/route.h"
#include "haskell/types.h"

#include <ghcdebug/duplicates.h>
#include <ghcdebug/leaks.h>
#include <ghcdebug/memory.h>
#include <ghcdebug/text.h>
#include <ghcdebug/threads.h>

#define GD_COUNT(number) (ghcdebug_format_count((int64_t)(number)).text)
#define GD_SIZE(bytes) (ghcdebug_format_size((int64_t)(bytes)).text)

enum gd_leak {
    GD_LEAK_THUNK_CHAIN,
    GD_LEAK_STREAM, /* A CAF that is still being unrolled. */
    GD_LEAK_TABLE,  /* Any other CAF without mutable cells. */
    GD_LEAK_CONTAINER,
    GD_LEAK_PINNED,
    GD_LEAK_STACK,
    GD_LEAK_THREADS,
    GD_LEAK_DUPLICATES,
    GD_LEAK_SOME_DUPLICATES, /* A lesser part of something that is a suspect too. */
};

#define GD_CHAIN_LABELS 8

/* The longest way down the spine of an entry. */
struct gd_chain {
    uint64_t links, thunks;
    uint32_t last;                    /* Node. */
    uint32_t labels[GD_CHAIN_LABELS]; /* Of the first kinds of thunk on it. */
    uint64_t counts[GD_CHAIN_LABELS];
};

struct gd_suspect {
    enum gd_leak leak;
    uint64_t size;
    int64_t growth;
    uint64_t position, content; /* Hashes that find it again in another heap. */
    bool matched;               /* It was found in the earlier heap. */

    /* The rest is valid only during the inquiry, and is set as far as it applies. */
    const struct ghcdebug_dominator *entry, *parent;
    const char *caf;
    uint64_t chains;
    bool shared; /* Its heads have no dominator. */
    struct gd_chain chain;
    const struct ghcdebug_duplicate *duplicate; /* The worst of `values`. */
    uint64_t values;
    const struct ghcdebug_path *path;
};

struct gd_inquiry {
    struct ghcdebug_memory *memory;
    struct ghcdebug_duplicates *duplicates; /* NULL if the target cannot tell. */
    struct ghcdebug_threads *threads;
    struct ghcdebug_graph *graph;
    struct ghcdebug_dominators *tree;
    struct ghcdebug_retainers *survivors; /* Of nearly empty pinned blocks. */
    uint64_t floor;                       /* Nothing smaller is a suspect. */
    GArray *suspects;
};

/* Finds the suspects that show in the dominator tree. */
struct ghcdebug_error *gd_detect_tree(struct gd_inquiry *inquiry);
/* Each adds its suspects, in place of any container that is little else. */
struct ghcdebug_error *gd_detect_pinned(struct gd_inquiry *inquiry);
void gd_detect_duplicates(struct gd_inquiry *inquiry);

/* Sets `growth` and `matched`. */
void gd_match_suspects(GArray *later, const GArray *earlier);

/* Sets the summary, the remedy and the path, all of which live as long as `store`. */
struct ghcdebug_error *gd_explain(struct gd_inquiry *inquiry, const struct gd_suspect *suspect,
                                  struct ghcdebug_retainers *store, struct ghcdebug_finding *out);

/* A constructor of the program's own, and not of a library that every program has. */
bool gd_class_is_record(const struct gd_class *class);
/* NULL unless it is part of a list, map or the like. */
const struct gd_type *gd_container_type(const struct gd_class *class);
/* Appends what an entry is, as in "a list of 2,500 elements with 2,500 Main.Packet". */
void gd_append_contents(GString *text, struct ghcdebug_graph *graph,
                        const struct ghcdebug_dominator *entry);
/* The child that best tells what an entry is full of, or NULL. */
const struct ghcdebug_dominator *gd_bulk_of(struct ghcdebug_graph *graph,
                                            const struct ghcdebug_dominator *entry);
/* Appends where the first `steps` of a path lead: "IORef under Main.Env under CAF Main.env". */
void gd_append_holder(GString *text, struct ghcdebug_graph *graph, const struct ghcdebug_path *path,
                      uint64_t steps);

static inline uint32_t gd_entry_node(struct ghcdebug_graph *graph,
                                     const struct ghcdebug_dominator *entry)
{
    return gd_get(graph->tree->node, gd_entry_of(entry)->place);
}

static inline const struct gd_class *gd_entry_class(struct ghcdebug_graph *graph,
                                                    const struct ghcdebug_dominator *entry)
{
    return gd_class_of(graph, gd_entry_node(graph, entry));
}

#endif
