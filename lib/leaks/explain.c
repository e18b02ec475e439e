/* Puts a suspect into words, and finds the path that shows it best. */
#include "leaks/suspect.h"

#include <inttypes.h>

#define MOST_CONTENTS 4

struct draft {
    struct gd_inquiry *inquiry;
    struct ghcdebug_graph *graph;
    const struct gd_suspect *suspect;
    struct ghcdebug_retainers *store;
    GString *text;
    struct ghcdebug_path *path;
    const char *remedy;
};

static void *keep(struct draft *draft, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(draft->store->allocations, memory);
    return memory;
}

static const char *keep_text(struct draft *draft, const char *text)
{
    return text ? g_string_chunk_insert_const(draft->store->strings, text) : NULL;
}

static void add_step(struct draft *draft, struct ghcdebug_step step)
{
    struct ghcdebug_step *copy = keep(draft, 1, sizeof step);
    *copy = step;
    copy->key = keep_text(draft, step.key);
    copy->name = keep_text(draft, step.name);
    ((const struct ghcdebug_step **)draft->path->steps)[draft->path->step_count++] = copy;
}

/* Starts the draft's path as the first `steps` of another, with room for the contents. */
static void start_path(struct draft *draft, const struct ghcdebug_path *from, uint64_t steps)
{
    draft->path = keep(draft, 1, sizeof *draft->path);
    draft->path->root = keep_text(draft, from->root);
    draft->path->count = from->count;
    draft->path->size = from->size;
    draft->path->steps = keep(draft, steps + 1 + MOST_CONTENTS, sizeof *draft->path->steps);
    for (uint64_t i = 0; i < steps; i++) {
        struct ghcdebug_step step = *from->steps[i];
        step.cycle = i + step.cycle <= steps ? step.cycle : 0;
        add_step(draft, step);
    }
}

static struct ghcdebug_error *path_to(struct draft *draft, uint32_t node)
{
    return gd_graph_add_path(draft->graph, node, draft->store, &draft->path);
}

/* The path to the entry, and on into what it is full of. Gives the number of steps before it. */
static struct ghcdebug_error *path_into(struct draft *draft, uint64_t *before)
{
    const struct ghcdebug_dominator *entry = draft->suspect->entry;
    GD_TRY(path_to(draft, gd_entry_node(draft->graph, entry)));
    *before = draft->path->step_count ? draft->path->step_count - 1 : 0;
    start_path(draft, draft->path, *before);
    for (int i = 0; entry && i <= MOST_CONTENTS; i++, entry = gd_bulk_of(draft->graph, entry)) {
        add_step(draft, (struct ghcdebug_step){.key = entry->key,
                                               .name = entry->name,
                                               .address = entry->address,
                                               .count = entry->count});
        draft->path->count = entry->count;
        draft->path->size = entry->size;
    }
    return NULL;
}

static void append_builders(struct draft *draft)
{
    const struct gd_chain *chain = &draft->suspect->chain;
    const char *joint = " It is made of ";
    for (int i = 0; i < GD_CHAIN_LABELS; i++) {
        if (chain->counts[i] * GD_CHAIN_LABELS < chain->thunks)
            continue;
        g_string_append_printf(draft->text, "%s%s", joint,
                               gd_label(draft->graph, chain->labels[i])->name);
        joint = " and ";
    }
    if (draft->text->str[draft->text->len - 1] != '.')
        g_string_append_c(draft->text, '.');
}

static struct ghcdebug_error *explain_chain(struct draft *draft)
{
    const struct gd_suspect *suspect = draft->suspect;
    uint32_t head = gd_entry_node(draft->graph, suspect->entry);
    GD_TRY(path_to(draft, head));
    if (suspect->chains == 1)
        g_string_printf(draft->text, "A thunk chain of length %s", GD_COUNT(suspect->chain.thunks));
    else
        g_string_printf(draft->text, "A set of %s thunk chains, the largest of length %s,",
                        GD_COUNT(suspect->chains), GD_COUNT(suspect->chain.thunks));
    g_string_append_printf(draft->text, " keeps %s in ", GD_SIZE(suspect->size));
    uint64_t steps = draft->path->step_count;
    if (gd_class_is_thunk(gd_class_of(draft->graph, head)) && steps)
        steps--;
    else
        g_string_append(draft->text, "the lazy fields of ");
    gd_append_holder(draft->text, draft->graph, draft->path, steps);
    g_string_append_c(draft->text, '.');
    append_builders(draft);
    draft->remedy = "Force the value when you store it: use modifyIORef', atomicModifyIORef', "
                    "modifyTVar', foldl' or Data.Map.Strict, or make the field strict with !.";
    return path_to(draft, suspect->chain.last);
}

static struct ghcdebug_error *explain_caf(struct draft *draft)
{
    bool stream = draft->suspect->leak == GD_LEAK_STREAM;
    uint64_t before;
    GD_TRY(path_into(draft, &before));
    g_string_printf(draft->text, "%s keeps %s%s: ", draft->suspect->caf,
                    GD_SIZE(draft->suspect->size),
                    stream ? " of a stream that is still being unrolled" : "");
    gd_append_contents(draft->text, draft->graph, draft->suspect->entry);
    g_string_append_c(draft->text, '.');
    draft->remedy =
        stream
            ? "A top-level value keeps all of itself that was ever evaluated. Make it a function "
              "of an argument, and compile with -fno-full-laziness so that it stays one."
            : "A top-level value lives as long as code that can use it. If it is not meant to, "
              "build it where it is used and compile with -fno-full-laziness.";
    return NULL;
}

/* A thread that still runs is a root, so any that a container dominates have finished. */
static uint64_t finished_threads(struct draft *draft)
{
    const struct ghcdebug_dominator *entry = draft->suspect->entry;
    while ((entry = gd_bulk_of(draft->graph, entry)))
        if (gd_class_is(gd_entry_class(draft->graph, entry), GHCDEBUG_TSO))
            return entry->count;
    return 0;
}

static struct ghcdebug_error *explain_container(struct draft *draft)
{
    uint64_t before;
    GD_TRY(path_into(draft, &before));
    g_string_printf(draft->text, "%s is in ", GD_SIZE(draft->suspect->size));
    gd_append_contents(draft->text, draft->graph, draft->suspect->entry);
    g_string_append(draft->text, draft->suspect->shared ? ". They have several holders, such as "
                                                        : ", held by ");
    gd_append_holder(draft->text, draft->graph, draft->path, before);
    g_string_append_c(draft->text, '.');
    draft->remedy = "If it is not meant to grow, remove entries when their work ends, or give it a "
                    "bound or an expiry.";
    uint64_t threads = finished_threads(draft);
    if (threads) {
        g_string_append_printf(draft->text, " It keeps %s threads that have finished.",
                               GD_COUNT(threads));
        draft->remedy =
            "A ThreadId keeps its thread and its stack. Remove the entry when the thread "
            "ends, with finally, or store the result of mkWeakThreadId.";
    }
    return NULL;
}

static struct ghcdebug_error *explain_pinned(struct draft *draft)
{
    const struct ghcdebug_memory_overview *memory = ghcdebug_memory_summary(draft->inquiry->memory);
    const struct ghcdebug_path *path = draft->suspect->path;
    start_path(draft, path, path->step_count);
    g_string_printf(draft->text,
                    "%s is lost in %s nearly empty pinned blocks, which %s small byte arrays keep. "
                    "%s of those are held by ",
                    GD_SIZE(memory->sparse_lost), GD_COUNT(memory->sparse_blocks),
                    GD_COUNT(memory->sparse_survivors), GD_COUNT(path->count));
    gd_append_holder(draft->text, draft->graph, path, path->step_count - 1);
    g_string_append_c(draft->text, '.');
    draft->remedy = "A pinned object keeps its whole 4 KiB block. Store small, long-lived bytes as "
                    "ShortByteString or Text, which are not pinned.";
    return NULL;
}

/* The group that this thread stands for, if any. */
static const struct ghcdebug_thread_group *group_of(struct draft *draft, uint64_t address)
{
    const struct ghcdebug_thread_group *group;
    for (size_t i = 0; (group = ghcdebug_threads_group(draft->inquiry->threads, i)); i++)
        if (group->address == address)
            return group;
    return NULL;
}

static struct ghcdebug_error *explain_stack(struct draft *draft)
{
    const struct gd_suspect *suspect = draft->suspect;
    uint64_t before;
    GD_TRY(path_into(draft, &before));
    g_string_printf(draft->text, "%s is kept by ", GD_SIZE(suspect->size));
    if (suspect->entry->heads == 1)
        g_string_append(draft->text, "the stack of ");
    else
        g_string_append_printf(draft->text, "%s deep stacks, such as that of ",
                               GD_COUNT(suspect->entry->heads));
    gd_append_holder(draft->text, draft->graph, draft->path, before);
    g_string_append_c(draft->text, '.');
    uint32_t thread = gd_visible_parent(draft->graph, gd_entry_node(draft->graph, suspect->entry));
    const struct ghcdebug_thread_group *group =
        group_of(draft, gd_index_address(draft->graph->index, thread));
    if (group && group->commonest)
        g_string_append_printf(draft->text, " Of its %s frames, %s are %s.", GD_COUNT(group->depth),
                               GD_COUNT(group->commonest_count), group->commonest);
    draft->remedy = "Make the loop's own call its last action: move it out of catch, bracket or "
                    "finally, use mapM_ for mapM, and keep accumulators strict.";
    return NULL;
}

static const struct ghcdebug_thread_group *commonest_group(struct draft *draft)
{
    const struct ghcdebug_thread_group *best = NULL, *group;
    for (size_t i = 0; (group = ghcdebug_threads_group(draft->inquiry->threads, i)); i++)
        if (!best || group->count > best->count)
            best = group;
    return best;
}

static struct ghcdebug_error *explain_threads(struct draft *draft)
{
    uint64_t before;
    GD_TRY(path_into(draft, &before));
    g_string_printf(draft->text, "%s threads keep %s.", GD_COUNT(draft->suspect->entry->heads),
                    GD_SIZE(draft->suspect->size));
    const struct ghcdebug_thread_group *group = commonest_group(draft);
    if (group) {
        g_string_append_printf(draft->text, " %s are alike: %s", GD_COUNT(group->count),
                               group->state);
        if (group->commonest)
            g_string_append_printf(draft->text, ", in %s", group->commonest);
        g_string_append_printf(draft->text, ". One is thread %" PRIu64, group->id);
        if (group->label)
            g_string_append_printf(draft->text, " (%s)", group->label);
        g_string_append_c(draft->text, '.');
    }
    draft->remedy = "End each thread with the work that it serves: use withAsync or bracket with "
                    "killThread, or a timeout on what it waits for.";
    return NULL;
}

static struct ghcdebug_error *explain_duplicates(struct draft *draft)
{
    const struct gd_suspect *suspect = draft->suspect;
    uint32_t node;
    GD_TRY(gd_graph_find(draft->graph, suspect->duplicate->address, &node));
    GD_TRY(path_to(draft, node));
    g_string_printf(draft->text, "%s is wasted on %s copies of %s", GD_SIZE(suspect->size),
                    GD_COUNT(suspect->duplicate->count), suspect->duplicate->value);
    if (suspect->values > 1)
        g_string_append_printf(draft->text, " and on copies of %s more values",
                               GD_COUNT(suspect->values - 1));
    g_string_append(draft->text, ". One is held by ");
    uint64_t steps = draft->path->step_count;
    gd_append_holder(draft->text, draft->graph, draft->path, steps ? steps - 1 : 0);
    g_string_append_c(draft->text, '.');
    draft->remedy = "Share equal values: look each up in a table of those already seen, and keep "
                    "the one that is there.";
    return NULL;
}

struct ghcdebug_error *gd_explain(struct gd_inquiry *inquiry, const struct gd_suspect *suspect,
                                  struct ghcdebug_retainers *store, struct ghcdebug_finding *out)
{
    static struct ghcdebug_error *(*const explainers[])(struct draft *) = {
        [GD_LEAK_THUNK_CHAIN] = explain_chain,
        [GD_LEAK_STREAM] = explain_caf,
        [GD_LEAK_TABLE] = explain_caf,
        [GD_LEAK_CONTAINER] = explain_container,
        [GD_LEAK_PINNED] = explain_pinned,
        [GD_LEAK_STACK] = explain_stack,
        [GD_LEAK_THREADS] = explain_threads,
        [GD_LEAK_DUPLICATES] = explain_duplicates,
        [GD_LEAK_SOME_DUPLICATES] = explain_duplicates,
    };
    g_autoptr(GString) text = g_string_new(NULL);
    struct draft draft = {.inquiry = inquiry,
                          .graph = inquiry->graph,
                          .suspect = suspect,
                          .store = store,
                          .text = text};
    GD_TRY(explainers[suspect->leak](&draft));
    draft.path->text = gd_path_text(draft.path, store->strings);
    out->summary = keep_text(&draft, text->str);
    out->remedy = draft.remedy;
    out->path = draft.path;
    return NULL;
}
