/* Paths, and how they and the census grew between two heaps. */
#include "graph/trail.h"
#include "report/json/path.h"

static void put_step(GString *json, const struct ghcdebug_step *step)
{
    GD_JSON_FIELDS(json, step, key, name, count);
    gd_json_address(json, "address", step->address);
    if (step->cycle)
        GD_JSON_FIELDS(json, step, cycle);
    if (step->others)
        GD_JSON_FIELDS(json, step, others);
}

static void put_route_step(GString *json, const struct ghcdebug_route_step *step)
{
    GD_JSON_FIELDS(json, step, kind, name, text, count, via);
    if (step->address)
        gd_json_address(json, "address", step->address);
    if (step->elements >= 0)
        GD_JSON_FIELDS(json, step, elements, at_least);
    if (step->field)
        GD_JSON_FIELDS(json, step, field);
    if (step->code)
        GD_JSON_FIELDS(json, step, code);
    if (step->nested)
        GD_JSON_FIELDS(json, step, nested, others);
}

static void put_route(GString *json, const struct ghcdebug_route *route)
{
    GD_JSON(json, "route", route->text);
    gd_json_address(json, "route_hash", route->hash);
    GD_JSON_ARRAY (json, "route_steps")
        for (uint64_t i = 0; i < route->step_count; i++)
            GD_JSON_OBJECT (json, NULL)
                put_route_step(json, route->steps[i]);
}

void gd_json_path(GString *json, const struct ghcdebug_path *path)
{
    GD_JSON(json, "path", path->text);
    GD_JSON(json, "root", path->root || !path->step_count ? path->root : path->steps[0]->name);
    GD_JSON_ARRAY (json, "steps")
        for (uint64_t i = 0; i < path->step_count; i++)
            GD_JSON_OBJECT (json, NULL)
                put_step(json, path->steps[i]);
    if (path->route)
        put_route(json, path->route);
}

char *ghcdebug_retainers_json(const struct ghcdebug_retainers *retainers)
{
    const struct ghcdebug_path *path;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, retainers, complete);
    GD_JSON_FIELDS(json, &retainers->total, count, size);
    GD_JSON_ARRAY (json, "paths")
        for (size_t i = 0; (path = ghcdebug_retainers_path(retainers, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                GD_JSON_FIELDS(json, path, count, size);
                gd_json_path(json, path);
            }
    return gd_json_end(json);
}

static void put_change(GString *json, int64_t count, int64_t size, int64_t after)
{
    GD_JSON(json, "count", count);
    GD_JSON(json, "size", size);
    GD_JSON(json, "before", after - size);
    GD_JSON(json, "after", after);
}

char *ghcdebug_diff_json(const struct ghcdebug_census *growth, const struct ghcdebug_census *after,
                         const struct ghcdebug_retainers *grown)
{
    const struct ghcdebug_summary *whole = ghcdebug_census_summary(growth);
    const struct ghcdebug_entry *entry;
    const struct ghcdebug_path *path;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, whole, complete);
    put_change(json, whole->total.count, whole->total.size,
               ghcdebug_census_summary(after)->total.size);
    GD_JSON_ARRAY (json, "entries")
        for (size_t i = 0; (entry = ghcdebug_census_entry(growth, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                const struct ghcdebug_entry *now = ghcdebug_census_find(after, entry->key);
                GD_JSON_FIELDS(json, entry, key);
                put_change(json, entry->stats.count, entry->stats.size, now ? now->stats.size : 0);
            }
    GD_JSON_ARRAY (json, "paths")
        for (size_t i = 0; (path = ghcdebug_retainers_path(grown, i)); i++)
            GD_JSON_OBJECT (json, NULL) {
                put_change(json, path->count_growth, path->growth, (int64_t)path->size);
                gd_json_path(json, path);
            }
    return gd_json_end(json);
}
