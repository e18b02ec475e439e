#include "base/cycle.h"
#include "base/ledger.h"
#include "base/sorted.h"
#include "heap/names/thread_text.h"
#include "inspect/frame_runs.h"

#include <ghcdebug/describe.h>
#include <glib.h>

#define MOST_IDS 8
/* Further threads are grouped by their state alone. */
#define MOST_GROUPS 2000

struct group {
    struct ghcdebug_thread_group public;
    uint64_t ids[MOST_IDS];
    uint64_t most_used;
    char *label;
    struct gd_run *runs;
    struct ghcdebug_frame_run *public_runs;
    const struct ghcdebug_frame_run **run_pointers;
};

struct ghcdebug_threads {
    struct ghcdebug_threads_overview summary;
    GPtrArray *groups;
    GHashTable *tallies; /* By description, which each of them owns. */
};

/* How much of one thread's stack the frames with one description fill. */
struct tally {
    char *name;
    uint64_t thread; /* Its address. */
    uint64_t count, size;
};

struct stack {
    struct gd_runs runs;
    uint64_t size, used, depth;
    uint64_t older; /* The next chunk, or 0. */
    const struct tally *commonest;
};

struct listing {
    struct ghcdebug_heap *heap;
    struct ghcdebug_reader *reader;
    struct ghcdebug_threads *threads;
    struct gd_sorted *found; /* Thread ids and addresses. */
    GHashTable *by_info;     /* To tallies. */
    GHashTable *by_likeness; /* To groups. */
    uint64_t address;        /* Of the thread at hand. */
    struct stack stack;
    struct ghcdebug_error *err; /* From a callback. */
};

/* An error that spoils one thread only makes the result incomplete. */
static struct ghcdebug_error *excuse(struct listing *listing, struct ghcdebug_error *err)
{
    listing->threads->summary.complete &= !gd_error_is_local(err);
    return gd_unless_local(err);
}

static struct ghcdebug_error *add_root(struct listing *listing, const struct ghcdebug_root *root)
{
    struct ghcdebug_closure closure;
    struct gd_thread thread;
    GD_TRY(ghcdebug_read_closure(listing->reader, root->address, &closure));
    if (closure.info->type != GHCDEBUG_TSO)
        return NULL;
    GD_TRY(gd_decode_thread(gd_reader_access(listing->reader), closure.address, &thread));
    struct gd_triple record = {thread.id, closure.address, 0};
    return thread.finished ? NULL : gd_sorted_add(listing->found, record);
}

static bool on_root(void *context, const struct ghcdebug_root *root)
{
    struct listing *listing = context;
    if (root->kind == GHCDEBUG_ROOT_THREAD || root->kind == GHCDEBUG_ROOT_OTHER)
        listing->err = excuse(listing, add_root(listing, root));
    return !listing->err;
}

static struct ghcdebug_error *find_tally(struct listing *listing, const struct ghcdebug_info *info,
                                         struct tally **out)
{
    *out = g_hash_table_lookup(listing->by_info, info);
    if (*out)
        return NULL;
    g_autofree char *name = NULL;
    GD_TRY(ghcdebug_describe_info(listing->heap, info, &name));
    *out = g_hash_table_lookup(listing->threads->tallies, name);
    if (!*out) {
        *out = g_new0(struct tally, 1);
        (*out)->name = g_steal_pointer(&name);
        g_hash_table_insert(listing->threads->tallies, (*out)->name, *out);
    }
    g_hash_table_insert(listing->by_info, (void *)info, *out);
    return NULL;
}

static bool take_older(void *context, const struct ghcdebug_edge *edge)
{
    *(uint64_t *)context = edge->target;
    return false;
}

/* Underflow frames only join the chunks, and would break up the runs. */
static struct ghcdebug_error *add_frame(struct listing *listing, const struct ghcdebug_frame *frame)
{
    struct stack *stack = &listing->stack;
    stack->used += frame->size;
    if (frame->info->type == GHCDEBUG_UNDERFLOW_FRAME)
        return ghcdebug_frame_edges(listing->reader, frame, take_older, &stack->older);
    struct tally *tally;
    GD_TRY(find_tally(listing, frame->info, &tally));
    if (tally->thread != listing->address)
        *tally = (struct tally){.name = tally->name, .thread = listing->address};
    tally->count++;
    tally->size += frame->size;
    if (!stack->commonest || tally->size > stack->commonest->size)
        stack->commonest = tally;
    stack->depth++;
    gd_runs_add(&stack->runs, tally->name, frame->size);
    return NULL;
}

static bool on_frame(void *context, const struct ghcdebug_frame *frame)
{
    struct listing *listing = context;
    listing->err = add_frame(listing, frame);
    return !listing->err;
}

static struct ghcdebug_error *read_stack(struct listing *listing, uint64_t newest)
{
    struct stack *stack = &listing->stack;
    struct gd_cycle cycle = {0};
    for (stack->older = newest; stack->older;) {
        struct ghcdebug_closure chunk;
        GD_TRY(gd_check_cancel(gd_heap_env(listing->heap)));
        GD_TRY(ghcdebug_read_closure(listing->reader, stack->older, &chunk));
        if (chunk.info->type != GHCDEBUG_STACK || gd_cycle_closes(&cycle, chunk.address))
            return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, chunk.address, "a stack has no end");
        stack->size += chunk.size;
        stack->older = 0;
        GD_TRY(ghcdebug_closure_frames(listing->reader, &chunk, on_frame, listing));
        GD_TRY(g_steal_pointer(&listing->err));
    }
    return NULL;
}

static char *likeness(const char *state, const char *label, const struct gd_runs *runs)
{
    GString *text = g_string_new(state);
    g_string_append_c(text, '\n');
    for (; label && *label; label++)
        if (!g_ascii_isdigit(*label))
            g_string_append_c(text, *label);
    for (const struct gd_run *run = runs->runs; run < runs->runs + runs->count; run++)
        for (size_t i = 0; i < run->period; i++)
            g_string_append_printf(text, "\n%s", run->frames[i]);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text->str, (gssize)text->len);
    g_string_free(text, TRUE);
    return digest;
}

static struct group *find_group(struct listing *listing, const char *state, const char *label)
{
    GPtrArray *groups = listing->threads->groups;
    g_autofree char *key = likeness(state, label, &listing->stack.runs);
    struct group *group = g_hash_table_lookup(listing->by_likeness, key);
    if (!group && groups->len >= MOST_GROUPS) {
        g_free(key);
        key = g_strdup(state);
        group = g_hash_table_lookup(listing->by_likeness, key);
    }
    if (!group) {
        group = g_new0(struct group, 1);
        group->public = (struct ghcdebug_thread_group){.state = state, .ids = group->ids};
        g_ptr_array_add(groups, group);
        g_hash_table_insert(listing->by_likeness, g_steal_pointer(&key), group);
    }
    return group;
}

static void set_runs(struct group *group, const struct gd_runs *runs)
{
    size_t count = runs->count;
    group->runs = g_renew(struct gd_run, group->runs, count);
    group->public_runs = g_renew(struct ghcdebug_frame_run, group->public_runs, count);
    group->run_pointers = g_renew(const struct ghcdebug_frame_run *, group->run_pointers, count);
    for (size_t i = 0; i < count; i++) {
        const struct gd_run *run = memcpy(&group->runs[i], &runs->runs[i], sizeof *run);
        group->public_runs[i] =
            (struct ghcdebug_frame_run){run->frames, run->period, run->repeats, run->size};
        group->run_pointers[i] = &group->public_runs[i];
    }
    group->public.runs = group->run_pointers;
    group->public.run_count = count;
}

static void set_example(struct group *group, const struct listing *listing, uint64_t id,
                        const char *label)
{
    const struct stack *stack = &listing->stack;
    struct tally commonest = stack->commonest ? *stack->commonest : (struct tally){0};
    g_free(group->label);
    group->public.label = group->label = g_strdup(label);
    group->most_used = stack->used;
    group->public.id = id;
    group->public.address = listing->address;
    group->public.depth = stack->depth;
    group->public.commonest = commonest.name;
    group->public.commonest_count = commonest.count;
    group->public.commonest_size = commonest.size;
    set_runs(group, &stack->runs);
}

static struct ghcdebug_error *add_thread(struct listing *listing)
{
    struct gd_thread thread;
    struct stack *stack = &listing->stack;
    g_autofree char *label = NULL;
    *stack = (struct stack){0};
    GD_TRY(gd_decode_thread(gd_reader_access(listing->reader), listing->address, &thread));
    GD_TRY(excuse(listing, gd_thread_label(listing->reader, &thread, &label)));
    GD_TRY(excuse(listing, read_stack(listing, thread.stack)));
    gd_runs_finish(&stack->runs);

    struct group *group = find_group(listing, gd_thread_state(&thread), label);
    if (!group->public.count++ || stack->used > group->most_used)
        set_example(group, listing, thread.id, label);
    if (group->public.id_count < MOST_IDS)
        group->ids[group->public.id_count++] = thread.id;
    group->public.stack_size += stack->size;
    group->public.stack_used += stack->used;
    struct ghcdebug_threads_overview *summary = &listing->threads->summary;
    summary->count++;
    summary->stack_size += stack->size;
    summary->stack_used += stack->used;
    return NULL;
}

static struct ghcdebug_error *read_threads(struct listing *listing)
{
    GD_TRY(excuse(listing, ghcdebug_heap_roots(listing->heap, on_root, listing)));
    GD_TRY(g_steal_pointer(&listing->err));
    GD_TRY(gd_sorted_finish(listing->found));
    uint64_t count = gd_sorted_count(listing->found);
    for (uint64_t i = 0; i < count; i++) {
        struct gd_triple record;
        if (i % 1024 == 0)
            GD_TRY(gd_progress(gd_heap_env(listing->heap), "reading stacks", i, count));
        GD_TRY(gd_sorted_get(listing->found, i, &record));
        if (record.first == listing->address)
            continue;
        listing->address = record.first;
        GD_TRY(add_thread(listing));
    }
    return NULL;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(void *const *)left, *b = *(void *const *)right;
    if (a->public.stack_size != b->public.stack_size)
        return a->public.stack_size > b->public.stack_size ? -1 : 1;
    return (a->ids[0] > b->ids[0]) - (a->ids[0] < b->ids[0]);
}

static void free_group(void *pointer)
{
    struct group *group = pointer;
    g_free(group->label);
    g_free(group->runs);
    g_free(group->public_runs);
    g_free((void *)group->run_pointers);
    g_free(group);
}

struct ghcdebug_error *ghcdebug_heap_threads(struct ghcdebug_heap *heap,
                                             struct ghcdebug_threads **out)
{
    struct ghcdebug_threads *threads = g_new0(struct ghcdebug_threads, 1);
    threads->summary.complete = true;
    threads->groups = g_ptr_array_new_with_free_func(free_group);
    threads->tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const struct gd_env *env = gd_heap_env(heap);
    g_autoptr(GHashTable) by_info = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_likeness =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct listing listing = {
        .heap = heap,
        .reader = ghcdebug_heap_reader(heap),
        .threads = threads,
        .found = gd_sorted_new(env->tmpdir, gd_ledger_share(env, GD_SHARE_THREADS)),
        .by_info = by_info,
        .by_likeness = by_likeness};
    struct ghcdebug_error *err = read_threads(&listing);
    ghcdebug_error_free(listing.err);
    gd_sorted_free(listing.found);
    g_ptr_array_sort(threads->groups, compare_groups);
    if (err)
        ghcdebug_threads_free(threads);
    else
        *out = threads;
    return err;
}

const struct ghcdebug_threads_overview *
ghcdebug_threads_summary(const struct ghcdebug_threads *threads)
{
    return &threads->summary;
}

const struct ghcdebug_thread_group *ghcdebug_threads_group(const struct ghcdebug_threads *threads,
                                                           size_t index)
{
    return index < threads->groups->len ? threads->groups->pdata[index] : NULL;
}

void ghcdebug_threads_free(struct ghcdebug_threads *threads)
{
    if (!threads)
        return;
    g_ptr_array_unref(threads->groups);
    g_hash_table_destroy(threads->tallies);
    g_free(threads);
}
