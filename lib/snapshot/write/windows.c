/* Builds and compresses windows on several threads, and writes them by rising address. */
#include "snapshot/write/writer.h"

#include "base/ledger.h"
#include "base/sort.h"
#include "base/thread.h"

/* What the walk's bitmaps and the heap's cache leave of the limit is shared out in these. */
#define LIMIT_PER_WORKER (32 * GD_MIB)

/* So that a worker can go on to its next window while an earlier one is still being built. */
#define RECORDS_PER_WORKER 2

struct record {
    struct gd_packer packer;
    bool is_ready;
};

struct crew {
    struct gd_snapshot_writer *writer;
    GArray *addresses;
    GMutex lock;
    GCond room;
    struct record *records; /* A ring, from the one to be written next to the last one taken. */
    size_t record_count, taken, written;
    bool is_writing;
    struct ghcdebug_error *err;
};

struct worker {
    struct crew *crew;
    struct gd_window_builder *builder;
    GThread *thread; /* NULL for the caller's own. */
    bool reports;
};

static GArray *window_addresses(const struct gd_snapshot_writer *writer)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t done = 0;
    for (size_t i = 0; i < writer->statics.placed->len; i++) {
        const struct gd_static *placed =
            &g_array_index(writer->statics.placed, struct gd_static, i);
        uint64_t at = MAX(done, placed->address - placed->address % GD_MEGABLOCK);
        for (; at < placed->address + placed->size; at += GD_MEGABLOCK) {
            if (gd_heap_window_of(writer->heap, at) == GD_NO_WINDOW)
                g_array_append_val(addresses, at);
        }
        done = at;
    }
    for (uint32_t window = 0; window < gd_heap_window_count(writer->heap); window++)
        g_array_append_vals(addresses, &(uint64_t){gd_heap_window_address(writer->heap, window)},
                            1);
    g_array_sort(addresses, gd_compare_addresses);
    return addresses;
}

static struct record *record_of(const struct crew *crew, size_t index)
{
    return &crew->records[index % crew->record_count];
}

static struct ghcdebug_error *pack_window(struct worker *worker, size_t index)
{
    const GArray *addresses = worker->crew->addresses;
    uint64_t address = g_array_index(addresses, uint64_t, index);
    const uint8_t *plain;
    size_t size;
    if (worker->reports)
        GD_TRY(gd_progress(gd_heap_env(worker->crew->writer->heap), "writing", index * GD_MEGABLOCK,
                           addresses->len * GD_MEGABLOCK));
    GD_TRY(gd_build_window(worker->builder, address, &plain, &size));
    return gd_pack(&record_of(worker->crew, index)->packer, GD_RECORD_WINDOW, address, plain, size);
}

/* With the lock, which it gives up while it writes. */
static void write_ready(struct crew *crew)
{
    for (struct record *next;
         !crew->err && !crew->is_writing && (next = record_of(crew, crew->written))->is_ready;) {
        crew->is_writing = true;
        g_mutex_unlock(&crew->lock);
        struct ghcdebug_error *err = gd_put_record(&crew->writer->output, &next->packer);
        g_mutex_lock(&crew->lock);
        crew->err = gd_first_error(crew->err, err);
        crew->is_writing = next->is_ready = false;
        crew->written++;
    }
    g_cond_broadcast(&crew->room);
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct crew *crew = worker->crew;
    g_mutex_lock(&crew->lock);
    while (!crew->err && crew->taken < crew->addresses->len) {
        if (crew->taken - crew->written == crew->record_count) {
            g_cond_wait(&crew->room, &crew->lock);
            continue;
        }
        size_t index = crew->taken++;
        g_mutex_unlock(&crew->lock);
        struct ghcdebug_error *err = pack_window(worker, index);
        g_mutex_lock(&crew->lock);
        crew->err = gd_first_error(crew->err, err);
        record_of(crew, index)->is_ready = true;
        write_ready(crew);
    }
    g_mutex_unlock(&crew->lock);
    return NULL;
}

struct ghcdebug_error *gd_write_windows(struct gd_snapshot_writer *writer)
{
    g_autoptr(GArray) addresses = window_addresses(writer);
    struct crew crew = {.writer = writer, .addresses = addresses};
    g_mutex_init(&crew.lock);
    g_cond_init(&crew.room);
    size_t count =
        MIN(gd_heap_workers(writer->heap),
            gd_ledger_share(gd_heap_env(writer->heap), GD_SHARE_WRITERS) / LIMIT_PER_WORKER);
    crew.record_count = count * RECORDS_PER_WORKER;
    crew.records = g_new0(struct record, crew.record_count);
    g_autofree struct worker *workers = g_new0(struct worker, count);
    for (size_t i = 0; i < count; i++)
        workers[i] = (struct worker){&crew, gd_window_builder_new(writer), .reports = i == 0};
    /* If a thread cannot be started, the others take its share. */
    for (size_t i = 1; i < count; i++)
        ghcdebug_error_free(gd_start_thread("snapshot", work, &workers[i], &workers[i].thread));
    work(&workers[0]);
    for (size_t i = 0; i < count; i++) {
        if (workers[i].thread)
            g_thread_join(workers[i].thread);
        gd_window_builder_free(workers[i].builder);
    }
    for (size_t i = 0; i < crew.record_count; i++)
        gd_packer_clear(&crew.records[i].packer);
    g_free(crew.records);
    g_mutex_clear(&crew.lock);
    g_cond_clear(&crew.room);
    return crew.err;
}
