#include "base/queue.h"

#include "base/file.h"

#include <fcntl.h>
#include <glib.h>

#define PAGE_WORDS 8192
#define PAGE_BYTES (PAGE_WORDS * sizeof(uint64_t))
#define FIRST_WORDS (16 * PAGE_WORDS)
#define NO_PAGE UINT64_MAX

/* Words are numbered as they are pushed. The first ones stay in memory, so that a short queue needs
 * no file. After those, `back` is the page being filled and `front` a copy of the last one read. */
struct gd_queue {
    uint64_t pushed, popped;
    uint64_t front_page;
    struct gd_temp file;
    uint64_t first[FIRST_WORDS], front[PAGE_WORDS], back[PAGE_WORDS];
};

struct gd_queue *gd_queue_new(const char *tmpdir)
{
    struct gd_queue *queue = g_new(struct gd_queue, 1);
    queue->pushed = queue->popped = 0;
    queue->front_page = NO_PAGE;
    gd_temp_init(&queue->file, tmpdir);
    return queue;
}

uint64_t gd_queue_length(const struct gd_queue *queue)
{
    return queue->pushed - queue->popped;
}

struct ghcdebug_error *gd_queue_push(struct gd_queue *queue, uint64_t word)
{
    uint64_t number = queue->pushed;
    if (number < FIRST_WORDS) {
        queue->first[number] = word;
    } else {
        queue->back[number % PAGE_WORDS] = word;
        if (number % PAGE_WORDS == PAGE_WORDS - 1)
            GD_TRY(gd_temp_write(&queue->file, number / PAGE_WORDS * PAGE_BYTES, queue->back,
                                 PAGE_BYTES));
    }
    queue->pushed++;
    return NULL;
}

struct ghcdebug_error *gd_queue_peek(struct gd_queue *queue, uint64_t index, uint64_t *word)
{
    uint64_t number = queue->popped + index, page = number / PAGE_WORDS;
    if (number < FIRST_WORDS) {
        *word = queue->first[number];
        return NULL;
    }
    bool in_back = page == queue->pushed / PAGE_WORDS;
    if (!in_back && page != queue->front_page) {
        queue->front_page = NO_PAGE;
        GD_TRY(gd_temp_read(&queue->file, page * PAGE_BYTES, queue->front, PAGE_BYTES));
        queue->front_page = page;
    }
    *word = (in_back ? queue->back : queue->front)[number % PAGE_WORDS];
    return NULL;
}

struct ghcdebug_error *gd_queue_pop(struct gd_queue *queue, uint64_t *word)
{
    GD_TRY(gd_queue_peek(queue, 0, word));
    queue->popped++;
    /* This only saves disk, so a file system without holes is no error. */
    if (queue->popped > FIRST_WORDS && queue->popped % PAGE_WORDS == 0)
        fallocate(queue->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)((queue->popped - PAGE_WORDS) * sizeof *word), PAGE_BYTES);
    if (queue->popped == queue->pushed) {
        queue->pushed = queue->popped = 0;
        queue->front_page = NO_PAGE;
    }
    return NULL;
}

void gd_queue_free(struct gd_queue *queue)
{
    if (queue)
        gd_temp_deinit(&queue->file);
    g_free(queue);
}
