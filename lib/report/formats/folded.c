/* Collapsed stacks, as flamegraph.pl and inferno read them: "outer;inner 48" on each line. */
#include "base/text.h"
#include "report/format.h"
#include "stacks/stacks.h"

#include <inttypes.h>

/* The format has no quoting, so a semicolon is escaped as control characters are. */
static char *spell(const char *name)
{
    g_autoptr(GString) visible = g_string_new(NULL);
    gd_append_escaped(visible, name, GHCDEBUG_SYNTAX_TERMINAL);
    g_auto(GStrv) parts = g_strsplit(visible->str, ";", -1);
    return g_strjoinv("\\x3b", parts);
}

static struct ghcdebug_error *append_stacks(GString *out, const struct ghcdebug_stacks *stacks)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < stacks->frames->len; i++) {
        const struct gd_stack_frame *frame = stacks->frames->pdata[i];
        g_ptr_array_add(names, spell(frame->text.name));
    }
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0; i < stacks->nodes->len; i++) {
        const struct gd_stack_node *node = stacks->nodes->pdata[i];
        uint64_t value = stacks->kind == GHCDEBUG_STACKS_TIME ? node->count : node->weight;
        if (!value)
            continue;
        gd_stack_path(node, path);
        for (guint level = 0; level < path->len; level++) {
            const struct gd_stack_frame *frame = path->pdata[level];
            g_string_append(out, names->pdata[frame->index]);
            g_string_append_c(out, level + 1 < path->len ? ';' : ' ');
        }
        g_string_append_printf(out, "%" PRIu64 "\n", value);
    }
    return NULL;
}

const struct gd_format gd_folded_format = {
    "folded", {".folded"}, .append_stacks = append_stacks, .stacks_number = GHCDEBUG_STACKS_FOLDED};
