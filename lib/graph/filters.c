#include "graph/filters.h"

#include "haskell/name_match.h"
#include "heap/names/spelling.h"

#include <ghcdebug/names.h>

/* Where a constructor or a piece of code is from. Either may be NULL. */
struct origin {
    char *package, *module;
};

static struct ghcdebug_error *find_origin(struct ghcdebug_graph *graph,
                                          const struct gd_class *class, struct origin *out)
{
    if (gd_class_family(class) == GHCDEBUG_FAMILY_CONSTRUCTOR) {
        struct gd_constructor constructor = gd_constructor_of(class->info->key);
        if (constructor.module_length)
            *out = (struct origin){g_strndup(constructor.package, constructor.package_length),
                                   g_strndup(constructor.module, constructor.module_length)};
        return NULL;
    }
    const struct ghcdebug_name *name;
    GD_TRY(ghcdebug_heap_name(graph->heap, class->caf ? class->caf : class->info->pointer, &name));
    if (name)
        *out = (struct origin){g_strdup(name->package), g_strdup(name->module)};
    return NULL;
}

static bool matches_package(const char *pattern, const char *package)
{
    if (g_pattern_match_simple(pattern, package))
        return true;
    bool past_name = false;
    for (const char *dash = package; (dash = strchr(dash, '-')); dash++) {
        g_autofree char *start = g_strndup(package, dash - package);
        past_name |= g_ascii_isdigit(dash[1]);
        if (past_name && g_pattern_match_simple(pattern, start))
            return true;
    }
    return false;
}

static struct ghcdebug_error *match(struct ghcdebug_graph *graph, const struct gd_class *class,
                                    const struct ghcdebug_filter *filter, bool *out)
{
    if (filter->kind == GHCDEBUG_FILTER_SIZE) {
        *out = class->weight >= filter->number;
    } else if (filter->kind == GHCDEBUG_FILTER_KEY) {
        *out = gd_name_matches(filter->text, class->info->key) ||
               g_pattern_match_simple(filter->text, gd_label(graph, class->label)->name);
    } else {
        struct origin origin = {0};
        GD_TRY(find_origin(graph, class, &origin));
        *out = filter->kind == GHCDEBUG_FILTER_MODULE
                   ? origin.module && g_pattern_match_simple(filter->text, origin.module)
                   : origin.package && matches_package(filter->text, origin.package);
        g_free(origin.package);
        g_free(origin.module);
    }
    return NULL;
}

static struct ghcdebug_error *test_class(const struct gd_choice *choice,
                                         const struct gd_class *class, bool *out)
{
    bool asked[GHCDEBUG_FILTER_ADDRESS] = {0}, answered[GHCDEBUG_FILTER_ADDRESS] = {0};
    *out = false;
    if (!class->weight && !(class->caf && choice->named_only))
        return NULL;
    for (uint64_t i = 0; i < choice->opts->filter_count; i++) {
        const struct ghcdebug_filter *filter = &choice->opts->filters[i];
        bool matched;
        if (filter->kind == GHCDEBUG_FILTER_ADDRESS)
            continue;
        GD_TRY(match(choice->graph, class, filter, &matched));
        if (filter->inverted && matched)
            return NULL;
        asked[filter->kind] |= !filter->inverted;
        answered[filter->kind] |= matched;
    }
    *out = memcmp(asked, answered, sizeof asked) == 0;
    return NULL;
}

static struct ghcdebug_error *read_filter(struct gd_choice *choice,
                                          const struct ghcdebug_filter *filter)
{
    if (filter->kind < GHCDEBUG_FILTER_KEY || filter->kind > GHCDEBUG_FILTER_ADDRESS)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown kind of filter");
    if (filter->kind <= GHCDEBUG_FILTER_PACKAGE &&
        (!filter->text || !g_utf8_validate(filter->text, -1, NULL)))
        return gd_error(GHCDEBUG_ERR_USAGE, "a filter on names needs a text in UTF-8");
    if (filter->kind != GHCDEBUG_FILTER_ADDRESS)
        return NULL;
    uint32_t node;
    GD_TRY(gd_graph_find(choice->graph, filter->number, &node));
    choice->named_only |= !filter->inverted;
    if (filter->inverted || !g_hash_table_contains(choice->addresses, GUINT_TO_POINTER(node)))
        g_hash_table_insert(choice->addresses, GUINT_TO_POINTER(node),
                            GUINT_TO_POINTER(!filter->inverted));
    return NULL;
}

struct ghcdebug_error *gd_choice_init(struct gd_choice *choice, struct ghcdebug_graph *graph,
                                      const struct ghcdebug_retainers_opts *opts)
{
    *choice = (struct gd_choice){
        .graph = graph,
        .opts = opts,
        .classes = g_new0(bool, graph->classes.all->len),
        .addresses = g_hash_table_new(NULL, NULL),
    };
    for (uint64_t i = 0; i < opts->filter_count; i++)
        GD_TRY(read_filter(choice, &opts->filters[i]));
    for (uint32_t number = 1; number < graph->classes.all->len; number++)
        GD_TRY(test_class(choice, gd_class(graph, number), &choice->classes[number]));
    choice->by_class = !opts->select && !g_hash_table_size(choice->addresses);
    return NULL;
}

static bool passes_addresses(const struct gd_choice *choice, uint32_t node)
{
    void *wanted;
    if (g_hash_table_size(choice->addresses) &&
        g_hash_table_lookup_extended(choice->addresses, GUINT_TO_POINTER(node), NULL, &wanted))
        return wanted != NULL;
    return !choice->named_only;
}

bool gd_choice_has(const struct gd_choice *choice, uint32_t node)
{
    struct ghcdebug_graph *graph = choice->graph;
    if (!passes_addresses(choice, node))
        return false;
    const struct gd_class *class = gd_class_of(graph, node);
    if (!choice->opts->select || !class->weight)
        return true;
    struct ghcdebug_closure closure = {.address = gd_index_address(graph->index, node),
                                       .size = class->weight,
                                       .info = class->info};
    return choice->opts->select(choice->opts->context, &closure);
}

void gd_choice_deinit(struct gd_choice *choice)
{
    g_free(choice->classes);
    g_clear_pointer(&choice->addresses, g_hash_table_unref);
}
