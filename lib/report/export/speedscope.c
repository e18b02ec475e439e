/* speedscope's own format: two "sampled" profiles over shared frames, weights and then counts. */
#include "base/text.h"
#include "stacks/stacks.h"

#include <inttypes.h>

static void append_frame(GString *out, const struct gd_stack_frame *frame)
{
    g_string_append(out, "{\"name\":");
    gd_append_escaped(out, frame->text.name, GHCDEBUG_SYNTAX_JSON);
    if (frame->file) {
        g_string_append(out, ",\"file\":");
        gd_append_escaped(out, frame->file, GHCDEBUG_SYNTAX_JSON);
    }
    if (frame->line)
        g_string_append_printf(out, ",\"line\":%" PRIu32, frame->line);
    g_string_append_c(out, '}');
}

static void append_sample(GString *out, const GPtrArray *path)
{
    for (guint level = 0; level < path->len; level++) {
        const struct gd_stack_frame *frame = path->pdata[level];
        g_string_append_printf(out, "%c%" PRIu32, level ? ',' : '[', frame->index);
    }
    g_string_append_c(out, ']');
}

static void append_profile(GString *out, const struct ghcdebug_stacks *stacks, const char *measure,
                           const char *unit, bool counts)
{
    g_autofree char *name = g_strdup_printf("%s: %s", stacks->title, measure);
    g_string_append_printf(out, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", unit);
    gd_append_escaped(out, name, GHCDEBUG_SYNTAX_JSON);
    g_string_append(out, ",\"samples\":[");
    g_autoptr(GString) weights = g_string_new(NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    uint64_t total = 0;
    for (guint i = 0; i < stacks->nodes->len; i++) {
        const struct gd_stack_node *node = stacks->nodes->pdata[i];
        uint64_t value = counts ? node->count : node->weight;
        if (!value)
            continue;
        const char *comma = weights->len ? "," : "";
        g_string_append(out, comma);
        gd_stack_path(node, path);
        append_sample(out, path);
        g_string_append_printf(weights, "%s%" PRIu64, comma, value);
        total += value;
    }
    g_string_append_printf(out, "],\"weights\":[%s],\"startValue\":0,\"endValue\":%" PRIu64 "}",
                           weights->str, total);
}

void gd_append_speedscope(GString *out, const struct ghcdebug_stacks *stacks)
{
    g_string_append(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                         "\"exporter\":\"ghcdebug@" GD_VERSION "\",\"name\":");
    gd_append_escaped(out, stacks->title, GHCDEBUG_SYNTAX_JSON);
    g_string_append(out, ",\"activeProfileIndex\":0,\"shared\":{\"frames\":[");
    for (guint i = 0; i < stacks->frames->len; i++) {
        g_string_append(out, i ? "," : "");
        append_frame(out, stacks->frames->pdata[i]);
    }
    g_string_append(out, "]},\"profiles\":[");
    bool time = stacks->kind == GHCDEBUG_STACKS_TIME;
    append_profile(out, stacks, time ? "time" : "bytes", time ? "nanoseconds" : "bytes", false);
    g_string_append_c(out, ',');
    append_profile(out, stacks, time ? "samples" : "closures", "none", true);
    g_string_append(out, "]}\n");
}
