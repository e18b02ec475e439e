#include "snapshot/read/memory.h"

#include "base/ledger.h"
#include "snapshot/read/sparse.h"

#include <stdatomic.h>

/* A desk is the room that one thread needs to decode a window. Those that served a small read are
 * the last to be used again, as the next small read is likely to be from the same window. */
struct desk {
    struct gd_unpacker unpacker;
    uint8_t *window;
    const struct gd_index_entry *unpacked;
    uint64_t last_use;
    bool busy;
};

#define MOST_DESKS 8
#define DESK_BYTES (3 * GD_MIB)

struct gd_snapshot_memory {
    const struct gd_snapshot_file *file;
    struct gd_records windows;
    GMutex lock;
    GCond freed;
    struct desk desks[MOST_DESKS];
    size_t desk_count;
    uint64_t clock;
    struct gd_sparse_window *_Atomic *sparse; /* By window. */
    uint64_t sparse_room;
};

struct gd_snapshot_memory *gd_snapshot_memory_new(const struct gd_snapshot_file *file)
{
    struct gd_snapshot_memory *memory = g_new0(struct gd_snapshot_memory, 1);
    memory->file = file;
    memory->windows = gd_snapshot_records(file, GD_RECORD_WINDOW);
    memory->desk_count =
        CLAMP(gd_ledger_share(file->env, GD_SHARE_SNAPSHOT) / DESK_BYTES, 2, MOST_DESKS);
    memory->sparse = g_malloc0_n(memory->windows.count, sizeof *memory->sparse);
    /* The heap layer caches no static pages of a snapshot. */
    memory->sparse_room = gd_ledger_share(file->env, GD_SHARE_STATICS);
    g_mutex_init(&memory->lock);
    g_cond_init(&memory->freed);
    return memory;
}

uint64_t gd_snapshot_memory_bound(const struct gd_snapshot_memory *memory)
{
    return memory->desk_count * DESK_BYTES;
}

/* The idle desk that holds the window, or else the one that was used longest ago. */
static struct desk *best_idle_desk(struct gd_snapshot_memory *memory,
                                   const struct gd_index_entry *window)
{
    struct desk *best = NULL;
    for (struct desk *desk = memory->desks; desk < memory->desks + memory->desk_count; desk++) {
        if (!desk->busy && desk->unpacked == window)
            return desk;
        if (!desk->busy && (!best || desk->last_use < best->last_use))
            best = desk;
    }
    return best;
}

static struct desk *take_desk(struct gd_snapshot_memory *memory,
                              const struct gd_index_entry *window, bool to_keep)
{
    struct desk *desk;
    g_mutex_lock(&memory->lock);
    while (!(desk = best_idle_desk(memory, window)))
        g_cond_wait(&memory->freed, &memory->lock);
    desk->busy = true;
    if (to_keep)
        desk->last_use = ++memory->clock;
    g_mutex_unlock(&memory->lock);
    return desk;
}

static void leave_desk(struct gd_snapshot_memory *memory, struct desk *desk)
{
    if (!desk)
        return;
    g_mutex_lock(&memory->lock);
    desk->busy = false;
    g_cond_signal(&memory->freed);
    g_mutex_unlock(&memory->lock);
}

static struct ghcdebug_error *decode(const struct gd_snapshot_file *file, struct desk *desk,
                                     const struct gd_index_entry *window)
{
    if (desk->unpacked == window)
        return NULL;
    desk->unpacked = NULL;
    if (!desk->window)
        desk->window = g_malloc(GD_MEGABLOCK);
    GD_TRY(gd_unpack(file, window, &desk->unpacker));
    if (!gd_decode_window(desk->unpacker.plain, desk->unpacker.size, desk->window))
        return gd_snapshot_corrupt(file, "a window cannot be decoded");
    desk->unpacked = window;
    return NULL;
}

static void keep_sparse(struct gd_snapshot_memory *memory, const struct desk *desk)
{
    size_t number = (size_t)(desk->unpacked - memory->windows.entries);
    g_mutex_lock(&memory->lock);
    if (!memory->sparse[number] && memory->sparse_room) {
        memory->sparse[number] = gd_sparse_window_new(desk->window, &memory->sparse_room);
        if (!memory->sparse[number])
            memory->sparse_room = 0;
    }
    g_mutex_unlock(&memory->lock);
}

/* Leaves `*desk` taken, as the next read of a batch is likely to be from the same window. */
static struct ghcdebug_error *read_one(struct gd_snapshot_memory *memory, struct gd_read *read,
                                       struct desk **desk)
{
    for (read->got = 0; read->got < read->size;) {
        uint64_t address = read->address + read->got;
        size_t offset = address % GD_MEGABLOCK;
        size_t size = MIN(read->size - read->got, GD_MEGABLOCK - offset);
        const struct gd_index_entry *window = gd_record_for_key(memory->windows, address);
        if (!window || window->key != address - offset)
            break;
        const struct gd_sparse_window *sparse = memory->sparse[window - memory->windows.entries];
        if (sparse) {
            gd_sparse_window_read(sparse, offset, (uint8_t *)read->into + read->got, size);
            read->got += size;
            continue;
        }
        if (!*desk || (*desk)->unpacked != window) {
            leave_desk(memory, *desk);
            *desk = take_desk(memory, window, size <= GD_BLOCK);
            GD_TRY(decode(memory->file, *desk, window));
            if (read->size < GD_BLOCK) /* The heap itself is read by the page. */
                keep_sparse(memory, *desk);
        }
        memcpy((char *)read->into + read->got, (*desk)->window + offset, size);
        read->got += size;
    }
    return NULL;
}

struct ghcdebug_error *gd_snapshot_memory_read(struct gd_snapshot_memory *memory,
                                               struct gd_read *reads, size_t count)
{
    struct desk *desk = NULL;
    struct ghcdebug_error *err = NULL;
    for (size_t i = 0; i < count && !err; i++)
        err = read_one(memory, &reads[i], &desk);
    leave_desk(memory, desk);
    return err;
}

void gd_snapshot_memory_free(struct gd_snapshot_memory *memory)
{
    for (size_t i = 0; i < memory->desk_count; i++) {
        gd_unpacker_clear(&memory->desks[i].unpacker);
        g_free(memory->desks[i].window);
    }
    for (size_t i = 0; i < memory->windows.count; i++)
        g_free(memory->sparse[i]);
    g_free(memory->sparse);
    g_mutex_clear(&memory->lock);
    g_cond_clear(&memory->freed);
    g_free(memory);
}
