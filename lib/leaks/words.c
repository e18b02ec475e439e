/* Names for sites, fields and code, as their programmer would know them. */
#include "leaks/mechanism.h"

#include "graph/length.h"
#include "haskell/records/records.h"
#include "heap/names/spelling.h"
#include "heap/names/thread_text.h"
#include "heap/reader.h"
#include "leaks/frames.h"

#include <inttypes.h>

#define MOST_APPLICATIONS 4

const char *gd_words(struct gd_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(draft->words, text);
}

bool gd_draft_try(struct gd_draft *draft, struct ghcdebug_error *err)
{
    if (!err)
        return true;
    draft->err = gd_first_error(draft->err, gd_unless_local(err));
    return false;
}

/* The site that a record's field points to, on the way up from `site`. */
static const struct gd_site *field_site(const struct gd_site *site)
{
    while (site && site->parent && site->parent->kind != GD_SITE_RECORD)
        site = site->parent;
    return site && site->parent ? site : NULL;
}

const char *gd_field_above(struct gd_draft *draft, const struct gd_site *site)
{
    site = field_site(site);
    if (!site)
        return NULL;
    const struct ghcdebug_info *record = site->parent->class->info;
    g_autoptr(GString) name = g_string_new(NULL);
    if (gd_append_field_name(name, draft->inquiry->graph->heap, record, site->pointer))
        return gd_words(draft, "%s.%s", gd_constructor_of(record->key).name, name->str);
    return gd_words(draft, "%s of %s", name->str, gd_noun(draft, site->parent));
}

const struct gd_field *gd_declaration_above(struct gd_draft *draft, const struct gd_site *site)
{
    site = field_site(site);
    if (!site)
        return NULL;
    return gd_record_field_at(gd_record_of(draft->inquiry->graph->heap, site->parent->class->info),
                              site->pointer);
}

const char *gd_thread_name(struct gd_draft *draft, uint32_t node)
{
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    struct gd_thread thread = {0};
    g_autofree char *label = NULL;
    if (gd_draft_try(draft, gd_decode_thread(gd_reader_access(graph->reader),
                                             gd_index_address(graph->index, node), &thread)))
        gd_draft_try(draft, gd_thread_label(graph->reader, &thread, &label));
    return label ? gd_words(draft, "thread %" PRIu64 " (%s)", thread.id, label)
                 : gd_words(draft, "thread %" PRIu64, thread.id);
}

static const char *root_words(struct gd_draft *draft, const struct gd_site *root)
{
    switch (root->kind) {
    case GD_SITE_CAF:
        return gd_words(draft, "in %s", gd_noun(draft, root));
    case GD_SITE_THREAD:
        if (root->now.heads > 1)
            return gd_words(draft, "on the stacks of %s threads", GD_COUNT(root->now.heads));
        return gd_words(draft, "on the stack of %s", gd_thread_name(draft, root->example));
    case GD_SITE_STABLE:
        return "behind a stable pointer";
    case GD_SITE_DYING:
        return "in what waits for a finalizer";
    default:
        return "in the runtime";
    }
}

static const char *one(struct gd_draft *draft, const struct gd_site *site)
{
    const char *noun = gd_noun(draft, site);
    bool is_spelt = *noun == 'M' && g_ascii_isupper(noun[1]);
    return gd_words(draft, "%s %s", is_spelt || strchr("AEIOUaeiou", *noun) ? "an" : "a", noun);
}

/* The program's own package is not installed, and so has no hash. */
static bool is_own_record(const struct gd_site *site)
{
    const char *key = site->kind == GD_SITE_RECORD ? site->class->info->key : "";
    return g_str_has_prefix(key, "main:") || strstr(key, "-inplace");
}

/* A field of a library's record tells less than the program's own field that has that record. */
static const char *field_words(struct gd_draft *draft, const struct gd_site *site)
{
    const struct gd_site *outer = site;
    while (outer->parent && !is_own_record(outer->parent))
        outer = outer->parent;
    const char *field = gd_field_above(draft, site);
    if (outer == site || !outer->parent)
        return gd_words(draft, "in %s", field);
    return gd_words(draft, "in %s under %s", field, gd_field_above(draft, outer));
}

/* The nearest collection, and then the nearest field. Where there is no field, a cell and the
 * function that captured it have to do. */
const char *gd_where(struct gd_draft *draft, const struct gd_site *site)
{
    const char *collection = "", *cell = "", *captor = "", *place = "";
    for (; !*place && site->parent; site = site->parent) {
        const struct gd_site *above = site->parent;
        const char *code =
            above->kind == GD_SITE_FUNCTION ? gd_code_of(draft, above->example) : NULL;
        if (above->kind == GD_SITE_RECORD) {
            place = field_words(draft, site);
            cell = *captor ? cell : "";
        } else if (above->kind <= GD_SITE_CAF) {
            place = root_words(draft, above);
        } else if (*captor) {
            continue;
        } else if (code) {
            captor = gd_words(draft, "in a function from %s ", code);
        } else if (gd_site_has_entries(above) && !*collection && !*cell) {
            collection = gd_words(draft, "in %s ",
                                  above->now.heads > 1 ? gd_counted(draft, above->now.heads, above)
                                                       : one(draft, above));
        } else if (gd_site_is(above, GD_KIND_CELL) && !*cell) {
            cell = gd_words(draft, "in %s ", one(draft, above));
        }
    }
    return gd_words(draft, "%s%s%s%s", collection, cell, captor, place);
}

const char *gd_noun(struct gd_draft *draft, const struct gd_site *site)
{
    if (site->type)
        return site->type->name;
    if (gd_site_is_code(site))
        return site->kind == GD_SITE_THUNK ? "thunk" : "function";
    if (site->kind == GD_SITE_BYTES)
        return "byte array";
    return site->class ? gd_label(draft->inquiry->graph, site->class->label)->name : "root";
}

const char *gd_counted(struct gd_draft *draft, int64_t count, const struct gd_site *site)
{
    const char *noun = gd_noun(draft, site);
    bool takes_s =
        site->kind != GD_SITE_RECORD && site->kind != GD_SITE_PLAIN && !g_str_has_suffix(noun, "#");
    return count == 1 ? one(draft, site)
                      : gd_words(draft, "%s %s%s", GD_COUNT(count), noun, takes_s ? "s" : "");
}

int64_t gd_length_of(struct gd_draft *draft, const struct gd_site *site)
{
    struct ghcdebug_graph *graph = draft->inquiry->graph;
    struct gd_term term;
    struct gd_length length = {0};
    if (gd_draft_try(draft, gd_term_read(graph->reader,
                                         gd_index_address(graph->index, site->example), &term)))
        gd_draft_try(draft, gd_graph_length(graph, site->example, &term, UINT64_MAX, &length));
    return (int64_t)length.count;
}

const char *gd_code_of_info(struct gd_draft *draft, const struct ghcdebug_info *info)
{
    struct ghcdebug_name name;
    g_autofree char *storage = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    struct ghcdebug_heap *heap = draft->inquiry->graph->heap;
    if (!gd_draft_try(draft, gd_name_of_info(heap, gd_info_of(info), &name, &storage)) ||
        !name.module || !gd_append_binding(text, &name))
        return NULL;
    gd_append_line(text, name.location);
    return gd_words(draft, "%s", text->str);
}

/* An application or a selector runs the runtime's code, on what its first pointer leads to. */
const char *gd_code_at(struct gd_draft *draft, uint64_t address)
{
    struct ghcdebug_reader *reader = draft->inquiry->graph->reader;
    const char *name = NULL;
    for (int i = 0; address && !name && i < MOST_APPLICATIONS; i++) {
        struct ghcdebug_closure closure;
        if (!gd_draft_try(draft, ghcdebug_read_value(reader, address, &closure)))
            return NULL;
        enum ghcdebug_family family = ghcdebug_type_family(closure.info->type);
        if (family != GHCDEBUG_FAMILY_THUNK && family != GHCDEBUG_FAMILY_FUNCTION)
            return NULL;
        name = gd_code_of_info(draft, closure.info);
        address = 0;
        gd_draft_try(draft, ghcdebug_closure_edges(reader, &closure, gd_take_first_edge, &address));
    }
    return name;
}

const char *gd_code_of(struct gd_draft *draft, uint32_t node)
{
    return gd_code_at(draft, gd_index_address(draft->inquiry->graph->index, node));
}

const char *gd_from(struct gd_draft *draft, uint32_t node)
{
    const char *code = gd_code_of(draft, node);
    return code ? gd_words(draft, " from %s", code) : "";
}

static int64_t bulk(const struct gd_inquiry *inquiry, const struct gd_site *site)
{
    return inquiry->by_growth ? site->change.size : site->now.size;
}

static const struct gd_site *bulk_of(const struct gd_inquiry *inquiry, const struct gd_site *site,
                                     int64_t crowd)
{
    const struct gd_site *best = NULL;
    for (const struct gd_site *child = site->child; child; child = child->sibling)
        if (child->kind != GD_SITE_RUNTIME && !gd_is_bystander(child, crowd) &&
            (!best || bulk(inquiry, child) > bulk(inquiry, best)))
            best = child;
    return best && bulk(inquiry, best) > bulk(inquiry, site) / 8 ? best : NULL;
}

const struct gd_site *gd_payload_of(const struct gd_inquiry *inquiry, const struct gd_site *site,
                                    int64_t crowd)
{
    const struct gd_site *value = NULL, *last = site;
    for (const struct gd_site *part; (part = bulk_of(inquiry, last, crowd)); last = part) {
        if (part->kind == GD_SITE_RECORD)
            return part;
        if (!value && part->type && !gd_site_is(part, GD_KIND_CELL))
            value = part;
    }
    return value ? value : last;
}

void gd_say_payload(struct gd_draft *draft, const char *opening)
{
    const struct gd_site *payload = draft->payload;
    if (payload == draft->told || (payload->what == draft->told->what && !payload->type))
        return;
    GD_SAY(draft, " %s %s%s", opening, gd_counted(draft, payload->now.values, payload),
           gd_site_is_code(payload) ? gd_from(draft, payload->example) : "");
    if (draft->inquiry->by_growth && payload->change.values > 0 &&
        payload->change.values < payload->now.values)
        GD_SAY(draft, ", %s more than before", GD_COUNT(payload->change.values));
    GD_SAY(draft, ".");
}
