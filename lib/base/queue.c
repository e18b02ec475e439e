#include "base/queue.h"

#include "base/file.h"

#include <fcntl.h>
#include <glib.h>

#define PAGE_WORDS 8192
#define PAGE_BYTES (PAGE_WORDS * sizeof(uint64_t))

/* Words are numbered as they are pushed. The page being filled is `back`; full pages are in the
 * file, and `front` is a copy of the one being emptied. */
struct gd_queue {
    uint64_t pushed, popped;
    uint64_t front_page;
    struct gd_temp file;
    uint64_t front[PAGE_WORDS], back[PAGE_WORDS];
};

struct gd_queue *gd_queue_new(const char *tmpdir)
{
    struct gd_queue *queue = g_new(struct gd_queue, 1);
    queue->pushed = queue->popped = 0;
    queue->front_page = UINT64_MAX;
    gd_temp_init(&queue->file, tmpdir);
    return queue;
}

uint64_t gd_queue_length(const struct gd_queue *queue)
{
    return queue->pushed - queue->popped;
}

struct ghcdebug_error *gd_queue_push(struct gd_queue *queue, uint64_t word)
{
    uint64_t page = queue->pushed / PAGE_WORDS;
    queue->back[queue->pushed++ % PAGE_WORDS] = word;
    if (queue->pushed % PAGE_WORDS)
        return NULL;
    if (queue->popped / PAGE_WORDS < page)
        return gd_temp_write(&queue->file, page * PAGE_BYTES, queue->back, PAGE_BYTES);
    memcpy(queue->front, queue->back, PAGE_BYTES);
    queue->front_page = page;
    return NULL;
}

struct ghcdebug_error *gd_queue_pop(struct gd_queue *queue, uint64_t *word)
{
    uint64_t page = queue->popped / PAGE_WORDS;
    bool in_back = page == queue->pushed / PAGE_WORDS;
    if (!in_back && page != queue->front_page) {
        GD_TRY(gd_temp_read(&queue->file, page * PAGE_BYTES, queue->front, PAGE_BYTES));
        /* Only saves disk, so a file system without holes is no error. */
        fallocate(queue->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(page * PAGE_BYTES), PAGE_BYTES);
        queue->front_page = page;
    }
    *word = (in_back ? queue->back : queue->front)[queue->popped++ % PAGE_WORDS];
    return NULL;
}

void gd_queue_free(struct gd_queue *queue)
{
    if (queue)
        gd_temp_deinit(&queue->file);
    g_free(queue);
}
