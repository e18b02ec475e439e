/* Short slices of long buffers: a Text, ByteString or Vector keeps its whole array. */
#include "leaks/mechanism.h"

#include "haskell/slice.h"
#include "haskell/unpacked.h"

#define LEAST_BUFFER 128
#define LEAST_BYTES_TO_ASK (32 * (int64_t)GD_KIB)
#define KEPT_PER_USED 4
#define ALL UINT32_MAX

static bool is_foreign_ptr(const struct gd_class *class)
{
    return class->is_positional && gd_type_of(class->info) == &gd_type_foreign_ptr;
}

static bool is_buffer(const struct gd_class *class)
{
    return class->weight >= LEAST_BUFFER && (gd_class_is(class, GHCDEBUG_ARR_WORDS) ||
                                             gd_class_family(class) == GHCDEBUG_FAMILY_ARRAY);
}

/* What a slice points to is the buffer, or a ForeignPtr's contents in front of it. */
static uint32_t buffer_behind(struct ghcdebug_graph *graph, uint32_t node)
{
    if (is_foreign_ptr(gd_class_of(graph, node))) {
        struct gd_edges_of edges = gd_edges_of(graph, node);
        uint32_t pointer;
        if (!gd_next_edge(&edges, &node, &pointer))
            return GD_NO_NODE;
    }
    return is_buffer(gd_class_of(graph, node)) ? node : GD_NO_NODE;
}

/* The slice that a pointer belongs to, which may be unpacked into a record. One that is longer than
 * `most` is left empty, which saves a look at its buffer, far away in the heap. */
static struct ghcdebug_error *read_slice(struct ghcdebug_graph *graph, uint32_t node,
                                         uint32_t pointer, uint64_t most, struct gd_term *term,
                                         struct gd_slice *out)
{
    uint64_t length = 0;
    *out = (struct gd_slice){0};
    GD_TRY(gd_term_read(graph->reader, gd_index_address(graph->index, node), term));
    if (!term->form)
        GD_TRY(gd_term_member(term, pointer, term));
    GD_TRY(gd_term_word_for(term, 'l', &length));
    return term->form && length <= most ? gd_term_slice(term, out) : NULL;
}

/* Asking for a record's fields may run a compiler, so that is only for a buffer of some weight. */
static bool may_be_slice(struct gd_inquiry *inquiry, uint32_t node, uint32_t buffer)
{
    const struct gd_class *class = gd_class_of(inquiry->graph, node);
    if (gd_class_family(class) != GHCDEBUG_FAMILY_CONSTRUCTOR)
        return false;
    const struct gd_form *form = gd_form_of(class->info);
    if (form)
        return form->encoding;
    return class->info->non_pointers &&
           gd_site_of(&inquiry->sites, buffer)->now.size >= LEAST_BYTES_TO_ASK;
}

/* Adds up what all slices of each buffer use, plus one. Anything else that points to it uses all.
 */
static struct ghcdebug_error *add_uses(struct gd_inquiry *inquiry, struct gd_column *used,
                                       uint32_t node)
{
    struct ghcdebug_graph *graph = inquiry->graph;
    const struct gd_class *class = gd_class_of(graph, node);
    if (!class->weight || gd_class_is(class, GHCDEBUG_WEAK) ||
        gd_type_of(class->info) == &gd_type_foreign_ptr)
        return NULL;
    struct gd_edges_of edges = gd_edges_of(graph, node);
    for (uint32_t target, pointer; gd_next_edge(&edges, &target, &pointer);) {
        uint32_t buffer = buffer_behind(graph, target);
        if (!buffer || gd_get(used, buffer) == ALL)
            continue;
        struct gd_term term;
        struct gd_slice slice = {0};
        if (may_be_slice(inquiry, node, buffer))
            GD_TRY(gd_unless_local(read_slice(graph, node, pointer,
                                              gd_class_of(graph, buffer)->weight / KEPT_PER_USED,
                                              &term, &slice)));
        uint64_t sum = slice.encoding ? MAX(gd_get(used, buffer), 1) + slice.used.size : ALL;
        gd_set(used, buffer, (uint32_t)MIN(sum, ALL));
    }
    return NULL;
}

/* The dead cells of a boxed array keep their values too. */
static struct ghcdebug_error *measure(struct gd_inquiry *inquiry)
{
    struct ghcdebug_graph *graph = inquiry->graph;
    if (ghcdebug_heap_facts(graph->heap)->lacks & GHCDEBUG_LACKS_PAYLOADS)
        return NULL;
    GD_SCRATCH *used = gd_column_new(graph->store, graph->end);
    GD_FOCUS(gd_index_column(graph->index), graph->class_of, used, graph->first_edge, graph->edges);
    g_autofree bool *may_lead = g_new0(bool, graph->classes.all->len);
    for (uint32_t number = 0; number < graph->classes.all->len; number++)
        may_lead[number] =
            is_buffer(gd_class(graph, number)) || is_foreign_ptr(gd_class(graph, number));
    for (uint32_t node = 1, edge = 0; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "measuring slices", node, graph->end));
        bool leads = false;
        for (uint32_t end = gd_get(graph->first_edge, node + 1); edge < end; edge++)
            leads |= may_lead[gd_get_small(graph->class_of, gd_get(graph->edges, edge))];
        if (leads)
            GD_TRY(add_uses(inquiry, used, node));
    }
    for (uint32_t node = 0; ++node < graph->end;) {
        uint64_t bytes = gd_get(used, node), size = bytes ? gd_class_of(graph, node)->weight : 0;
        if (!bytes || KEPT_PER_USED * bytes > size)
            continue;
        struct gd_site *site = gd_site_of(&inquiry->sites, node);
        int64_t kept = gd_owned_size(&inquiry->sites, node);
        site->buffer = site->buffer ? site->buffer : node;
        site->now.slices++;
        site->now.sliced += (int64_t)bytes - 1;
        site->now.slack += kept - (int64_t)((double)kept * (double)(bytes - 1) / (double)size);
    }
    return NULL;
}

static bool detect(struct gd_inquiry *inquiry, struct gd_suspect *suspect)
{
    const struct gd_site *site = suspect->site;
    struct gd_amount left = gd_unclaimed(inquiry, site);
    suspect->amount = (struct gd_amount){MIN(site->now.slack, left.size), site->change.slack};
    suspect->evidence = site->now.slices >= 16 ? GD_NEAR_CERTAIN : GD_POSSIBLE;
    return site->now.slack;
}

/* The slice that owns a buffer: a value of its own, or one that is unpacked into a record. */
static const struct gd_type *type_of_owner(struct gd_draft *draft, uint32_t buffer)
{
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    uint32_t part = buffer, owner = gd_owner(graph, buffer);
    if (owner && buffer_behind(graph, owner)) {
        part = owner;
        owner = gd_owner(graph, part);
    }
    struct gd_term term;
    struct gd_slice slice = {0};
    if (owner)
        gd_draft_try(draft, read_slice(graph, owner, gd_link_of(graph, part)->pointer, UINT64_MAX,
                                       &term, &slice));
    draft->node = slice.encoding && gd_link_of(graph, owner)->inside.type ? owner : part;
    return slice.encoding ? gd_term_type(&term) : NULL;
}

static void explain(struct gd_draft *draft)
{
    const struct gd_site *site = draft->suspect->site;
    const struct gd_type *type = type_of_owner(draft, site->buffer);
    const struct gd_class *buffer = gd_class_of(draft->inquiry->graph, site->buffer);
    bool is_boxed = gd_class_family(buffer) == GHCDEBUG_FAMILY_ARRAY,
         is_one = site->now.slices == 1;
    int64_t used = site->now.sliced / site->now.slices, slack = site->now.slack / site->now.slices;
    GD_SAY(draft, "%s %s%s of %s", is_one ? "One" : GD_COUNT(site->now.slices),
           type ? type->name : "slice", is_one ? "" : "s", is_one ? "" : "about ");
    GD_SAY(draft, is_boxed ? "%s elements" : "%s",
           is_boxed ? GD_COUNT(used / GD_WORD) : GD_SIZE(used));
    GD_SAY(draft, ", %s, %s", gd_where(draft, site), is_one ? "keeps" : "each keep");
    if (is_boxed)
        GD_SAY(draft, " a whole array alive, with %s in cells that are out of reach.",
               GD_SIZE(slack));
    else
        GD_SAY(draft, " a buffer of %s alive.", GD_SIZE(used + slack));
    GD_ADVISE(draft, "Copy the slice when you store it%s.",
              type && type->copy ? gd_words(draft, ": %s", type->copy) : "");
    if (buffer->is_mutable)
        GD_ADVISE(draft,
                  " If the array is to be used again, overwrite each cell that you give up.");
    draft->payload = site;
}

const struct gd_mechanism gd_slices = {"slice", 256 * GD_KIB, .measure = measure, .detect = detect,
                                       .explain = explain};
