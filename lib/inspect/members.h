#ifndef GD_INSPECT_MEMBERS_H
#define GD_INSPECT_MEMBERS_H

#include "heap/heap.h"

#include <glib.h>

/* What to call edge `index` of a closure: "envCache", "pointer 2", "its code". */
void gd_append_edge_name(GString *out, struct ghcdebug_heap *heap, const struct ghcdebug_info *info,
                         enum ghcdebug_edge_kind kind, uint64_t index);

#endif
