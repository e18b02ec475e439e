/* A file is a count of info records, and then for each column its length, its words and their
 * checksum. The checksum finds damage. The bounds keep a forged file from doing harm. */
#include "graph/stash.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A smaller graph is built in about a tenth of a second. */
#define LEAST_NODES 250000
#define WORDS_PER_READ 32768

static const char phase[] = "reading the saved graph";

/* Fletcher's. */
struct checksum {
    uint64_t sum, sum_of_sums;
};

static bool read_next(struct gd_stash *stash, void *into, size_t size)
{
    stash->offset += size;
    return stash->fd >= 0 &&
           gd_read_at(stash->fd, stash->offset - size, into, size) == (ssize_t)size;
}

void gd_stash_close(struct gd_stash *stash)
{
    if (stash->fd >= 0)
        close(stash->fd);
    stash->fd = -1;
}

struct gd_stash gd_stash_open(struct ghcdebug_graph *graph, const char *part)
{
    struct gd_stash stash = {.graph = graph, .fd = -1};
    g_autofree char *path =
        graph->end && graph->end < LEAST_NODES ? NULL : gd_stash_path(graph, part);
    struct stat status;
    if (path)
        stash.fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (stash.fd >= 0 && fstat(stash.fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)) &&
        read_next(&stash, &stash.infos, sizeof stash.infos)) {
        stash.size = (uint64_t)status.st_size;
        futimens(stash.fd, NULL);
    } else {
        gd_stash_close(&stash);
    }
    return stash;
}

/* Reads the next `length` words. */
static bool measure(struct gd_stash *stash, uint64_t length, struct checksum *out)
{
    g_autofree uint32_t *words = g_new(uint32_t, WORDS_PER_READ);
    struct checksum checksum = {length, 0};
    uint32_t largest = 0, half = 0, last = 0, falls = 0;
    for (uint64_t from = 0; from < length; from += WORDS_PER_READ) {
        uint64_t count = MIN(length - from, WORDS_PER_READ);
        if (!read_next(stash, words, count * sizeof *words) ||
            !gd_succeeded(gd_checkpoint(stash->graph, phase, from + count - 1, length)))
            return false;
        for (uint64_t i = 0; i < count; last = words[i++]) {
            checksum.sum_of_sums += checksum.sum += words[i];
            largest = MAX(largest, words[i]);
            half = MAX(half, words[i] & UINT16_MAX);
            falls |= words[i] < last;
        }
    }
    stash->largest = largest;
    stash->largest_half = MAX(half, largest >> 16);
    stash->rises = !falls;
    *out = checksum;
    return true;
}

bool gd_stash_take(struct gd_stash *stash, uint64_t length, struct gd_column **out)
{
    uint64_t words;
    struct checksum written, found;
    if (!read_next(stash, &words, sizeof words) || words > stash->size / sizeof(uint32_t) ||
        (length != GD_ANY_LENGTH && words != length))
        return false;
    *out = gd_column_new(stash->graph->store, words);
    return gd_column_adopt(*out, stash->fd, stash->offset) && measure(stash, words, &found) &&
           read_next(stash, &written, sizeof written) &&
           memcmp(&written, &found, sizeof found) == 0;
}

bool gd_stash_take_below(struct gd_stash *stash, uint64_t length, uint32_t bound,
                         struct gd_column **out)
{
    return gd_stash_take(stash, length, out) && stash->largest < bound;
}

bool gd_stash_take_small(struct gd_stash *stash, uint32_t bound, struct gd_column **out)
{
    if (!gd_stash_take(stash, GD_ANY_LENGTH, out))
        return false;
    uint64_t halves = (stash->graph->end + 1) / 2;
    (*out)->is_narrow = (*out)->length == halves;
    if ((*out)->is_narrow)
        return stash->largest_half < bound;
    return (*out)->length >= stash->graph->end && stash->largest < bound;
}

/* The nodes below `start` are known to end, and so are those with a bit. */
static bool climb_ends(struct ghcdebug_graph *graph, struct gd_column *before,
                       struct gd_column *ends, uint32_t start)
{
    uint64_t steps = 0;
    for (uint32_t node = start; node >= start && !gd_column_bit(ends, node);
         node = gd_before(before, node))
        if (++steps > before->length || !gd_may_go_on(graph, phase, steps))
            return false;
    for (uint32_t node = start; steps--; node = gd_before(before, node))
        gd_column_set_bit(ends, node);
    return true;
}

bool gd_stash_take_forest(struct gd_stash *stash, struct gd_column **out)
{
    struct ghcdebug_graph *graph = stash->graph;
    if (!gd_stash_take_below(stash, graph->end, graph->end, out) || gd_get(*out, GD_NO_NODE))
        return false;
    GD_SCRATCH *ends = gd_column_new(graph->store, graph->end / 32 + 1);
    GD_FOCUS(ends, *out);
    for (uint32_t node = 1; node < graph->end; node++)
        if (!gd_may_go_on(graph, phase, node) ||
            (gd_get(*out, node) > node && !climb_ends(graph, *out, ends, node)))
            return false;
    return true;
}

static struct ghcdebug_error *write_column(struct ghcdebug_graph *graph, struct gd_column *column,
                                           struct gd_output *output)
{
    struct checksum checksum = {column->length, 0};
    GD_TRY(gd_output_write(output, &column->length, sizeof column->length));
    for (uint64_t from = 0, count; from < column->length; from += count) {
        const uint32_t *words = gd_column_run(column, from, &count);
        GD_TRY(gd_store_error(graph->store));
        GD_TRY(gd_checkpoint(graph, "saving the graph", from + count - 1, column->length));
        for (uint64_t i = 0; words && i < count; i++)
            checksum.sum_of_sums += checksum.sum += words[i];
        GD_TRY(gd_output_write(output, words, count * sizeof *words));
    }
    return gd_output_write(output, &checksum, sizeof checksum);
}

static uint64_t bytes_for(const struct gd_column *column)
{
    return sizeof column->length + column->length * sizeof(uint32_t) + sizeof(struct checksum);
}

/* A column that is written here needs no temporary file, should it have to give up its memory. */
static struct ghcdebug_error *write_columns(struct ghcdebug_graph *graph,
                                            struct gd_column *const *columns, size_t count,
                                            struct gd_output *output)
{
    uint64_t infos = gd_heap_info_count(graph->heap), offset = sizeof infos;
    GD_TRY(gd_output_write(output, &infos, sizeof infos));
    for (size_t i = 0; i < count; offset += bytes_for(columns[i++])) {
        GD_TRY(write_column(graph, columns[i], output));
        if (columns[i]->flat)
            gd_column_adopt(columns[i], output->fd, offset + sizeof columns[i]->length);
    }
    return NULL;
}

void gd_stash_save(struct ghcdebug_graph *graph, const char *part, struct gd_column *const *columns,
                   size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        gd_column_seal(columns[i]);
        size += bytes_for(columns[i]);
    }
    if (graph->end < LEAST_NODES || !graph->summary.complete)
        return;
    g_autofree char *path = gd_stash_path(graph, part);
    struct gd_output output;
    if (!path)
        return;
    unlink(path); /* An output would follow a link, or wait on a pipe. */
    if (!gd_stash_make_room(path, size) || !gd_succeeded(gd_output_open(&output, path, GD_PRIVATE)))
        return;
    if (gd_succeeded(write_columns(graph, columns, count, &output)))
        ghcdebug_error_free(gd_output_commit(&output));
    else
        gd_output_abandon(&output);
}
