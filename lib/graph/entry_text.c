/* Names an entry of the dominator tree. */
#include "graph/fold.h"
#include "graph/titles.h"

#include <ghcdebug/text.h>

#define DEEPEST_INSIDE 64

/* At most an indirection and a box lie between. */
static bool is_below_its_caf(struct ghcdebug_graph *graph, uint32_t place)
{
    for (uint32_t above = place; above > 0 && place - above < 3;) {
        above--;
        if (gd_class_at(graph, above)->caf)
            return place < gd_tree_after(graph->tree, above);
    }
    return false;
}

static struct ghcdebug_error *name_closures(struct ghcdebug_graph *graph, uint32_t node,
                                            GStringChunk *strings, struct gd_entry *out)
{
    struct ghcdebug_dominator *entry = &out->public;
    const struct gd_class *class = gd_class_of(graph, node);
    entry->address = gd_index_address(graph->index, node);
    entry->key = g_string_chunk_insert_const(strings, class->info ? class->info->key : "");
    entry->name =
        g_string_chunk_insert_const(strings, node ? gd_label(graph, class->label)->name : "heap");
    entry->elements = -1;
    if (entry->heads != 1)
        return NULL;
    return gd_graph_name(graph, node, !is_below_its_caf(graph, out->place), strings, &entry->name);
}

/* The first closure of the library value that a node is part of, if that is near. */
static uint32_t value_of(struct ghcdebug_graph *graph, uint32_t node)
{
    uint32_t first = node;
    for (int i = 0; i < DEEPEST_INSIDE && gd_link_of(graph, first)->via == GD_VIA_INSIDE; i++)
        first = gd_owner(graph, first);
    return gd_link_of(graph, first)->via == GD_VIA_INSIDE ? node : first;
}

static bool is_shared(struct ghcdebug_graph *graph, uint32_t node, uint32_t place)
{
    uint32_t owner = gd_owner(graph, node), above = gd_get(graph->tree->place_of, owner);
    return owner && (place < above || place >= gd_tree_after(graph->tree, above));
}

/* The record is named unless it is the entry above. */
static void append_origin(GString *title, struct ghcdebug_graph *graph, const struct gd_link *link,
                          const struct gd_entry *parent, const struct ghcdebug_dominator *entry)
{
    const struct gd_label *from = gd_label(graph, link->from);
    bool is_parent =
        !entry->shared && parent && gd_class_at(graph, parent->place)->label == link->from;
    if (gd_via_word(link->via))
        g_string_append(title, gd_via_word(link->via));
    else if (link->via == GD_VIA_CONTENTS && link->from && !is_parent)
        g_string_append(title, from->name);
    else if (entry->field && !is_parent)
        gd_append_record_field(title, graph, link);
    else if (entry->field && (from->info->pointers > 1 || gd_field_has_name(graph, link)))
        g_string_append(title, entry->field);
    if (title->len)
        g_string_append(title, ": ");
}

static struct ghcdebug_error *name_values(struct gd_naming *naming, uint32_t node,
                                          const struct gd_entry *parent, struct gd_entry *out,
                                          GString *text)
{
    struct ghcdebug_graph *graph = naming->graph;
    struct ghcdebug_dominator *entry = &out->public;
    uint32_t first = value_of(graph, node);
    const struct gd_link *link = gd_link_of(graph, first);
    const struct gd_type *type = link->inside.type;
    struct ghcdebug_route_step value = {0};
    GD_TRY(gd_name_values(graph, gd_type_of(gd_class_of(graph, node)->info) == type ? node : first,
                          link, entry->heads, MAX(naming->patience, entry->count), naming->strings,
                          &value));
    naming->patience -= MIN(naming->patience, (uint64_t)MAX(value.elements, 0));
    entry->type = type ? value.name : NULL;
    entry->elements = value.elements;
    entry->at_least = value.at_least;
    entry->shared = is_shared(graph, node, out->place);
    entry->via = gd_via_name(link->via);
    entry->field = link->via == GD_VIA_FIELD ? gd_field_name(graph, link, naming->strings) : NULL;
    append_origin(text, graph, link, parent, entry);
    g_string_append(text, type || link->from ? value.name : entry->name);
    entry->title = g_string_chunk_insert_const(naming->strings, text->str);
    gd_append_length(text, &value);
    return NULL;
}

struct ghcdebug_error *gd_name_entry(struct gd_naming *naming, const struct gd_entry *parent,
                                     struct gd_entry *out)
{
    struct ghcdebug_dominator *entry = &out->public;
    uint32_t node = gd_get(naming->graph->tree->node, out->place);
    GD_TRY(gd_unless_local(name_closures(naming->graph, node, naming->strings, out)));
    g_autoptr(GString) text = g_string_new(NULL);
    if (naming->raw || !gd_class_of(naming->graph, node)->info)
        g_string_append(text, entry->title = entry->name);
    else
        GD_TRY(name_values(naming, node, parent, out, text));
    uint64_t count = entry->type ? entry->heads : entry->count;
    if (count > 1)
        g_string_append_printf(text, " x %s", ghcdebug_format_count((int64_t)count).text);
    if (entry->heads > 1 && entry->heads < count)
        g_string_append_printf(text, ", in %s structures",
                               ghcdebug_format_count((int64_t)entry->heads).text);
    if (entry->shared)
        g_string_append(text, " (shared)");
    entry->text = g_string_chunk_insert_const(naming->strings, text->str);
    return NULL;
}
