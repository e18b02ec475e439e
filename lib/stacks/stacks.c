#include "stacks/stacks.h"

guint gd_hash_frame(gconstpointer key)
{
    const struct ghcdebug_stack_frame *text = key;
    return g_str_hash(text->name) * 31 + (text->location ? g_str_hash(text->location) : 0);
}

gboolean gd_same_frame(gconstpointer left, gconstpointer right)
{
    const struct ghcdebug_stack_frame *a = left, *b = right;
    return strcmp(a->name, b->name) == 0 && g_strcmp0(a->location, b->location) == 0;
}

static guint hash_node(gconstpointer key)
{
    const struct gd_stack_node *node = key;
    return (node->parent ? node->parent->index + 1 : 0) * 0x9e3779b1U + node->frame->index;
}

static gboolean same_node(gconstpointer left, gconstpointer right)
{
    const struct gd_stack_node *a = left, *b = right;
    return a->parent == b->parent && a->frame == b->frame;
}

struct ghcdebug_stacks *ghcdebug_stacks_new(enum ghcdebug_stacks_kind kind, const char *title)
{
    struct ghcdebug_stacks *stacks = g_new(struct ghcdebug_stacks, 1);
    *stacks = (struct ghcdebug_stacks){
        .kind = kind,
        .title = g_strdup(title ? title : ""),
        .frames = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .frame_set = g_hash_table_new(gd_hash_frame, gd_same_frame),
        .node_set = g_hash_table_new(hash_node, same_node),
        .strings = g_string_chunk_new(4096),
    };
    return stacks;
}

void ghcdebug_stacks_free(struct ghcdebug_stacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->frame_set);
    g_hash_table_unref(stacks->node_set);
    g_ptr_array_unref(stacks->frames);
    g_ptr_array_unref(stacks->nodes);
    g_string_chunk_free(stacks->strings);
    g_free(stacks->title);
    g_free(stacks);
}

void ghcdebug_stacks_set_time(struct ghcdebug_stacks *stacks, int64_t timestamp_ns,
                              uint64_t duration_ns)
{
    stacks->timestamp_ns = timestamp_ns;
    stacks->duration_ns = duration_ns;
}

/* GHC writes "File.hs:12:5-20", and "File.hs:(12,5)-(14,2)" for a span of several lines. */
static void split_location(GStringChunk *strings, struct gd_stack_frame *frame)
{
    const char *location = frame->file = frame->text.location;
    for (const char *colon = strchr(location, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *digits = colon + (colon[1] == '(' ? 2 : 1);
        if (g_ascii_isdigit(*digits) && !digits[strspn(digits, "0123456789:,-()")]) {
            frame->file = g_string_chunk_insert_len(strings, location, colon - location);
            frame->line = (uint32_t)MIN(g_ascii_strtoull(digits, NULL, 10), INT32_MAX);
            return;
        }
    }
}

static const struct gd_stack_frame *intern_frame(struct ghcdebug_stacks *stacks, const char *name,
                                                 const char *location)
{
    struct ghcdebug_stack_frame text = {name && *name ? name : "(unknown)",
                                        location && *location ? location : NULL};
    struct gd_stack_frame *frame = g_hash_table_lookup(stacks->frame_set, &text);
    if (frame)
        return frame;
    frame = g_new0(struct gd_stack_frame, 1);
    frame->index = stacks->frames->len;
    frame->text.name = g_string_chunk_insert(stacks->strings, text.name);
    if (text.location) {
        frame->text.location = g_string_chunk_insert(stacks->strings, text.location);
        split_location(stacks->strings, frame);
    }
    g_ptr_array_add(stacks->frames, frame);
    g_hash_table_add(stacks->frame_set, frame);
    return frame;
}

struct gd_stack_node *gd_stacks_enter(struct ghcdebug_stacks *stacks, struct gd_stack_node *parent,
                                      const char *name, const char *location)
{
    struct gd_stack_node wanted = {.parent = parent,
                                   .frame = intern_frame(stacks, name, location),
                                   .index = stacks->nodes->len};
    struct gd_stack_node *node = g_hash_table_lookup(stacks->node_set, &wanted);
    if (node)
        return node;
    node = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(stacks->nodes, node);
    g_hash_table_add(stacks->node_set, node);
    return node;
}

void ghcdebug_stacks_add(struct ghcdebug_stacks *stacks, const struct ghcdebug_stack *stack)
{
    struct gd_stack_node *node = NULL;
    for (uint64_t i = 0; i < stack->depth; i++)
        node = gd_stacks_enter(stacks, node, stack->frames[i].name, stack->frames[i].location);
    if (!node)
        node = gd_stacks_enter(stacks, NULL, NULL, NULL);
    node->weight += stack->weight;
    node->count += stack->count;
}

void gd_stack_path(const struct gd_stack_node *node, GPtrArray *path)
{
    gint depth = 0;
    for (const struct gd_stack_node *at = node; at; at = at->parent)
        depth++;
    g_ptr_array_set_size(path, depth);
    for (; node; node = node->parent)
        path->pdata[--depth] = (gpointer)node->frame;
}

void ghcdebug_stacks_each(const struct ghcdebug_stacks *stacks, ghcdebug_stack_fn *each,
                          void *context)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (guint i = 0; i < stacks->nodes->len; i++) {
        const struct gd_stack_node *node = stacks->nodes->pdata[i];
        if (!node->weight && !node->count)
            continue;
        gd_stack_path(node, path);
        g_autofree struct ghcdebug_stack_frame *frames =
            g_new(struct ghcdebug_stack_frame, path->len);
        for (guint level = 0; level < path->len; level++)
            frames[level] = ((const struct gd_stack_frame *)path->pdata[level])->text;
        if (!each(context, &(struct ghcdebug_stack){frames, path->len, node->weight, node->count}))
            return;
    }
}
