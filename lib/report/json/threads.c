/* The groups of threads. */
#include "base/json.h"

#include <ghcdebug/threads.h>

static void put_run(GString *json, const struct ghcdebug_frame_run *run)
{
    GD_JSON_ARRAY (json, "frames")
        for (size_t i = 0; i < run->frame_count; i++)
            GD_JSON(json, NULL, run->frames[i]);
    GD_JSON_FIELDS(json, run, repeats, size);
}

static void put_group(GString *json, const struct ghcdebug_thread_group *group)
{
    GD_JSON_FIELDS(json, group, state, count, stack_size, stack_used, id, depth, label);
    gd_json_address(json, "address", group->address);
    GD_JSON_ARRAY (json, "ids")
        for (size_t i = 0; i < group->id_count; i++)
            GD_JSON(json, NULL, group->ids[i]);
    GD_JSON_OBJECT (json, "commonest") {
        GD_JSON(json, "frame", group->commonest);
        GD_JSON(json, "count", group->commonest_count);
        GD_JSON(json, "size", group->commonest_size);
    }
    GD_JSON_ARRAY (json, "stack")
        for (size_t i = 0; i < group->run_count; i++)
            GD_JSON_OBJECT (json, NULL)
                put_run(json, group->runs[i]);
}

char *ghcdebug_threads_json(const struct ghcdebug_threads *threads, uint64_t top)
{
    const struct ghcdebug_thread_group *group;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, ghcdebug_threads_summary(threads), complete, count, stack_size,
                   stack_used);
    GD_JSON_ARRAY (json, "groups")
        for (size_t i = 0; (!top || i < top) && (group = ghcdebug_threads_group(threads, i)); i++)
            GD_JSON_OBJECT (json, NULL)
                put_group(json, group);
    return gd_json_end(json);
}
