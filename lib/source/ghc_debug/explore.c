#include "source/ghc_debug/explore.h"

#include "rts/provenance.h"
#include "rts/structure.h"
#include "rts/thread.h"
#include "source/ghc_debug/answers.h"
#include "source/ghc_debug/pages.h"

#define MEMORY_PAGES 2048
#define SEEN_PAGES 1024
#define MOST_NEARBY 4096
#define MOST_QUESTIONS 4096
/* Added to an address in the queue that was reached along the runtime's list of weak pointers. */
#define ON_WEAK_LIST 1

struct explorer {
    struct gd_access access;
    struct gd_capture *capture;
    gd_ask_fn *ask;
    void *context;
    struct gd_pages *memory;
    struct gd_pages *seen; /* A bit for each word of memory. */
    /* What was reached last is visited first, while its page is likely to be in memory. */
    uint64_t nearby[MOST_NEARBY];
    size_t nearby_count;
    struct gd_queue *ready, *waiting;
    GArray *questions;
    GHashTable *asked;     /* The closures that have been asked for. */
    bool learnt;           /* Answers have come since `waiting` was last gone through. */
    struct gd_range loose; /* The last closure found to have come by itself. */
    uint64_t visited;
    struct ghcdebug_error *err; /* From within a callback. */
};

static void want(struct explorer *explorer, enum gd_command command, uint64_t address,
                 uint64_t count)
{
    if (explorer->ask && address >= GD_BLOCK && address < GD_ADDRESS_LIMIT &&
        address % GD_WORD == 0)
        g_array_append_vals(explorer->questions,
                            &(struct gd_question){command, (uint32_t)count, address}, 1);
}

static struct ghcdebug_error *ask_all(struct explorer *explorer)
{
    if (!explorer->questions->len)
        return NULL;
    GD_TRY(explorer->ask(explorer->context, (const struct gd_question *)explorer->questions->data,
                         explorer->questions->len));
    g_array_set_size(explorer->questions, 0);
    gd_pages_forget(explorer->memory);
    explorer->learnt = true;
    return gd_settle_layout(explorer->capture);
}

static bool has_bytes(struct explorer *explorer, uint64_t address)
{
    struct gd_capture *capture = explorer->capture;
    if (gd_groups_have(&capture->groups, address) ||
        address - explorer->loose.address < explorer->loose.size)
        return true;
    void *size = g_hash_table_lookup(capture->loose, GSIZE_TO_POINTER(address));
    if (size)
        explorer->loose = (struct gd_range){address, GPOINTER_TO_SIZE(size)};
    return size != NULL;
}

static struct ghcdebug_error *not_yet(void)
{
    return ghcdebug_error_new(GHCDEBUG_ERR_MISSING, "not known yet");
}

static struct ghcdebug_error *read_bytes(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    struct explorer *explorer = (struct explorer *)access;
    if (size && !(has_bytes(explorer, address) && has_bytes(explorer, address + size - 1)))
        return not_yet();
    for (size_t done = 0, part; done < size; done += part) {
        uint8_t *bytes;
        part = MIN(size - done, GD_BLOCK - (address + done) % GD_BLOCK);
        GD_TRY(gd_pages_at(explorer->memory, address + done, false, &bytes));
        memcpy((char *)into + done, bytes, part);
    }
    return NULL;
}

static const struct gd_info *info_or_want(struct explorer *explorer, uint64_t pointer)
{
    struct gd_capture *capture = explorer->capture;
    const struct gd_table *table = g_hash_table_lookup(capture->tables, GSIZE_TO_POINTER(pointer));
    if (!table && explorer->ask && !gd_groups_in_heap(&capture->groups, pointer)) {
        gd_capture_table(capture, pointer);
        want(explorer, GD_COMMAND_INFO_TABLES, pointer, 0);
    }
    return table && table->info.public.type ? &table->info : NULL;
}

static struct ghcdebug_error *find_info(struct gd_access *access, uint64_t pointer,
                                        const struct gd_info **out)
{
    *out = info_or_want((struct explorer *)access, pointer);
    return *out ? NULL : not_yet();
}

/* The record of the closure at `address`. If that takes a question first, `*out` is NULL. */
static struct ghcdebug_error *header_or_want(struct explorer *explorer, uint64_t address,
                                             const struct gd_info **out)
{
    uint64_t pointer;
    *out = NULL;
    if (!has_bytes(explorer, address)) {
        if (explorer->ask && g_hash_table_add(explorer->asked, GSIZE_TO_POINTER(address)))
            want(explorer, GD_COMMAND_CLOSURES, address, 0);
        return NULL;
    }
    GD_TRY(gd_read_word(&explorer->access, address, &pointer));
    *out = info_or_want(explorer, pointer);
    return NULL;
}

static struct ghcdebug_error *reach(struct explorer *explorer, uint64_t address, uint64_t how)
{
    /* No closure starts at another's second word, so that bit stands for the weak list. */
    uint64_t word = address / GD_WORD + how;
    uint8_t *seen, bit = (uint8_t)(1U << word % 8);
    if (!address || address >= GD_ADDRESS_LIMIT)
        return NULL;
    GD_TRY(gd_pages_at(explorer->seen, word / 8, true, &seen));
    if (*seen & bit)
        return NULL;
    *seen |= bit;
    if (explorer->nearby_count == MOST_NEARBY)
        return gd_queue_push(explorer->ready, address + how);
    explorer->nearby[explorer->nearby_count++] = address + how;
    return NULL;
}

static struct ghcdebug_error *add_root(struct explorer *explorer, uint64_t address,
                                       enum ghcdebug_root_kind kind)
{
    GD_TRY(gd_queue_push(explorer->capture->roots, address));
    GD_TRY(gd_queue_push(explorer->capture->roots, kind));
    return reach(explorer, address, 0);
}

static bool on_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct explorer *explorer = context;
    explorer->err = reach(explorer, edge->target, 0);
    return !explorer->err;
}

static void want_bitmap(struct explorer *explorer, const struct gd_info *info, uint64_t address,
                        uint64_t count)
{
    struct gd_table *table = gd_capture_table(explorer->capture, info->public.pointer);
    if (count <= table->asked_bits || count > UINT16_MAX)
        return;
    table->asked_bits = (uint32_t)count;
    bool is_frame = info->public.type == GHCDEBUG_RET_BIG;
    want(explorer, is_frame ? GD_COMMAND_FRAME_LAYOUT : GD_COMMAND_ARGUMENT_LAYOUT, address, count);
}

/* The stub takes any function for compiled code, so it must not be asked about byte code. */
static struct ghcdebug_error *want_arguments(struct explorer *explorer, uint64_t slot, uint64_t end)
{
    uint64_t function;
    const struct gd_info *info;
    GD_TRY(gd_read_word(&explorer->access, slot, &function));
    GD_TRY(header_or_want(explorer, gd_untag(function), &info));
    if (info && info->public.type >= GHCDEBUG_FUN && info->public.type <= GHCDEBUG_FUN_STATIC)
        want_bitmap(explorer, info, gd_untag(function), (end - slot) / GD_WORD - 1);
    return NULL;
}

static struct ghcdebug_error *want_bitmaps(struct explorer *explorer,
                                           const struct ghcdebug_closure *closure)
{
    uint64_t slot = gd_applied_function_slot(explorer->access.layout, closure), at, end;
    if (slot)
        return want_arguments(explorer, slot, closure->address + closure->size);
    GD_TRY(gd_decode_stack_range(&explorer->access, closure, &at, &end));
    for (struct ghcdebug_frame frame; at < end; at += frame.size) {
        uint64_t pointer;
        GD_TRY(gd_read_word(&explorer->access, at, &pointer));
        const struct gd_info *info = info_or_want(explorer, pointer);
        if (info && info->public.type == GHCDEBUG_RET_BIG)
            want_bitmap(explorer, info, at, 1);
        GD_TRY(gd_decode_frame(&explorer->access, at, end, &frame));
        if (frame.info->type == GHCDEBUG_RET_FUN)
            GD_TRY(want_arguments(explorer, at + GD_RET_FUN_FUNCTION, at + frame.size));
    }
    return NULL;
}

/* The stub does not list the weak pointers, but each one leads to those made before it. */
static struct ghcdebug_error *follow_weak_list(struct explorer *explorer, uint64_t address,
                                               const struct gd_info *info)
{
    struct gd_weak weak;
    if (info->public.type != GHCDEBUG_WEAK && info->public.type != GHCDEBUG_CONSTR)
        return NULL;
    GD_TRY(gd_decode_weak(&explorer->access, address, &weak));
    if (info->public.type == GHCDEBUG_WEAK)
        GD_TRY(add_root(explorer, address, GHCDEBUG_ROOT_WEAK));
    return reach(explorer, weak.next, ON_WEAK_LIST);
}

static struct ghcdebug_error *note_cost_centre(struct explorer *explorer, uint64_t address)
{
    /* A compact region's contents may have been made by another process. */
    uint64_t stack;
    if (!explorer->ask || gd_groups_compact(&explorer->capture->groups, address))
        return NULL;
    GD_TRY(gd_read_cost_centre_word(&explorer->access, address, &stack));
    if (stack)
        gd_capture_stack(explorer->capture, stack);
    return NULL;
}

static struct ghcdebug_error *follow(struct explorer *explorer, uint64_t address,
                                     const struct gd_info *info)
{
    struct gd_access *access = &explorer->access;
    struct ghcdebug_closure closure = {.address = address, .info = &info->public};
    if (gd_is_profiled(access->layout))
        GD_TRY(note_cost_centre(explorer, address));
    if (info->public.type == GHCDEBUG_WEAK)
        GD_TRY(reach(explorer, address, ON_WEAK_LIST));
    /* Decoding a black hole reads its target, which is only asked for once the edge is followed. */
    closure.size = gd_fixed_outline(access->layout, info).size;
    if (!closure.size && info->public.type != GHCDEBUG_BLACKHOLE)
        GD_TRY(gd_decode_closure(access, address, &closure));
    struct ghcdebug_error *err = gd_decode_edges(access, &closure, on_edge, explorer);
    if (explorer->err)
        return gd_first_error(g_steal_pointer(&explorer->err), err);
    if (err && gd_error_is_local(err)) {
        ghcdebug_error_free(err);
        GD_TRY(want_bitmaps(explorer, &closure));
        return not_yet();
    }
    return err;
}

static struct ghcdebug_error *visit(struct explorer *explorer, uint64_t item)
{
    const struct gd_info *info;
    uint64_t address = gd_untag(item);
    struct ghcdebug_error *err = header_or_want(explorer, address, &info);
    if (!err && info) {
        err = item & ON_WEAK_LIST ? follow_weak_list(explorer, address, info)
                                  : follow(explorer, address, info);
        if (!err)
            return NULL;
    }
    GD_TRY(gd_unless_local(err));
    return gd_queue_push(explorer->waiting, item);
}

static struct ghcdebug_error *walk(struct explorer *explorer)
{
    do {
        struct gd_queue *answered = explorer->waiting;
        for (uint64_t item; gd_queue_length(answered);) {
            GD_TRY(gd_queue_pop(answered, &item));
            GD_TRY(gd_queue_push(explorer->ready, item));
        }
        explorer->learnt = false;
        for (uint64_t item; explorer->nearby_count || gd_queue_length(explorer->ready);) {
            if (explorer->nearby_count)
                item = explorer->nearby[--explorer->nearby_count];
            else
                GD_TRY(gd_queue_pop(explorer->ready, &item));
            GD_TRY(visit(explorer, item));
            if (explorer->questions->len >= MOST_QUESTIONS)
                GD_TRY(ask_all(explorer));
            if (++explorer->visited % 65536 == 0)
                GD_TRY(gd_progress(explorer->capture->env, "exploring the heap", 0, 0));
        }
        GD_TRY(ask_all(explorer));
    } while (explorer->learnt);
    return NULL;
}

static struct ghcdebug_error *listed_root(struct explorer *explorer, uint64_t index,
                                          uint64_t *address, const struct gd_info **info)
{
    GD_TRY(gd_queue_peek(explorer->capture->listed_roots, index, address));
    *address = gd_untag(*address);
    *info = NULL;
    return gd_unless_local(header_or_want(explorer, *address, info));
}

static struct ghcdebug_error *learn_root_types(struct explorer *explorer)
{
    do {
        explorer->learnt = false;
        for (uint64_t i = 0, address; i < gd_queue_length(explorer->capture->listed_roots); i++) {
            const struct gd_info *info;
            GD_TRY(listed_root(explorer, i, &address, &info));
            if (explorer->questions->len >= MOST_QUESTIONS)
                GD_TRY(ask_all(explorer));
        }
        GD_TRY(ask_all(explorer));
    } while (explorer->learnt);
    return NULL;
}

static struct ghcdebug_error *add_thread(struct explorer *explorer, uint64_t address)
{
    struct gd_thread thread = {0};
    GD_TRY(gd_unless_local(gd_decode_thread(&explorer->access, address, &thread)));
    return thread.finished ? NULL : add_root(explorer, address, GHCDEBUG_ROOT_THREAD);
}

/* The stub lists the threads, then each stable name followed by its object if that lives, and then
 * the stable pointers. A stable name keeps nothing alive, so what its object leads to may be gone.
 */
static struct ghcdebug_error *add_roots(struct explorer *explorer)
{
    struct gd_capture *capture = explorer->capture;
    bool after_name = false;
    uint64_t address;
    for (uint64_t i = 0; i < gd_queue_length(capture->listed_roots); i++) {
        const struct gd_info *info;
        GD_TRY(listed_root(explorer, i, &address, &info));
        bool is_name = info && gd_is_stable_name(&info->public);
        if (!is_name && !after_name)
            GD_TRY(info && info->public.type == GHCDEBUG_TSO
                       ? add_thread(explorer, address)
                       : add_root(explorer, address, GHCDEBUG_ROOT_STABLE_POINTER));
        after_name = is_name;
    }
    for (uint64_t i = 0; i < gd_queue_length(capture->saved); i++) {
        GD_TRY(gd_queue_peek(capture->saved, i, &address));
        GD_TRY(add_root(explorer, gd_untag(address), GHCDEBUG_ROOT_SAVED));
    }
    return NULL;
}

/* The stub lists only the first group of a compact region. One that is still being imported has
 * another process's addresses, which do not point to itself. */
static struct ghcdebug_error *complete_region(void *context, const struct ghcdebug_block *block)
{
    struct explorer *explorer = context;
    struct gd_groups *groups = &explorer->capture->groups;
    uint64_t group = block->address, region = group + GD_COMPACT_GROUP_HEADER;
    struct {
        uint64_t self, owner, next;
    } header = {0};
    while (gd_groups_compact(groups, group)) {
        GD_TRY(read_bytes(&explorer->access, group, &header, sizeof header));
        if (header.self != group || header.owner != region)
            break;
        GD_TRY(reach(explorer, region, 0));
        group = header.next;
        if (group % GD_BLOCK || !gd_groups_in_heap(groups, group) || gd_groups_have(groups, group))
            break;
        want(explorer, GD_COMMAND_BLOCK, group, 0);
        GD_TRY(ask_all(explorer));
    }
    return NULL;
}

static struct ghcdebug_error *run(struct explorer *explorer)
{
    struct gd_capture *capture = explorer->capture;
    GD_TRY(gd_settle_layout(capture));
    GD_TRY(gd_groups_list(&capture->groups, complete_region, explorer));
    GD_TRY(learn_root_types(explorer));
    GD_TRY(add_roots(explorer));
    GD_TRY(walk(explorer));
    GHashTableIter loose;
    g_hash_table_iter_init(&loose, capture->loose);
    for (void *address, *size; g_hash_table_iter_next(&loose, &address, &size);)
        gd_groups_cover(&capture->groups, GPOINTER_TO_SIZE(address), GPOINTER_TO_SIZE(size));
    return NULL;
}

struct ghcdebug_error *gd_explore(struct gd_capture *capture, gd_ask_fn *ask, void *context)
{
    struct gd_mirror *seen = gd_mirror_new(capture->env->tmpdir);
    struct explorer explorer = {
        .access = {&capture->layout, read_bytes, find_info},
        .capture = capture,
        .ask = ask,
        .context = context,
        .memory = gd_pages_new(capture, capture->memory, MEMORY_PAGES),
        .seen = gd_pages_new(capture, seen, SEEN_PAGES),
        .ready = gd_queue_new(capture->env->tmpdir),
        .waiting = gd_queue_new(capture->env->tmpdir),
        .questions = g_array_new(FALSE, FALSE, sizeof(struct gd_question)),
        .asked = g_hash_table_new(NULL, NULL),
    };
    struct ghcdebug_error *err = run(&explorer);
    g_free(explorer.memory);
    g_free(explorer.seen);
    gd_mirror_free(seen);
    gd_queue_free(explorer.ready);
    gd_queue_free(explorer.waiting);
    g_array_unref(explorer.questions);
    g_hash_table_unref(explorer.asked);
    return err;
}
