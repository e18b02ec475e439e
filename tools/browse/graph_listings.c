/* The lists of dominators, paths and findings. */
#include "node.h"

#include <ghcdebug/dominators.h>
#include <ghcdebug/leaks.h>
#include <ghcdebug/retainers.h>

#define MOST_PATHS 100

static struct node *add_group(struct subject *subject, struct node *into, const char *name,
                              uint64_t address, uint64_t count)
{
    struct node *node = node_add(subject, into, "%s", name);
    node->address = address;
    node->count = (int64_t)count;
    node->is_group = count > 1;
    node->query =
        (struct query){.listing = address ? LIST_MEMBERS : LIST_NOTHING, .address = address};
    return node;
}

/* The library bounds the depth, by GHCDEBUG_MAX_DOMINATOR_DEPTH. */
static void add_dominated(struct subject *subject, const struct ghcdebug_dominator *entry,
                          struct node *into)
{
    for (uint64_t i = 0; i < entry->child_count; i++) {
        const struct ghcdebug_dominator *child = entry->children[i];
        struct node *node =
            add_group(subject, into, child->heads == 1 && child->type ? child->text : child->title,
                      child->address, child->type ? child->heads : child->count);

        node->is_byte_array = strcmp(child->key, "ARR_WORDS") == 0;
        node->size = (int64_t)child->size;
        node->retained = (int64_t)child->retained;
        node->query.listing = child->omitted ? LIST_DOMINATED : LIST_NOTHING;
        if (child->child_count)
            add_dominated(subject, child, node);
    }
    if (entry->omitted) {
        struct node *rest = add_group(subject, into, "(smaller ones)", 0, entry->omitted_count);
        rest->retained = (int64_t)entry->omitted;
    }
}

struct ghcdebug_error *list_dominated(struct subject *subject, const struct query *query,
                                      struct node *into)
{
    CLI_TRY(subject_graph(subject));
    struct ghcdebug_dominators_opts opts = {.size = sizeof opts, .address = query->address};
    g_autoptr(ghcdebug_dominators) dominators = NULL;
    CLI_TRY(ghcdebug_graph_dominators(subject->graph, &opts, &dominators));
    subject->sized = true;
    add_dominated(subject, ghcdebug_dominators_top(dominators), into);
    return NULL;
}

static void add_steps(struct subject *subject, const struct ghcdebug_route *route,
                      struct node *into)
{
    for (uint64_t i = 0; i < route->step_count; i++) {
        const struct ghcdebug_route_step *step = route->steps[i];
        g_autofree char *name = g_strdup_printf("%s %s", i ? "->" : "from", step->text);
        struct node *node = add_group(subject, into, name, step->address, step->count);
        node->is_byte_array = strcmp(step->kind, "bytes") == 0;
        if (!node->is_group && step->address)
            node->retained = subject_retained(subject, step->address);
    }
}

struct ghcdebug_error *list_path(struct subject *subject, const struct query *query,
                                 struct node *into)
{
    CLI_TRY(subject_graph(subject));
    g_autoptr(ghcdebug_retainers) paths = NULL;
    CLI_TRY(ghcdebug_graph_path(subject->graph, query->address, &paths));
    add_steps(subject, ghcdebug_retainers_path(paths, 0)->route, into);
    return NULL;
}

static void add_path(struct subject *subject, const struct ghcdebug_path *path, struct node *into)
{
    struct node *node = add_group(subject, into, path->route->text, 0, path->count);
    node->size = (int64_t)path->size;
    add_steps(subject, path->route, node);
}

/* A filter would take the key for a pattern, or for the end of a longer key. */
static bool has_key(void *key, const struct ghcdebug_closure *closure)
{
    return strcmp(ghcdebug_closure_key(closure), key) == 0;
}

struct ghcdebug_error *list_key_paths(struct subject *subject, const struct query *query,
                                      struct node *into)
{
    CLI_TRY(subject_graph(subject));
    struct ghcdebug_retainers_opts opts = {.size = sizeof opts,
                                           .select = has_key,
                                           .context = (void *)query->text,
                                           .limit = MOST_PATHS};
    g_autoptr(ghcdebug_retainers) paths = NULL;
    CLI_TRY(ghcdebug_graph_retainers(subject->graph, &opts, &paths));
    struct ghcdebug_stats rest = ghcdebug_retainers_total(paths);
    const struct ghcdebug_path *path;
    for (size_t i = 0; (path = ghcdebug_retainers_path(paths, i)); i++) {
        add_path(subject, path, into);
        rest.count -= (int64_t)path->count;
        rest.size -= (int64_t)path->size;
    }
    if (rest.count)
        add_group(subject, into, "(other paths)", 0, (uint64_t)rest.count)->size = rest.size;
    return NULL;
}

static void add_finding(struct subject *subject, const char *kind,
                        const struct ghcdebug_finding *finding, struct node *into)
{
    struct node *node = node_add(subject, into, "%s: %s", kind, finding->summary);
    node->retained = (int64_t)finding->size;
    GString *details = g_string_new(NULL);
    add_detail(details, "%s", finding->summary);
    add_detail(details, "%s", finding->remedy);
    node->details = g_string_free(details, FALSE);
    if (finding->path)
        add_steps(subject, finding->path->route, node);
}

struct ghcdebug_error *list_findings(struct subject *subject, const struct query *query,
                                     struct node *into)
{
    (void)query;
    CLI_TRY(subject_size(subject));
    struct ghcdebug_leaks *leaks;
    CLI_TRY(ghcdebug_graph_leaks(subject->graph, NULL, &leaks));
    const struct ghcdebug_finding *finding;
    for (size_t i = 0; (finding = ghcdebug_leaks_finding(leaks, i)); i++)
        add_finding(subject, finding->kind, finding, into);
    if (!into->children)
        node_add(subject, into, "(nothing looks like a leak)");
    for (size_t i = 0; (finding = ghcdebug_leaks_largest(leaks, i)); i++)
        add_finding(subject, "large", finding, into);
    if (ghcdebug_leaks_summary(leaks)->skipped)
        node_add(subject, into, "(%s)", ghcdebug_leaks_summary(leaks)->skipped);
    ghcdebug_leaks_free(leaks);
    return NULL;
}
