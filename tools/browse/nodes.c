/* Making rows. */
#include "node.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/dominators.h>
#include <ghcdebug/members.h>
#include <ghcdebug/show.h>

static void free_node(gpointer data)
{
    struct node *node = data;
    g_free(node->label);
    free(node->value);
    g_free(node->key);
    g_free(node->details);
    g_clear_pointer(&node->children, g_ptr_array_unref);
    g_free(node);
}

void subject_init(struct subject *subject, struct ghcdebug_heap *heap)
{
    *subject = (struct subject){.heap = heap, .nodes = g_ptr_array_new_with_free_func(free_node)};
}

void subject_deinit(struct subject *subject)
{
    g_clear_pointer(&subject->graph, ghcdebug_graph_free);
    g_clear_pointer(&subject->census, ghcdebug_census_free);
    g_ptr_array_unref(subject->nodes);
}

struct ghcdebug_error *subject_graph(struct subject *subject)
{
    return subject->graph ? NULL : ghcdebug_heap_graph(subject->heap, &subject->graph);
}

struct ghcdebug_error *subject_size(struct subject *subject)
{
    if (subject->sized)
        return NULL;
    CLI_TRY(subject_graph(subject));
    struct ghcdebug_dominators_opts opts = {.size = sizeof opts, .depth = 1, .min_size = INT64_MAX};
    g_autoptr(ghcdebug_dominators) dominators = NULL;
    CLI_TRY(ghcdebug_graph_dominators(subject->graph, &opts, &dominators));
    subject->sized = true;
    return NULL;
}

int64_t subject_retained(struct subject *subject, uint64_t address)
{
    if (!subject->sized)
        return UNKNOWN;
    struct ghcdebug_stats retained;
    struct ghcdebug_error *err = ghcdebug_graph_retained(subject->graph, address, &retained);
    int64_t size = err ? UNKNOWN : retained.size;
    ghcdebug_error_free(err);
    return size;
}

struct node *node_add(struct subject *subject, struct node *parent, const char *format, ...)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){.count = UNKNOWN, .size = UNKNOWN, .retained = UNKNOWN, .parent = parent};
    va_list arguments;
    va_start(arguments, format);
    node->label = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(subject->nodes, node);
    if (parent && !parent->children)
        parent->children = g_ptr_array_new();
    if (parent)
        g_ptr_array_add(parent->children, node);
    return node;
}

/* Passes through indirections, but stops at a CAF, whose name says more than its value's. */
static struct ghcdebug_error *read_named(struct ghcdebug_reader *reader, uint64_t pointer,
                                         struct ghcdebug_closure *closure, char **description)
{
    CLI_TRY(ghcdebug_read_closure(reader, pointer, closure));
    if (!(closure->flags & GHCDEBUG_CLOSURE_STATIC))
        CLI_TRY(ghcdebug_read_value(reader, pointer, closure));
    return ghcdebug_describe_value(reader, closure, description);
}

/* Neither of these is worth failing a row for: its details will tell the error. */
static void add_extras(struct ghcdebug_reader *reader, const struct ghcdebug_closure *closure,
                       struct node *node)
{
    struct ghcdebug_members_opts first = {.size = sizeof first, .limit = 1};
    g_autoptr(ghcdebug_members) members = NULL;
    ghcdebug_error_free(ghcdebug_read_members(reader, closure->address, &first, &members));
    bool has_members = members && ghcdebug_members_entry(members, 0);
    node->query =
        (struct query){has_members ? LIST_MEMBERS : LIST_NOTHING, closure->address, NULL, 0};
    struct ghcdebug_show_opts opts = {.size = sizeof opts,
                                      .depth = 3,
                                      .width = 10,
                                      .length = 120,
                                      .flags = GHCDEBUG_SHOW_UNNAMED};
    enum ghcdebug_family family = ghcdebug_type_family(closure->info->type);
    node->is_byte_array = closure->info->type == GHCDEBUG_ARR_WORDS;
    if (family == GHCDEBUG_FAMILY_CONSTRUCTOR || family == GHCDEBUG_FAMILY_ARRAY ||
        node->is_byte_array)
        ghcdebug_error_free(ghcdebug_show(reader, closure->address, &opts, &node->value));
}

struct node *node_add_closure(struct subject *subject, struct node *parent, const char *prefix,
                              uint64_t pointer)
{
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(subject->heap);
    struct ghcdebug_closure closure;
    g_autofree char *description = NULL;
    struct ghcdebug_error *err = read_named(reader, pointer, &closure, &description);
    struct node *node =
        node_add(subject, parent, "%s%s", prefix, err ? ghcdebug_error_message(err) : description);
    if (err) {
        ghcdebug_error_free(err);
        return node;
    }
    node->address = closure.address;
    node->size = closure.flags & GHCDEBUG_CLOSURE_STATIC ? UNKNOWN : (int64_t)closure.size;
    node->retained = subject_retained(subject, closure.address);
    add_extras(reader, &closure, node);
    return node;
}

void add_detail(GString *details, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = ghcdebug_escape(line, GHCDEBUG_SYNTAX_TERMINAL);
    g_string_append_printf(details, "%s%s", details->len ? "\n" : "", safe);
}
