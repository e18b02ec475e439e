/* The parts of a program's resident size. */
#include "report/json/path.h"

#include <ghcdebug/memory.h>

static void put_buckets(GString *json, const char *name, const uint64_t *buckets)
{
    GD_JSON_ARRAY (json, name)
        for (size_t i = 0; i < GHCDEBUG_BUCKETS; i++)
            GD_JSON(json, NULL, buckets[i]);
}

char *ghcdebug_memory_json(const struct ghcdebug_memory *memory)
{
    const struct ghcdebug_memory_overview *summary = ghcdebug_memory_summary(memory);
    const struct ghcdebug_retainers *retainers = ghcdebug_memory_keepers(memory);
    const struct ghcdebug_memory_portion *part;
    const struct ghcdebug_path *path;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, summary, complete, total, total_is_rss);
    GD_JSON_OBJECT (json, "parts")
        for (size_t i = 0; (part = ghcdebug_memory_part(memory, i)); i++)
            part->known ? GD_JSON(json, part->name, part->size)
                        : gd_json_text(json, part->name, NULL);
    put_buckets(json, "megablocks", summary->megablocks);
    put_buckets(json, "pinned_blocks", summary->pinned_blocks);
    GD_JSON_OBJECT (json, "sparse") {
        GD_JSON(json, "blocks", summary->sparse_blocks);
        GD_JSON(json, "survivors", summary->sparse_survivors);
        GD_JSON(json, "lost", summary->sparse_lost);
        GD_JSON_ARRAY (json, "keepers")
            for (size_t i = 0; retainers && (path = ghcdebug_retainers_path(retainers, i)); i++)
                GD_JSON_OBJECT (json, NULL) {
                    GD_JSON_FIELDS(json, path, count, size);
                    gd_json_path(json, path);
                }
    }
    return gd_json_end(json);
}
