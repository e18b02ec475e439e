#include "graph/links.h"

#define IDENTITY_BYTES offsetof(struct gd_link, step)

static guint hash_link(gconstpointer data)
{
    const struct gd_link *link = data;
    uint64_t hash = gd_hash_mix((uintptr_t)link->inside.type, (uintptr_t)link->inside.pointers);
    hash = gd_hash_mix(hash, (uint64_t)link->label << 32 | link->from);
    return (guint)gd_hash_mix(hash, (uint64_t)link->pointer << 32 | link->via);
}

static gboolean links_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, IDENTITY_BYTES) == 0;
}

struct gd_links *gd_links_new(void)
{
    struct gd_links *links = g_new0(struct gd_links, 1);
    links->all = g_ptr_array_new_with_free_func(g_free);
    links->known = g_hash_table_new(hash_link, links_equal);
    links->questions = g_array_new(false, false, sizeof(struct gd_link_question));
    g_ptr_array_add(links->all, g_new0(struct gd_link, 1));
    return links;
}

void gd_links_free(struct gd_links *links)
{
    g_ptr_array_unref(links->all);
    g_hash_table_unref(links->known);
    g_array_unref(links->questions);
    g_free(links);
}

uint32_t gd_links_end(const struct ghcdebug_graph *graph)
{
    return graph->links->all->len;
}

uint64_t gd_link_value_hash(const struct ghcdebug_graph *graph, const struct gd_link *link)
{
    return link->inside.type ? gd_hash_text(link->inside.type->name)
                             : gd_label(graph, link->label)->hash;
}

static uint32_t intern(struct ghcdebug_graph *graph, struct gd_link link)
{
    struct gd_links *links = graph->links;
    const struct gd_link *known = g_hash_table_lookup(links->known, &link);
    if (known)
        return known->number;
    struct gd_link step = link;
    step.inside.pointers = NULL;
    link.step = link.inside.pointers ? intern(graph, step) : links->all->len;
    link.number = links->all->len;
    link.hash =
        gd_hash_mix(gd_link_value_hash(graph, &link), (uint64_t)link.pointer << 32 | link.via);
    struct gd_link *copy = g_memdup2(&link, sizeof link);
    g_ptr_array_add(links->all, copy);
    g_hash_table_add(links->known, copy);
    return link.number;
}

static struct gd_link begin_value(const struct gd_class *class, enum gd_via via)
{
    struct gd_inside inside = gd_inside_of(class->weight ? gd_form_of(class->info) : NULL);
    return (struct gd_link){.inside = inside, .label = inside.type ? 0 : class->label, .via = via};
}

static struct gd_link follow_library_value(struct gd_inside inside, uint32_t pointer,
                                           const struct gd_class *to)
{
    static const enum gd_via vias[] = {
        [GD_ROLE_KEY] = GD_VIA_KEY,         [GD_ROLE_VALUE] = GD_VIA_VALUE,
        [GD_ROLE_ELEMENT] = GD_VIA_ELEMENT, [GD_ROLE_BUFFER] = GD_VIA_BUFFER,
        [GD_ROLE_REST] = GD_VIA_REST,       [GD_ROLE_FINALIZER] = GD_VIA_FINALIZER,
        [GD_ROLE_OTHER] = GD_VIA_CONTENTS,
    };
    enum gd_role role = gd_inside_step(&inside, pointer, to->info);
    if (role == GD_ROLE_INSIDE)
        return (struct gd_link){.inside = inside, .via = GD_VIA_INSIDE};
    if (gd_class_is(to, GHCDEBUG_PRIM) || gd_class_is(to, GHCDEBUG_MUT_PRIM))
        return begin_value(to, role == GD_ROLE_ELEMENT ? GD_VIA_ELEMENT : GD_VIA_RUNTIME);
    bool has_keys = inside.type->kind == GD_KIND_CONTAINER;
    return begin_value(to, role == GD_ROLE_VALUE && !has_keys ? GD_VIA_CONTENTS : vias[role]);
}

static enum gd_via plain_via(const struct gd_class *from, const struct gd_class *to)
{
    if (from->is_indirection) /* Only a root is not passed over. */
        return GD_VIA_NOTHING;
    if (from->caf)
        return GD_VIA_CONTENTS;
    if (gd_class_family(from) == GHCDEBUG_FAMILY_CONSTRUCTOR)
        return GD_VIA_FIELD;
    if (gd_class_is(to, GHCDEBUG_STACK))
        return gd_class_is(from, GHCDEBUG_STACK) ? GD_VIA_INSIDE : GD_VIA_STACK;
    if (!from->weight || !to->weight)
        return GD_VIA_CODE;
    if (gd_class_is(from, GHCDEBUG_STACK))
        return GD_VIA_STACK;
    if (gd_class_is(from, GHCDEBUG_WEAK))
        return GD_VIA_WEAK;
    return gd_class_is_code(from) ? GD_VIA_CAPTURE : GD_VIA_RUNTIME;
}

static struct gd_link answer(struct ghcdebug_graph *graph, struct gd_link_question question)
{
    const struct gd_class *from = gd_class(graph, question.class);
    const struct gd_class *to = gd_class(graph, question.to_class);
    if (question.link == GD_NO_LINK)
        return begin_value(to, GD_VIA_NOTHING);
    struct gd_inside inside = gd_link(graph, question.link)->inside;
    if (question.pointer >= GD_TIE_POINTER)
        return begin_value(to, question.pointer - GD_TIE_POINTER == GD_TIE_FINALIZER
                                   ? GD_VIA_FINALIZER
                                   : GD_VIA_WEAK);
    if (inside.type)
        return follow_library_value(inside, question.pointer, to);
    struct gd_link link = begin_value(to, plain_via(from, to));
    if (link.via == GD_VIA_FIELD || from->caf) {
        link.from = from->label;
        link.pointer = question.pointer;
    }
    return link;
}

uint32_t gd_link_answer(struct ghcdebug_graph *graph, struct gd_link_question question)
{
    uint32_t end = gd_links_end(graph), number = intern(graph, answer(graph, question));
    if (number >= end)
        g_array_append_val(graph->links->questions, question);
    return number;
}

uint32_t gd_link_start(struct ghcdebug_graph *graph, uint32_t node)
{
    return gd_link_follow(graph, GD_NO_LINK, 0, 0, gd_get_small(graph->class_of, node));
}
