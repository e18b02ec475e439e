#include "source/ghc_debug/survey.h"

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

struct survey {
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

static void want(struct survey *survey, enum gd_command command, uint64_t address, uint64_t count)
{
    if (survey->ask && address >= GD_BLOCK && address < GD_ADDRESS_LIMIT && address % GD_WORD == 0)
        g_array_append_vals(survey->questions,
                            &(struct gd_question){command, (uint32_t)count, address}, 1);
}

static struct ghcdebug_error *ask_all(struct survey *survey)
{
    if (!survey->questions->len)
        return NULL;
    GD_TRY(survey->ask(survey->context, (const struct gd_question *)survey->questions->data,
                       survey->questions->len));
    g_array_set_size(survey->questions, 0);
    gd_pages_forget(survey->memory);
    survey->learnt = true;
    return gd_settle_layout(survey->capture);
}

static bool is_held(struct survey *survey, uint64_t address)
{
    struct gd_capture *capture = survey->capture;
    if (gd_groups_hold(&capture->groups, address) ||
        address - survey->loose.address < survey->loose.size)
        return true;
    void *size = g_hash_table_lookup(capture->loose, GSIZE_TO_POINTER(address));
    if (size)
        survey->loose = (struct gd_range){address, GPOINTER_TO_SIZE(size)};
    return size != NULL;
}

static struct ghcdebug_error *not_yet(void)
{
    return ghcdebug_error_new(GHCDEBUG_ERR_MISSING, "not known yet");
}

static struct ghcdebug_error *read_bytes(struct gd_access *access, uint64_t address, void *into,
                                         size_t size)
{
    struct survey *survey = (struct survey *)access;
    if (size && !(is_held(survey, address) && is_held(survey, address + size - 1)))
        return not_yet();
    for (size_t done = 0, part; done < size; done += part) {
        uint8_t *bytes;
        part = MIN(size - done, GD_BLOCK - (address + done) % GD_BLOCK);
        GD_TRY(gd_pages_at(survey->memory, address + done, false, &bytes));
        memcpy((char *)into + done, bytes, part);
    }
    return NULL;
}

static const struct gd_info *info_or_want(struct survey *survey, uint64_t pointer)
{
    struct gd_capture *capture = survey->capture;
    const struct gd_table *table = g_hash_table_lookup(capture->tables, GSIZE_TO_POINTER(pointer));
    if (!table && survey->ask && !gd_groups_in_heap(&capture->groups, pointer)) {
        gd_capture_table(capture, pointer);
        want(survey, GD_COMMAND_INFO_TABLES, pointer, 0);
    }
    return table && table->info.public.type ? &table->info : NULL;
}

static struct ghcdebug_error *find_info(struct gd_access *access, uint64_t pointer,
                                        const struct gd_info **out)
{
    *out = info_or_want((struct survey *)access, pointer);
    return *out ? NULL : not_yet();
}

/* The record of the closure at `address`. If that takes a question first, `*out` is NULL. */
static struct ghcdebug_error *header_or_want(struct survey *survey, uint64_t address,
                                             const struct gd_info **out)
{
    uint64_t pointer;
    *out = NULL;
    if (!is_held(survey, address)) {
        if (survey->ask && g_hash_table_add(survey->asked, GSIZE_TO_POINTER(address)))
            want(survey, GD_COMMAND_CLOSURES, address, 0);
        return NULL;
    }
    GD_TRY(gd_read_word(&survey->access, address, &pointer));
    *out = info_or_want(survey, pointer);
    return NULL;
}

static struct ghcdebug_error *reach(struct survey *survey, uint64_t address, uint64_t how)
{
    /* No closure starts at another's second word, so that bit stands for the weak list. */
    uint64_t word = address / GD_WORD + how;
    uint8_t *seen, bit = (uint8_t)(1U << word % 8);
    if (!address || address >= GD_ADDRESS_LIMIT)
        return NULL;
    GD_TRY(gd_pages_at(survey->seen, word / 8, true, &seen));
    if (*seen & bit)
        return NULL;
    *seen |= bit;
    if (survey->nearby_count == MOST_NEARBY)
        return gd_queue_push(survey->ready, address + how);
    survey->nearby[survey->nearby_count++] = address + how;
    return NULL;
}

static struct ghcdebug_error *add_root(struct survey *survey, uint64_t address,
                                       enum ghcdebug_root_kind kind)
{
    GD_TRY(gd_queue_push(survey->capture->roots, address));
    GD_TRY(gd_queue_push(survey->capture->roots, kind));
    return reach(survey, address, 0);
}

static bool on_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct survey *survey = context;
    survey->err = reach(survey, edge->target, 0);
    return !survey->err;
}

static void want_bitmap(struct survey *survey, const struct gd_info *info, uint64_t address,
                        uint64_t count)
{
    struct gd_table *table = gd_capture_table(survey->capture, info->public.pointer);
    if (count <= table->asked_bits || count > UINT16_MAX)
        return;
    table->asked_bits = (uint32_t)count;
    bool is_frame = info->public.type == GHCDEBUG_RET_BIG;
    want(survey, is_frame ? GD_COMMAND_FRAME_LAYOUT : GD_COMMAND_ARGUMENT_LAYOUT, address, count);
}

/* The stub takes any function for compiled code, so it must not be asked about byte code. */
static struct ghcdebug_error *want_arguments(struct survey *survey, uint64_t slot, uint64_t end)
{
    uint64_t function;
    const struct gd_info *info;
    GD_TRY(gd_read_word(&survey->access, slot, &function));
    GD_TRY(header_or_want(survey, gd_untag(function), &info));
    if (info && info->public.type >= GHCDEBUG_FUN && info->public.type <= GHCDEBUG_FUN_STATIC)
        want_bitmap(survey, info, gd_untag(function), (end - slot) / GD_WORD - 1);
    return NULL;
}

static struct ghcdebug_error *want_bitmaps(struct survey *survey,
                                           const struct ghcdebug_closure *closure)
{
    uint64_t slot = gd_applied_function_slot(survey->access.layout, closure), at, end;
    if (slot)
        return want_arguments(survey, slot, closure->address + closure->size);
    GD_TRY(gd_decode_stack_range(&survey->access, closure, &at, &end));
    for (struct ghcdebug_frame frame; at < end; at += frame.size) {
        uint64_t pointer;
        GD_TRY(gd_read_word(&survey->access, at, &pointer));
        const struct gd_info *info = info_or_want(survey, pointer);
        if (info && info->public.type == GHCDEBUG_RET_BIG)
            want_bitmap(survey, info, at, 1);
        GD_TRY(gd_decode_frame(&survey->access, at, end, &frame));
        if (frame.info->type == GHCDEBUG_RET_FUN)
            GD_TRY(want_arguments(survey, at + GD_RET_FUN_FUNCTION, at + frame.size));
    }
    return NULL;
}

/* The stub does not list the weak pointers, but each one leads to those made before it. */
static struct ghcdebug_error *follow_weak_list(struct survey *survey, uint64_t address,
                                               const struct gd_info *info)
{
    struct gd_weak weak;
    if (info->public.type != GHCDEBUG_WEAK && info->public.type != GHCDEBUG_CONSTR)
        return NULL;
    GD_TRY(gd_decode_weak(&survey->access, address, &weak));
    if (info->public.type == GHCDEBUG_WEAK)
        GD_TRY(add_root(survey, address, GHCDEBUG_ROOT_WEAK));
    return reach(survey, weak.next, ON_WEAK_LIST);
}

static struct ghcdebug_error *note_cost_centre(struct survey *survey, uint64_t address)
{
    /* A compact region's contents may have been made by another process. */
    uint64_t stack;
    if (!survey->ask || gd_groups_compact(&survey->capture->groups, address))
        return NULL;
    GD_TRY(gd_read_word(&survey->access, address + GD_WORD, &stack));
    if (stack)
        gd_capture_stack(survey->capture, stack);
    return NULL;
}

static struct ghcdebug_error *follow(struct survey *survey, uint64_t address,
                                     const struct gd_info *info)
{
    struct gd_access *access = &survey->access;
    struct ghcdebug_closure closure = {.address = address, .info = &info->public};
    if (access->layout->header_size > GD_WORD)
        GD_TRY(note_cost_centre(survey, address));
    if (info->public.type == GHCDEBUG_WEAK)
        GD_TRY(reach(survey, address, ON_WEAK_LIST));
    /* Decoding a black hole reads its target, which is only asked for once the edge is followed. */
    closure.size = gd_fixed_outline(access->layout, info).size;
    if (!closure.size && info->public.type != GHCDEBUG_BLACKHOLE)
        GD_TRY(gd_decode_closure(access, address, &closure));
    struct ghcdebug_error *err = gd_decode_edges(access, &closure, on_edge, survey);
    if (survey->err) {
        ghcdebug_error_free(err);
        return g_steal_pointer(&survey->err);
    }
    if (err && gd_error_is_local(err)) {
        ghcdebug_error_free(err);
        GD_TRY(want_bitmaps(survey, &closure));
        return not_yet();
    }
    return err;
}

static struct ghcdebug_error *visit(struct survey *survey, uint64_t item)
{
    const struct gd_info *info;
    uint64_t address = gd_untag(item);
    struct ghcdebug_error *err = header_or_want(survey, address, &info);
    if (!err && info) {
        err = item & ON_WEAK_LIST ? follow_weak_list(survey, address, info)
                                  : follow(survey, address, info);
        if (!err)
            return NULL;
    }
    GD_TRY(gd_unless_local(err));
    return gd_queue_push(survey->waiting, item);
}

static struct ghcdebug_error *walk(struct survey *survey)
{
    do {
        struct gd_queue *answered = survey->waiting;
        for (uint64_t item; gd_queue_length(answered);) {
            GD_TRY(gd_queue_pop(answered, &item));
            GD_TRY(gd_queue_push(survey->ready, item));
        }
        survey->learnt = false;
        for (uint64_t item; survey->nearby_count || gd_queue_length(survey->ready);) {
            if (survey->nearby_count)
                item = survey->nearby[--survey->nearby_count];
            else
                GD_TRY(gd_queue_pop(survey->ready, &item));
            GD_TRY(visit(survey, item));
            if (survey->questions->len >= MOST_QUESTIONS)
                GD_TRY(ask_all(survey));
            if (++survey->visited % 65536 == 0)
                GD_TRY(gd_progress(survey->capture->env, "surveying the heap", 0, 0));
        }
        GD_TRY(ask_all(survey));
    } while (survey->learnt);
    return NULL;
}

static struct ghcdebug_error *listed_root(struct survey *survey, uint64_t index, uint64_t *address,
                                          const struct gd_info **info)
{
    GD_TRY(gd_queue_peek(survey->capture->listed_roots, index, address));
    *address = gd_untag(*address);
    *info = NULL;
    return gd_unless_local(header_or_want(survey, *address, info));
}

static struct ghcdebug_error *learn_root_types(struct survey *survey)
{
    do {
        survey->learnt = false;
        for (uint64_t i = 0, address; i < gd_queue_length(survey->capture->listed_roots); i++) {
            const struct gd_info *info;
            GD_TRY(listed_root(survey, i, &address, &info));
            if (survey->questions->len >= MOST_QUESTIONS)
                GD_TRY(ask_all(survey));
        }
        GD_TRY(ask_all(survey));
    } while (survey->learnt);
    return NULL;
}

static struct ghcdebug_error *add_thread(struct survey *survey, uint64_t address)
{
    struct gd_thread thread = {0};
    GD_TRY(gd_unless_local(gd_decode_thread(&survey->access, address, &thread)));
    return thread.finished ? NULL : add_root(survey, address, GHCDEBUG_ROOT_THREAD);
}

/* The stub lists the threads, then each stable name followed by its object if that lives, and then
 * the stable pointers. A stable name keeps nothing alive, so what its object leads to may be gone.
 */
static struct ghcdebug_error *add_roots(struct survey *survey)
{
    struct gd_capture *capture = survey->capture;
    bool after_name = false;
    uint64_t address;
    for (uint64_t i = 0; i < gd_queue_length(capture->listed_roots); i++) {
        const struct gd_info *info;
        GD_TRY(listed_root(survey, i, &address, &info));
        bool is_name = info && gd_is_stable_name(&info->public);
        if (!is_name && !after_name)
            GD_TRY(info && info->public.type == GHCDEBUG_TSO
                       ? add_thread(survey, address)
                       : add_root(survey, address, GHCDEBUG_ROOT_STABLE_POINTER));
        after_name = is_name;
    }
    for (uint64_t i = 0; i < gd_queue_length(capture->saved); i++) {
        GD_TRY(gd_queue_peek(capture->saved, i, &address));
        GD_TRY(add_root(survey, gd_untag(address), GHCDEBUG_ROOT_SAVED));
    }
    return NULL;
}

/* The stub lists only the first group of a compact region. One that is still being imported has
 * another process's addresses, which do not point to itself. */
static struct ghcdebug_error *complete_region(void *context, const struct ghcdebug_block *block)
{
    struct survey *survey = context;
    struct gd_groups *groups = &survey->capture->groups;
    uint64_t group = block->address, region = group + GD_COMPACT_GROUP_HEADER;
    struct {
        uint64_t self, owner, next;
    } header = {0};
    while (gd_groups_compact(groups, group)) {
        GD_TRY(read_bytes(&survey->access, group, &header, sizeof header));
        if (header.self != group || header.owner != region)
            break;
        GD_TRY(reach(survey, region, 0));
        group = header.next;
        if (group % GD_BLOCK || !gd_groups_in_heap(groups, group) || gd_groups_hold(groups, group))
            break;
        want(survey, GD_COMMAND_BLOCK, group, 0);
        GD_TRY(ask_all(survey));
    }
    return NULL;
}

static struct ghcdebug_error *run(struct survey *survey)
{
    struct gd_capture *capture = survey->capture;
    GD_TRY(gd_settle_layout(capture));
    GD_TRY(gd_groups_list(&capture->groups, complete_region, survey));
    GD_TRY(learn_root_types(survey));
    GD_TRY(add_roots(survey));
    GD_TRY(walk(survey));
    GHashTableIter loose;
    g_hash_table_iter_init(&loose, capture->loose);
    for (void *address, *size; g_hash_table_iter_next(&loose, &address, &size);)
        gd_groups_cover(&capture->groups, GPOINTER_TO_SIZE(address), GPOINTER_TO_SIZE(size));
    return NULL;
}

struct ghcdebug_error *gd_survey(struct gd_capture *capture, gd_ask_fn *ask, void *context)
{
    struct gd_mirror *seen = gd_mirror_new(capture->env->tmpdir);
    struct survey survey = {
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
    struct ghcdebug_error *err = run(&survey);
    gd_pages_free(survey.memory);
    gd_pages_free(survey.seen);
    gd_mirror_free(seen);
    gd_queue_free(survey.ready);
    gd_queue_free(survey.waiting);
    g_array_unref(survey.questions);
    g_hash_table_unref(survey.asked);
    return err;
}
