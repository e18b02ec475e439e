/* The data of the one-page report, which report/page/report.js describes. */
#include "base/json.h"
#include "graph/graph.h"
#include "haskell/types.h"
#include "report/export/export.h"
#include "report/export/page.h"

#include <ghcdebug/memory.h>

static struct ghcdebug_error *put_leaks(GString *json, const struct gd_export *export)
{
    struct ghcdebug_leaks_opts opts = {.size = sizeof opts,
                                       .earlier = export->baseline ? export->baseline->leaks : NULL,
                                       .flags = GHCDEBUG_LEAKS_SERIES};
    struct ghcdebug_leaks *leaks;
    GD_TRY(ghcdebug_graph_leaks(export->graph, &opts, &leaks));
    g_autofree char *result = ghcdebug_leaks_json(leaks);
    gd_json_raw(json, "leaks", result);
    ghcdebug_leaks_free(leaks);
    return NULL;
}

/* What routes and frames call the closures of each key, so that a search for that finds the key. */
static void put_aliases(GString *json, const struct ghcdebug_graph *graph)
{
    GD_JSON_ARRAY (json, "aliases")
        for (guint i = 0; i < graph->classes.labels->len; i++) {
            const struct gd_label *label = gd_label(graph, i);
            if (!label->info || label->tells_place)
                continue;
            const struct gd_type *type = gd_type_of(label->info);
            GD_JSON_ARRAY (json, NULL) {
                GD_JSON(json, NULL, label->info->key);
                GD_JSON(json, NULL, label->name);
                if (type)
                    GD_JSON(json, NULL, type == &gd_type_list ? "list String" : type->name);
            }
        }
}

static struct ghcdebug_error *put_census(GString *json, const struct gd_export *export)
{
    struct ghcdebug_census *census;
    GD_TRY(ghcdebug_heap_census(export->heap, NULL, &census));
    GD_JSON_FIELDS(json, &ghcdebug_census_summary(census)->total, size, count);
    const struct ghcdebug_entry *entry;
    GD_JSON_ARRAY (json, "census")
        for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                GD_JSON_FIELDS(json, entry, key);
                GD_JSON_FIELDS(json, &entry->stats, count, size, max);
            }
    struct ghcdebug_error *err = export->baseline ? gd_put_growth(json, export, census) : NULL;
    ghcdebug_census_free(census);
    return err;
}

static struct ghcdebug_error *put_memory(GString *json, struct ghcdebug_heap *heap)
{
    struct ghcdebug_memory *memory;
    GD_TRY(ghcdebug_heap_memory(heap, NULL, &memory));
    const struct ghcdebug_memory_portion *part;
    GD_JSON_OBJECT (json, "memory") {
        GD_JSON_FIELDS(json, ghcdebug_memory_summary(memory), total, total_is_rss);
        GD_JSON_ARRAY (json, "parts")
            for (size_t i = 0; (part = ghcdebug_memory_part(memory, i)); i++)
                GD_JSON_OBJECT (json, NULL) {
                    GD_JSON_FIELDS(json, part, name, meaning);
                    if (part->known)
                        GD_JSON_FIELDS(json, part, size);
                }
    }
    ghcdebug_memory_free(memory);
    return NULL;
}

static void put_stacks(GString *json, const struct gd_export *export)
{
    const struct ghcdebug_stacks *stacks = export->stacks;
    GD_JSON_ARRAY (json, "frames")
        for (guint i = 0; i < stacks->frames->len; i++) {
            const struct gd_stack_frame *frame = stacks->frames->pdata[i];
            GD_JSON_OBJECT (json, NULL)
                GD_JSON_FIELDS(json, &frame->text, name, location);
        }
    GD_JSON_ARRAY (json, "nodes")
        for (guint i = 0; i < stacks->nodes->len; i++) {
            const struct gd_stack_node *node = stacks->nodes->pdata[i];
            const struct ghcdebug_dominator *entry = g_hash_table_lookup(export->entries, node);
            GD_JSON_ARRAY (json, NULL) {
                GD_JSON(json, NULL, node->parent ? (int64_t)node->parent->index : -1);
                GD_JSON(json, NULL, node->frame->index);
                GD_JSON(json, NULL, node->weight);
                GD_JSON(json, NULL, node->count);
                GD_JSON(json, NULL, entry ? entry->text : NULL);
                GD_JSON(json, NULL, entry ? entry->key : NULL);
            }
        }
}

struct ghcdebug_error *gd_write_report(const struct gd_export *export, const char *path)
{
    g_autoptr(GString) json = g_string_new(NULL);
    GD_JSON_OBJECT (json, NULL) {
        gd_append_facts(json, ghcdebug_heap_facts(export->heap));
        GD_JSON_FIELDS(json, export, problem);
        GD_JSON(json, "by",
                export->by == GHCDEBUG_EXPORT_BY_DOMINATOR ? "dominator" : "cost-centre");
        GD_TRY(put_leaks(json, export));
        GD_TRY(put_census(json, export));
        put_aliases(json, export->graph);
        GD_TRY(put_memory(json, export->heap));
        put_stacks(json, export);
    }
    return gd_write_page(&gd_report_page, json, path, export->mode);
}
