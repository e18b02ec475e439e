/* What was worked out from a snapshot, kept in the user's cache folder for the next command. Each
 * part of a graph is one file of columns. A stash is only ever a short cut: one that cannot be
 * written, or that fails any check, is passed over in silence. */
#ifndef GD_GRAPH_STASH_H
#define GD_GRAPH_STASH_H

#include "graph/graph.h"

#define GD_ANY_LENGTH UINT64_MAX

/* A file that is being read. */
struct gd_stash {
    struct ghcdebug_graph *graph;
    int fd; /* -1 if there is none, or once it has failed a check. */
    uint64_t offset, size;
    uint64_t infos; /* How many info records its writer had met. */
    /* Of the column taken last. */
    uint32_t largest, largest_half;
    bool rises;
};

struct gd_stash gd_stash_open(struct ghcdebug_graph *graph, const char *part);
void gd_stash_close(struct gd_stash *stash);
#define GD_STASH __attribute__((cleanup(gd_stash_close))) struct gd_stash

/* Takes the next column, which stays in the file until it gets the focus. False unless it has this
 * length and its checksum is right. Clear `*out` either way. */
bool gd_stash_take(struct gd_stash *stash, uint64_t length, struct gd_column **out);
/* Likewise, and false too unless all its words are less than `bound`. */
bool gd_stash_take_below(struct gd_stash *stash, uint64_t length, uint32_t bound,
                         struct gd_column **out);
/* Likewise, for a small number for each node. */
bool gd_stash_take_small(struct gd_stash *stash, uint32_t bound, struct gd_column **out);
/* Likewise for `parent` or `owner`, in which every climb must end. */
bool gd_stash_take_forest(struct gd_stash *stash, struct gd_column **out);

/* Seals the columns, and saves them if the graph is one that is worth it. */
void gd_stash_save(struct ghcdebug_graph *graph, const char *part, struct gd_column *const *columns,
                   size_t count);

/* stash_folder.c: the path of a part to g_free, or NULL if this heap can have none. */
char *gd_stash_path(const struct ghcdebug_graph *graph, const char *part);
/* Deletes the files used longest ago until one of this size fits beside `path`, if it can. */
bool gd_stash_make_room(const char *path, uint64_t size);

#endif
