/* The data of the one-page report, which web/report.js describes. */
#include "report/export/export.h"
#include "report/export/page.h"

#include <ghcdebug/leaks.h>
#include <ghcdebug/memory.h>
#include <inttypes.h>

/* Every element and member is written with a comma after it, which this takes off the last. */
static void close_with(GString *out, char bracket)
{
    if (out->str[out->len - 1] == ',')
        g_string_truncate(out, out->len - 1);
    g_string_append_printf(out, "%c,", bracket);
}

static void append_number(GString *out, const char *name, int64_t number)
{
    g_string_append_printf(out, "\"%s\":%" PRId64 ",", name, number);
}

static void append_path(GString *out, const struct ghcdebug_path *path)
{
    gd_append_text_member(out, "root", path ? path->root : NULL);
    g_string_append(out, "\"steps\":[");
    for (uint64_t i = 0; path && i < path->step_count; i++) {
        g_string_append_c(out, '{');
        gd_append_text_member(out, "name", path->steps[i]->name);
        append_number(out, "count", (int64_t)path->steps[i]->count);
        append_number(out, "cycle", (int64_t)path->steps[i]->cycle);
        append_number(out, "others", (int64_t)path->steps[i]->others);
        close_with(out, '}');
    }
    close_with(out, ']');
}

static struct ghcdebug_error *append_findings(GString *out, struct ghcdebug_graph *graph)
{
    struct ghcdebug_leaks *leaks;
    GD_TRY(ghcdebug_graph_leaks(graph, NULL, &leaks));
    gd_append_text_member(out, "skipped", ghcdebug_leaks_summary(leaks)->skipped);
    g_string_append(out, "\"findings\":[");
    const struct ghcdebug_finding *finding;
    for (size_t i = 0; (finding = ghcdebug_leaks_finding(leaks, i)); i++) {
        g_string_append_c(out, '{');
        gd_append_text_member(out, "kind", finding->kind);
        gd_append_text_member(out, "summary", finding->summary);
        gd_append_text_member(out, "remedy", finding->remedy);
        append_number(out, "size", (int64_t)finding->size);
        append_path(out, finding->path);
        close_with(out, '}');
    }
    close_with(out, ']');
    ghcdebug_leaks_free(leaks);
    return NULL;
}

static struct ghcdebug_error *append_census(GString *out, struct ghcdebug_heap *heap)
{
    struct ghcdebug_census *census;
    GD_TRY(ghcdebug_heap_census(heap, NULL, &census));
    append_number(out, "size", ghcdebug_census_summary(census)->total.size);
    append_number(out, "count", ghcdebug_census_summary(census)->total.count);
    g_string_append(out, "\"census\":[");
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++) {
        g_string_append_c(out, '{');
        gd_append_text_member(out, "key", entry->key);
        append_number(out, "count", entry->stats.count);
        append_number(out, "size", entry->stats.size);
        append_number(out, "max", entry->stats.max);
        close_with(out, '}');
    }
    close_with(out, ']');
    ghcdebug_census_free(census);
    return NULL;
}

static struct ghcdebug_error *append_memory(GString *out, struct ghcdebug_heap *heap)
{
    struct ghcdebug_memory *memory;
    GD_TRY(ghcdebug_heap_memory(heap, NULL, &memory));
    const struct ghcdebug_memory_summary *summary = ghcdebug_memory_summary(memory);
    g_string_append_printf(out, "\"memory\":{\"total\":%" PRIu64 ",\"isRss\":%s,\"parts\":[",
                           summary->total, summary->total_is_rss ? "true" : "false");
    const struct ghcdebug_memory_part *part;
    for (size_t i = 0; (part = ghcdebug_memory_part(memory, i)); i++) {
        g_string_append_c(out, '{');
        gd_append_text_member(out, "name", part->name);
        gd_append_text_member(out, "meaning", part->meaning);
        if (part->known)
            append_number(out, "size", part->size);
        close_with(out, '}');
    }
    close_with(out, ']');
    close_with(out, '}');
    ghcdebug_memory_free(memory);
    return NULL;
}

static void append_stacks(GString *out, const struct ghcdebug_stacks *stacks)
{
    g_string_append(out, "\"frames\":[");
    for (guint i = 0; i < stacks->frames->len; i++) {
        const struct gd_stack_frame *frame = stacks->frames->pdata[i];
        g_string_append_c(out, '{');
        gd_append_text_member(out, "name", frame->text.name);
        gd_append_text_member(out, "location", frame->text.location);
        close_with(out, '}');
    }
    close_with(out, ']');
    g_string_append(out, "\"nodes\":[");
    for (guint i = 0; i < stacks->nodes->len; i++) {
        const struct gd_stack_node *node = stacks->nodes->pdata[i];
        g_string_append_printf(out, "[%" PRId64 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 "],",
                               node->parent ? (int64_t)node->parent->index : -1, node->frame->index,
                               node->weight, node->count);
    }
    close_with(out, ']');
}

struct ghcdebug_error *gd_write_report(const struct gd_export *export, const char *path)
{
    g_autoptr(GString) json = g_string_new("{");
    gd_append_facts(json, ghcdebug_heap_facts(export->heap));
    gd_append_text_member(json, "problem", export->problem);
    gd_append_text_member(json, "by",
                          export->by == GHCDEBUG_EXPORT_BY_DOMINATOR ? "dominator" : "cost-centre");
    GD_TRY(append_findings(json, export->graph));
    GD_TRY(append_census(json, export->heap));
    GD_TRY(append_memory(json, export->heap));
    append_stacks(json, export->stacks);
    json->str[json->len - 1] = '}';
    return gd_write_page(&gd_report_page, json, path, export->mode);
}
