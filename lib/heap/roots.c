/* The roots that the source gives, and the runtime's lists followed from their heads. */
#include "base/cycle.h"
#include "heap/reader.h"
#include "rts/thread.h"

#include <inttypes.h>

union packed_root {
    struct {
        uint64_t address : 56, kind : 7, is_list : 1;
    };
    uint64_t word;
};

static struct ghcdebug_error *keep_root(void *context, const struct gd_root *root)
{
    union packed_root packed = {.address = MIN(gd_untag(root->address), GD_ADDRESS_LIMIT),
                                .kind = root->kind,
                                .is_list = root->is_list};
    return gd_queue_push(context, packed.word);
}

struct ghcdebug_error *gd_roots_load(struct ghcdebug_heap *heap)
{
    heap->roots = gd_queue_new(heap->source->env->tmpdir);
    return heap->source->ops->roots(heap->source, keep_root, heap->roots);
}

/* Reads one link of a list: whether the closure is a root, and the next one or 0. */
static struct ghcdebug_error *read_link(struct ghcdebug_reader *reader,
                                        const struct ghcdebug_root *root, bool *is_root,
                                        uint64_t *next)
{
    struct gd_access *access = &reader->access;
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_closure(reader, root->address, &closure));
    enum ghcdebug_type type = closure.info->type;
    bool in_heap = !(closure.flags & GHCDEBUG_CLOSURE_STATIC);
    *is_root = false;
    *next = 0;
    if (root->kind == GHCDEBUG_ROOT_THREAD && !in_heap)
        return NULL; /* END_TSO_QUEUE */
    if (root->kind == GHCDEBUG_ROOT_THREAD && type == GHCDEBUG_TSO) {
        /* Even a deadlocked thread lives: the collector wakes it with an exception. */
        struct gd_thread thread;
        GD_TRY(gd_decode_thread(access, root->address, &thread));
        *is_root = !thread.finished;
        *next = thread.next;
    } else if (root->kind == GHCDEBUG_ROOT_WEAK &&
               (type == GHCDEBUG_WEAK || type == GHCDEBUG_CONSTR)) {
        /* One that was finalized by hand is a DEAD_WEAK constructor, and still on the list. */
        struct gd_weak weak;
        GD_TRY(gd_decode_weak(access, root->address, &weak));
        *is_root = type == GHCDEBUG_WEAK;
        *next = weak.next;
    } else if (root->kind == GHCDEBUG_ROOT_CAF && !in_heap) {
        GD_TRY(gd_read_word(
            access, root->address + access->layout->header_size + GD_CAF_LINK_OFFSET, next));
        *is_root = true;
        *next = gd_untag(*next);
    } else {
        return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, root->address,
                           "the %s at 0x%" PRIx64
                           " does not belong on the runtime's list that leads to it",
                           closure.info->key, root->address);
    }
    return NULL;
}

static struct ghcdebug_error *follow_list(struct ghcdebug_heap *heap, struct ghcdebug_root root,
                                          ghcdebug_root_fn *each, void *context, bool *more)
{
    struct gd_cycle cycle = {0};
    for (uint64_t next; root.address && *more; root.address = next) {
        bool is_root;
        if (gd_cycle_closes(&cycle, root.address))
            return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, root.address,
                               "one of the runtime's lists loops at 0x%" PRIx64, root.address);
        GD_TRY(gd_check_cancel(heap->source->env));
        GD_TRY(read_link(heap->reader, &root, &is_root, &next));
        *more = !is_root || each(context, &root);
    }
    return NULL;
}

struct ghcdebug_error *ghcdebug_heap_roots(struct ghcdebug_heap *heap, ghcdebug_root_fn *each,
                                           void *context)
{
    struct ghcdebug_error *first_problem = NULL;
    bool more = true;
    for (uint64_t i = 0; more && i < gd_queue_length(heap->roots); i++) {
        union packed_root packed = {.word = 0};
        struct ghcdebug_error *err = gd_queue_peek(heap->roots, i, &packed.word);
        struct ghcdebug_root root = {packed.address, packed.kind};
        if (!err && packed.is_list)
            err = follow_list(heap, root, each, context, &more);
        else if (!err)
            more = each(context, &root);
        if (err && !gd_error_is_local(err)) {
            ghcdebug_error_free(first_problem);
            return err;
        }
        first_problem = gd_first_error(first_problem, err);
    }
    return first_problem;
}
