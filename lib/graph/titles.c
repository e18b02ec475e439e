#include "graph/titles.h"

#include "graph/length.h"
#include "haskell/slice.h"
#include "haskell/unpacked.h"
#include "heap/names/spelling.h"
#include "heap/names/thread_text.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/text.h>
#include <inttypes.h>

static const char *kind_of(const struct gd_class *class, const struct gd_type *type)
{
    static const char *const kinds[] = {
        [GD_KIND_CONTAINER] = "container", [GD_KIND_CELL] = "cell",
        [GD_KIND_CHANNEL] = "channel",     [GD_KIND_STRING] = "string",
        [GD_KIND_NUMBER] = "number",       [GD_KIND_WRAPPER] = "wrapper",
    };
    if (type)
        return kinds[type->kind];
    if (class->caf)
        return "caf";
    if (gd_class_family(class) == GHCDEBUG_FAMILY_CONSTRUCTOR)
        return "record";
    if (gd_class_is_code(class))
        return gd_class_is_thunk(class) ? "thunk" : "function";
    if (gd_class_is(class, GHCDEBUG_TSO))
        return "thread";
    if (gd_class_is(class, GHCDEBUG_STACK))
        return "stack";
    return gd_class_is(class, GHCDEBUG_ARR_WORDS) ? "bytes" : "runtime";
}

static bool has_length(const struct gd_type *type)
{
    return type && (type->kind == GD_KIND_CONTAINER || type->kind == GD_KIND_CHANNEL ||
                    type->kind == GD_KIND_STRING);
}

/* An array in a record may be all that is left of a Vector that was unpacked there. */
static struct ghcdebug_error *read_value(struct ghcdebug_graph *graph, uint32_t node,
                                         const struct gd_link *link, const struct gd_type **type,
                                         struct gd_term *out)
{
    if (link->via == GD_VIA_FIELD && gd_link_of(graph, node)->step == link->step) {
        struct gd_term record;
        GD_TRY(gd_term_read(graph->reader, gd_index_address(graph->index, gd_owner(graph, node)),
                            &record));
        GD_TRY(gd_term_member(&record, link->pointer, out));
        if (gd_term_is(out, GD_KIND_CONTAINER) || gd_term_is(out, GD_KIND_STRING)) {
            *type = gd_term_type(out);
            return NULL;
        }
    }
    return gd_term_read(graph->reader, gd_index_address(graph->index, node), out);
}

static struct ghcdebug_error *measure(struct ghcdebug_graph *graph, uint32_t node,
                                      const struct gd_link *link, uint64_t most,
                                      struct ghcdebug_route_step *step)
{
    const struct gd_type *type = link->inside.type;
    struct gd_term term, rest;
    struct gd_length length;
    bool is_string = false;
    uint32_t character;
    GD_TRY(read_value(graph, node, link, &type, &term));
    if (gd_term_type(&term) != type || !has_length(type))
        return NULL;
    step->kind = kind_of(gd_class_of(graph, node), type);
    if (type == &gd_type_list && gd_term_has_words(&term))
        GD_TRY(gd_term_char_cell(&term, &is_string, &character, &rest));
    step->name = is_string ? "String" : type->name;
    if (step->count > 1 || (type->kind == GD_KIND_STRING && !gd_term_has_words(&term)))
        return NULL;
    GD_TRY(gd_graph_length(graph, node, &term, most, &length));
    if (length.count || length.is_exact) {
        step->elements = (int64_t)length.count;
        step->at_least = !length.is_exact;
    }
    return NULL;
}

/* Without its state, which is chance. */
static struct ghcdebug_error *name_thread(struct ghcdebug_graph *graph, GStringChunk *strings,
                                          struct ghcdebug_route_step *step)
{
    struct gd_thread thread;
    g_autofree char *label = NULL;
    GD_TRY(gd_decode_thread(gd_reader_access(graph->reader), step->address, &thread));
    GD_TRY(gd_thread_label(graph->reader, &thread, &label));
    g_autofree char *name =
        g_strdup_printf("%sthread %" PRIu64 "%s%s%s", thread.finished ? "finished " : "", thread.id,
                        label ? " (" : "", label ? label : "", label ? ")" : "");
    step->name = g_string_chunk_insert_const(strings, name);
    return NULL;
}

struct ghcdebug_error *gd_name_values(struct ghcdebug_graph *graph, uint32_t node,
                                      const struct gd_link *link, uint64_t count, uint64_t most,
                                      GStringChunk *strings, struct ghcdebug_route_step *out)
{
    const struct gd_class *class = gd_class_of(graph, node);
    const struct gd_type *type = link->inside.type;
    out->kind = kind_of(class, type);
    out->name = type ? type->name
                     : g_string_chunk_insert_const(strings, gd_label(graph, class->label)->name);
    out->address = gd_index_address(graph->index, node);
    out->count = count;
    out->elements = -1;
    if (type)
        return gd_unless_local(measure(graph, node, link, most, out));
    if (count == 1 && gd_class_is(class, GHCDEBUG_TSO))
        return gd_unless_local(name_thread(graph, strings, out));
    if (count == 1 && gd_class_is_code(class))
        return gd_unless_local(gd_graph_name(graph, node, false, strings, &out->name));
    return NULL;
}

void gd_append_length(GString *text, const struct ghcdebug_route_step *step)
{
    if (step->elements < 0)
        return;
    const char *unit = step->elements == 1 ? " byte" : " bytes";
    g_string_append_printf(text, " of %s%s%s", step->at_least ? "at least " : "",
                           ghcdebug_format_count(step->elements).text,
                           strcmp(step->kind, "string") == 0 ? unit : "");
}

static const struct {
    const char *name, *word;
} vias[] = {
    [GD_VIA_FIELD] = {"field"},
    [GD_VIA_KEY] = {"key", "key"},
    [GD_VIA_VALUE] = {"value", "value"},
    [GD_VIA_ELEMENT] = {"element", "element"},
    [GD_VIA_CONTENTS] = {"contents"},
    [GD_VIA_BUFFER] = {"buffer"},
    [GD_VIA_REST] = {"rest", "rest"},
    [GD_VIA_CAPTURE] = {"capture"},
    [GD_VIA_STACK] = {"stack"},
    [GD_VIA_CODE] = {"code", "its code"},
    [GD_VIA_WEAK] = {"weak", "by a weak pointer"},
    [GD_VIA_FINALIZER] = {"finalizer", "finalizer"},
    [GD_VIA_RUNTIME] = {"runtime"},
};

const char *gd_via_name(enum gd_via via)
{
    return vias[via].name;
}

const char *gd_via_word(enum gd_via via)
{
    return vias[via].word;
}

const char *gd_field_name(struct ghcdebug_graph *graph, const struct gd_link *link,
                          GStringChunk *strings)
{
    g_autoptr(GString) name = g_string_new(NULL);
    gd_append_field_name(name, graph->heap, gd_label(graph, link->from)->info, link->pointer);
    return g_string_chunk_insert_const(strings, name->str);
}

bool gd_field_has_name(struct ghcdebug_graph *graph, const struct gd_link *link)
{
    g_autoptr(GString) name = g_string_new(NULL);
    return gd_append_field_name(name, graph->heap, gd_label(graph, link->from)->info,
                                link->pointer);
}

void gd_append_record_field(GString *text, struct ghcdebug_graph *graph, const struct gd_link *link)
{
    const struct gd_label *record = gd_label(graph, link->from);
    g_autoptr(GString) field = g_string_new(NULL);
    if (gd_append_field_name(field, graph->heap, record->info, link->pointer))
        g_string_append_printf(text, "%s.%s", gd_constructor_of(record->info->key).name,
                               field->str);
    else if (record->info->pointers > 1)
        g_string_append_printf(text, "%s (%s)", record->name, field->str);
    else
        g_string_append(text, record->name);
}

struct frame_search {
    struct ghcdebug_graph *graph;
    uint32_t next;
    bool matched;
    const struct ghcdebug_info *info;
    struct ghcdebug_error *err;
};

static bool match_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct frame_search *search = context;
    uint32_t target = gd_index_node(search->graph->index, edge->target);
    search->matched =
        target == search->next || gd_graph_value(search->graph, target) == search->next;
    return !search->matched;
}

static bool match_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct frame_search *search = context;
    search->info = frame->info;
    search->err = ghcdebug_frame_edges(search->graph->reader, frame, match_edge, search);
    return !search->err && !search->matched;
}

struct ghcdebug_error *gd_frame_name(struct ghcdebug_graph *graph, uint32_t stack, uint32_t next,
                                     char **out)
{
    struct frame_search search = {.graph = graph, .next = next};
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_closure(graph->reader, gd_index_address(graph->index, stack), &closure));
    GD_TRY(ghcdebug_closure_frames(graph->reader, &closure, match_frame, &search));
    return search.matched ? ghcdebug_describe_info(graph->heap, search.info, out) : search.err;
}

/* Of several roots at one address, finds the first kind. */
static bool match_root(void *context, const struct ghcdebug_root *root)
{
    struct ghcdebug_root *best = context;
    if (gd_untag(root->address) == best->address && root->kind < best->kind)
        best->kind = root->kind;
    return true;
}

struct ghcdebug_error *gd_root_name(struct ghcdebug_graph *graph, uint32_t node,
                                    GStringChunk *strings, const char **out)
{
    const struct gd_class *class = gd_class_of(graph, node);
    if (class->caf || (class->info && class->info->type == GHCDEBUG_TSO))
        return NULL;
    if (!(gd_flags(graph, node) & GD_FLAG_ROOT)) {
        *out = "finalizer that is due";
        return NULL;
    }
    struct ghcdebug_root root = {gd_index_address(graph->index, node), GHCDEBUG_ROOT_OTHER};
    char *name;
    GD_TRY(gd_unless_local(ghcdebug_heap_roots(graph->heap, match_root, &root)));
    GD_TRY(ghcdebug_describe_root(graph->reader, &root, &name));
    *out = g_string_chunk_insert_const(strings, name);
    free(name);
    return NULL;
}
