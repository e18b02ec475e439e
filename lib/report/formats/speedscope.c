/* speedscope's own format: two "sampled" profiles over shared frames, weights and then counts. */
#include "base/json.h"
#include "report/format.h"
#include "stacks/stacks.h"

static void put_frame(GString *json, const struct gd_stack_frame *frame)
{
    GD_JSON_OBJECT (json, NULL) {
        GD_JSON(json, "name", frame->text.name);
        if (frame->file)
            GD_JSON_FIELDS(json, frame, file);
        if (frame->line)
            GD_JSON_FIELDS(json, frame, line);
    }
}

static void put_profile(GString *json, const struct ghcdebug_stacks *stacks, const char *measure,
                        const char *unit, bool counts)
{
    g_autofree char *name = g_strdup_printf("%s: %s", stacks->title, measure);
    g_autoptr(GString) weights = g_string_new("[");
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    uint64_t total = 0;
    GD_JSON(json, "type", "sampled");
    GD_JSON(json, "unit", unit);
    GD_JSON(json, "name", name);
    GD_JSON_ARRAY (json, "samples")
        for (guint i = 0; i < stacks->nodes->len; i++) {
            const struct gd_stack_node *node = stacks->nodes->pdata[i];
            uint64_t value = counts ? node->count : node->weight;
            if (!value)
                continue;
            gd_stack_path(node, path);
            GD_JSON_ARRAY (json, NULL)
                for (guint level = 0; level < path->len; level++)
                    GD_JSON(json, NULL, ((const struct gd_stack_frame *)path->pdata[level])->index);
            GD_JSON(weights, NULL, value);
            total += value;
        }
    gd_json_raw(json, "weights", g_string_append_c(weights, ']')->str);
    GD_JSON(json, "startValue", 0);
    GD_JSON(json, "endValue", total);
}

static struct ghcdebug_error *append_stacks(GString *out, const struct ghcdebug_stacks *stacks)
{
    bool time = stacks->kind == GHCDEBUG_STACKS_TIME;
    GD_JSON_OBJECT (out, NULL) {
        GD_JSON(out, "$schema", "https://www.speedscope.app/file-format-schema.json");
        GD_JSON(out, "exporter", "ghcdebug@" GD_VERSION);
        GD_JSON(out, "name", stacks->title);
        GD_JSON(out, "activeProfileIndex", 0);
        GD_JSON_OBJECT (out, "shared")
            GD_JSON_ARRAY (out, "frames")
                for (guint i = 0; i < stacks->frames->len; i++)
                    put_frame(out, stacks->frames->pdata[i]);
        GD_JSON_ARRAY (out, "profiles") {
            GD_JSON_OBJECT (out, NULL)
                put_profile(out, stacks, time ? "time" : "bytes", time ? "nanoseconds" : "bytes",
                            false);
            GD_JSON_OBJECT (out, NULL)
                put_profile(out, stacks, time ? "samples" : "closures", "none", true);
        }
    }
    g_string_append_c(out, '\n');
    return NULL;
}

const struct gd_format gd_speedscope_format = {"speedscope",
                                               {".speedscope.json"},
                                               .append_stacks = append_stacks,
                                               .stacks_number = GHCDEBUG_STACKS_SPEEDSCOPE};
