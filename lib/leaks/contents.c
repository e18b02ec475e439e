/* Says what a container is, and what it is full of. */
#include "leaks/suspect.h"

#define MOST_LEVELS 16

struct highlights {
    const struct ghcdebug_dominator *record; /* The program's own type that retains most. */
    const struct ghcdebug_dominator *bulk;   /* What takes most bytes itself. */
};

static void find_highlights(struct ghcdebug_graph *graph, const struct ghcdebug_dominator *entry,
                            int levels, struct highlights *found)
{
    for (uint64_t i = 0; i < entry->child_count && levels; i++) {
        const struct ghcdebug_dominator *child = entry->children[i];
        if (child->heads == 1)
            continue;
        if (gd_class_is_record(gd_entry_class(graph, child)) &&
            (!found->record || child->retained > found->record->retained))
            found->record = child;
        if (!found->bulk || child->size > found->bulk->size)
            found->bulk = child;
        find_highlights(graph, child, levels - 1, found);
    }
}

const struct ghcdebug_dominator *gd_bulk_of(struct ghcdebug_graph *graph,
                                            const struct ghcdebug_dominator *entry)
{
    const struct ghcdebug_dominator *largest = NULL;
    for (uint64_t i = 0; i < entry->child_count; i++) {
        const struct ghcdebug_dominator *child = entry->children[i];
        if (child->heads == 1 || child->retained < entry->retained / 8)
            continue;
        if (gd_class_is_record(gd_entry_class(graph, child)))
            return child;
        largest = largest ? largest : child;
    }
    return largest;
}

static void append_structure(GString *text, struct ghcdebug_graph *graph,
                             const struct ghcdebug_dominator *entry)
{
    const struct gd_class *class = gd_entry_class(graph, entry);
    const char *name = gd_label(graph, class->label)->name;
    const struct gd_type *type = gd_container_type(class);
    if (entry->heads > 1)
        g_string_append_printf(text, "a set of %s %s", GD_COUNT(entry->count), name);
    else if (entry->count == 1)
        g_string_append_printf(text, "one %s", name);
    else if (type)
        g_string_append_printf(text, "a %s of %s nodes", type->name, GD_COUNT(entry->count));
    else
        g_string_append_printf(text, "a structure of %s nodes from %s", GD_COUNT(entry->count),
                               name);
}

void gd_append_contents(GString *text, struct ghcdebug_graph *graph,
                        const struct ghcdebug_dominator *entry)
{
    struct highlights found = {0};
    find_highlights(graph, entry, MOST_LEVELS, &found);
    append_structure(text, graph, entry);
    const struct ghcdebug_dominator *first = found.record ? found.record : found.bulk;
    if (!first)
        return;
    g_string_append_printf(text, " with %s %s", GD_COUNT(first->count), first->name);
    if (found.bulk != first && found.bulk->size > entry->size)
        g_string_append_printf(text, " and %s %s", GD_COUNT(found.bulk->count), found.bulk->name);
}
