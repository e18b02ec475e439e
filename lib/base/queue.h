/* A first-in, first-out queue of words in at most 1.2 MiB. The rest waits in a temporary file. */
#ifndef GD_BASE_QUEUE_H
#define GD_BASE_QUEUE_H

#include "base/error.h"

struct gd_queue;

struct gd_queue *gd_queue_new(const char *tmpdir);
uint64_t gd_queue_length(const struct gd_queue *queue);
struct ghcdebug_error *gd_queue_push(struct gd_queue *queue, uint64_t word);
/* The queue must not be empty. */
struct ghcdebug_error *gd_queue_pop(struct gd_queue *queue, uint64_t *word);
/* The word `index` places from the front, which stays. Fast for neighbouring indexes. */
struct ghcdebug_error *gd_queue_peek(struct gd_queue *queue, uint64_t index, uint64_t *word);
void gd_queue_free(struct gd_queue *queue);

#endif
