/* Where each weak pointer's value is the next one's key, a round over all of them settles just one.
 * So after a few rounds the sweeps look out for the waiting keys. This only hurries things: the
 * weak pointers stay in the queue, and the next round settles them as usual. */
#include "walk/walker.h"

#define MOST_WATCHED (1U << 18)

struct tie {
    uint64_t key, weak;
};

static int compare_keys(const void *left, const void *right)
{
    const struct tie *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void gd_worker_notice_keys(struct gd_worker *worker, uint64_t base, uint64_t swept)
{
    struct gd_walker *walker = worker->walker;
    const struct tie *first = (const void *)walker->watched->data,
                     *end = first + walker->watched->len;
    for (size_t i = 0; i < MIN(swept, GD_WINDOW_WORDS); i++) {
        struct tie wanted = {base + worker->queue[i] * GD_WORD, 0};
        const struct tie *tie =
            bsearch(&wanted, first, walker->watched->len, sizeof *tie, compare_keys);
        while (tie && tie > first && tie[-1].key == wanted.key)
            tie--;
        for (; tie && tie < end && tie->key == wanted.key; tie++)
            g_array_append_val(walker->woken, tie->weak);
    }
}

static struct ghcdebug_error *follow(struct gd_walker *walker)
{
    uint64_t count = MIN(gd_queue_length(walker->weaks) / 2, MOST_WATCHED);
    for (uint64_t i = 0; i < count; i++) {
        struct tie tie;
        GD_TRY(gd_queue_peek(walker->weaks, 2 * i, &tie.weak));
        GD_TRY(gd_queue_peek(walker->weaks, 2 * i + 1, &tie.key));
        g_array_append_val(walker->watched, tie);
    }
    g_array_sort(walker->watched, compare_keys);
    do {
        for (guint i = 0; i < walker->woken->len; i++)
            GD_TRY(gd_unless_local(gd_walker_reach_weak_fields(
                walker, g_array_index(walker->woken, uint64_t, i), true)));
        g_array_set_size(walker->woken, 0);
        GD_TRY(gd_walker_drain(walker));
    } while (walker->woken->len);
    return NULL;
}

struct ghcdebug_error *gd_walker_drain_chains(struct gd_walker *walker)
{
    walker->watched = g_array_sized_new(FALSE, FALSE, sizeof(struct tie), 1);
    walker->woken = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct ghcdebug_error *err = follow(walker);
    g_clear_pointer(&walker->watched, g_array_unref);
    g_clear_pointer(&walker->woken, g_array_unref);
    return err;
}
