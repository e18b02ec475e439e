/* What to call a value and a field, in routes and in the dominator tree alike. */
#ifndef GD_GRAPH_TITLES_H
#define GD_GRAPH_TITLES_H

#include "graph/links.h"

#include <ghcdebug/routes.h>

/* Sets `kind`, `name`, `address`, `count` and, for one value, `elements`, counted up to `most`. */
struct ghcdebug_error *gd_name_values(struct ghcdebug_graph *graph, uint32_t node,
                                      const struct gd_link *link, uint64_t count, uint64_t most,
                                      GStringChunk *strings, struct ghcdebug_route_step *out);
/* " of 4,025", " of 12 bytes", or nothing. */
void gd_append_length(GString *text, const struct ghcdebug_route_step *step);

/* As ghcdebug_route_step spells it. */
const char *gd_via_name(enum gd_via via);
/* The word that text shows for it, or NULL if it goes without saying. */
const char *gd_via_word(enum gd_via via);
/* For a link by a field: "envSessions" or "field 2". */
const char *gd_field_name(struct ghcdebug_graph *graph, const struct gd_link *link,
                          GStringChunk *strings);
/* False if that is only a number. */
bool gd_field_has_name(struct ghcdebug_graph *graph, const struct gd_link *link);
/* With the record: "Env.envSessions", "Main.Pair (field 2)", or "Just" for an only field. */
void gd_append_record_field(GString *text, struct ghcdebug_graph *graph,
                            const struct gd_link *link);

/* The frame of a stack that points to `next`, if one does. Free it with g_free. */
struct ghcdebug_error *gd_frame_name(struct ghcdebug_graph *graph, uint32_t stack, uint32_t next,
                                     char **out);
/* What keeps a root alive, such as "stable pointer". NULL for a thread or a CAF. */
struct ghcdebug_error *gd_root_name(struct ghcdebug_graph *graph, uint32_t node,
                                    GStringChunk *strings, const char **out);

#endif
