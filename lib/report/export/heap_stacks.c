/* The live closures as weighted stacks. */
#include "heap/heap.h"
#include "heap/names/spelling.h"
#include "report/export/export.h"
#include "rts/provenance.h"

#include <ghcdebug/names.h>

/* A stack in a corrupt heap may be a cycle. */
#define DEEPEST_COST_CENTRE_STACK 1000

static void note_problem(struct gd_export *export, const struct ghcdebug_summary *summary)
{
    if (!summary->complete)
        export->problem = g_strdup(summary->problem ? summary->problem : "closures were missed");
}

/* Stacks with the same names are one, so a second "Map" beside the first is "Map #2". */
static struct gd_stack_node *enter_apart(struct gd_export *export, struct gd_stack_node *parent,
                                         const struct ghcdebug_dominator *entry)
{
    struct gd_stack_node *node = gd_stacks_enter(export->stacks, parent, entry->title, NULL);
    for (unsigned number = 2; g_hash_table_contains(export->entries, node); number++) {
        g_autofree char *name = g_strdup_printf("%s #%u", entry->title, number);
        node = gd_stacks_enter(export->stacks, parent, name, NULL);
    }
    g_hash_table_insert(export->entries, node, (void *)entry);
    return node;
}

/* The recursion is bounded by GHCDEBUG_MAX_DOMINATOR_DEPTH. */
static void add_dominated(struct gd_export *export, struct gd_stack_node *parent,
                          const struct ghcdebug_dominator *entry)
{
    for (uint64_t i = 0; i < entry->child_count; i++) {
        const struct ghcdebug_dominator *child = entry->children[i];
        struct gd_stack_node *node = enter_apart(export, parent, child);
        uint64_t count = child->retained_count - child->omitted_count;
        for (uint64_t below = 0; below < child->child_count; below++)
            count -= child->children[below]->retained_count;
        node->weight += child->size;
        node->count += count;
        add_dominated(export, node, child);
    }
    if (entry->omitted) {
        struct gd_stack_node *rest =
            gd_stacks_enter(export->stacks, parent, "(smaller ones)", NULL);
        rest->weight += entry->omitted;
        rest->count += entry->omitted_count;
    }
}

struct ghcdebug_error *gd_add_dominator_stacks(struct gd_export *export)
{
    GD_TRY(ghcdebug_graph_dominators(export->graph, NULL, &export->dominators));
    add_dominated(export, NULL, ghcdebug_dominators_top(export->dominators));
    note_problem(export, ghcdebug_graph_summary(export->graph));
    return NULL;
}

/* The key is the stack's address in 16 hexadecimal digits, and then the closure's own key. */
#define ADDRESS_DIGITS 16

/* The census's value, which is the same for all closures of one key. */
struct maker {
    uint64_t stack;
    const char *key;
};

static void keep_maker(void *context, void *into, const void *from)
{
    (void)context, (void)into, (void)from;
}

static struct ghcdebug_error *classify(void *context, const struct ghcdebug_visit *visit,
                                       struct ghcdebug_class *out)
{
    (void)context;
    uint64_t stack;
    GD_TRY(
        gd_read_cost_centre_word(gd_reader_access(visit->reader), visit->closure.address, &stack));
    *(struct maker *)out->value = (struct maker){stack, ghcdebug_closure_key(&visit->closure)};
    for (int digit = ADDRESS_DIGITS - 1; digit >= 0; digit--, stack >>= 4)
        out->buffer[digit] = "0123456789abcdef"[stack & 15];
    g_strlcpy(out->buffer + ADDRESS_DIGITS, ghcdebug_closure_key(&visit->closure),
              out->buffer_size - ADDRESS_DIGITS);
    out->key = out->buffer;
    return NULL;
}

/* A stack that cannot be read to its end begins with "(unknown)". */
static struct ghcdebug_error *enter_stack(struct gd_export *export, uint64_t stack,
                                          struct gd_stack_node **node)
{
    const struct ghcdebug_cost_centre *centres[DEEPEST_COST_CENTRE_STACK];
    size_t depth = 0;
    while (stack && depth < G_N_ELEMENTS(centres)) {
        struct ghcdebug_error *err =
            ghcdebug_heap_cost_centre(export->heap, stack, &centres[depth]);
        if (err && !gd_error_is_local(err))
            return err;
        if (!gd_succeeded(err) || !centres[depth])
            break;
        stack = centres[depth++]->parent;
    }
    *node = stack || !depth ? gd_stacks_enter(export->stacks, NULL, NULL, NULL) : NULL;
    while (depth--) {
        g_autoptr(GString) name = g_string_new(NULL);
        gd_append_cost_centre(name, centres[depth]);
        *node = gd_stacks_enter(export->stacks, *node, name->str, centres[depth]->location);
    }
    return NULL;
}

static struct ghcdebug_error *add_entry(struct gd_export *export,
                                        const struct ghcdebug_entry *entry)
{
    const struct maker *maker = entry->value;
    struct gd_stack_node *node;
    GD_TRY(enter_stack(export, maker->stack, &node));
    node = gd_stacks_enter(export->stacks, node, maker->key, NULL);
    node->weight += (uint64_t)entry->stats.size;
    node->count += (uint64_t)entry->stats.count;
    return NULL;
}

struct ghcdebug_error *gd_add_cost_centre_stacks(struct gd_export *export)
{
    struct ghcdebug_census_opts opts = {.size = sizeof opts,
                                        .flags = GHCDEBUG_WALK_PARALLEL,
                                        .classify = classify,
                                        .merge = keep_maker,
                                        .value_size = sizeof(struct maker)};
    struct ghcdebug_census *census;
    GD_TRY(ghcdebug_heap_census(export->heap, &opts, &census));
    note_problem(export, ghcdebug_census_summary(census));
    struct ghcdebug_error *err = NULL;
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; !err && (entry = ghcdebug_census_entry(census, i)); i++)
        err = add_entry(export, entry);
    ghcdebug_census_free(census);
    return err;
}
