#include "snapshot/read/memory.h"

#include "base/ledger.h"
#include "snapshot/read/sparse.h"

#include <stdatomic.h>

/* A decoder is the room that one thread needs to decode a window. Those that served a small read
 * are the last to be used again, as the next small read is likely to be from the same window. */
struct decoder {
    struct gd_unpacker unpacker;
    uint8_t *window;
    const struct gd_index_entry *unpacked;
    uint64_t last_use;
    bool busy;
};

#define MOST_DECODERS 8
#define DECODER_BYTES (3 * GD_MIB)

struct gd_snapshot_memory {
    const struct gd_snapshot_file *file;
    struct gd_records windows;
    GMutex lock;
    GCond freed;
    struct decoder decoders[MOST_DECODERS];
    size_t decoder_count;
    uint64_t clock;
    struct gd_sparse_window *_Atomic *sparse; /* By window. */
    uint64_t sparse_room;
};

struct gd_snapshot_memory *gd_snapshot_memory_new(const struct gd_snapshot_file *file)
{
    struct gd_snapshot_memory *memory = g_new0(struct gd_snapshot_memory, 1);
    memory->file = file;
    memory->windows = gd_snapshot_records(file, GD_RECORD_WINDOW);
    memory->decoder_count =
        CLAMP(gd_ledger_share(file->env, GD_SHARE_SNAPSHOT) / DECODER_BYTES, 2, MOST_DECODERS);
    memory->sparse = g_malloc0_n(memory->windows.count, sizeof *memory->sparse);
    /* The heap layer caches no static pages of a snapshot. */
    memory->sparse_room = gd_ledger_share(file->env, GD_SHARE_STATICS);
    g_mutex_init(&memory->lock);
    g_cond_init(&memory->freed);
    return memory;
}

uint64_t gd_snapshot_memory_bound(const struct gd_snapshot_memory *memory)
{
    return memory->decoder_count * DECODER_BYTES;
}

/* The idle decoder that holds the window, or else the one that was used longest ago. */
static struct decoder *best_idle_decoder(struct gd_snapshot_memory *memory,
                                         const struct gd_index_entry *window)
{
    struct decoder *best = NULL;
    for (struct decoder *decoder = memory->decoders;
         decoder < memory->decoders + memory->decoder_count; decoder++) {
        if (!decoder->busy && decoder->unpacked == window)
            return decoder;
        if (!decoder->busy && (!best || decoder->last_use < best->last_use))
            best = decoder;
    }
    return best;
}

static struct decoder *take_decoder(struct gd_snapshot_memory *memory,
                                    const struct gd_index_entry *window, bool to_keep)
{
    struct decoder *decoder;
    g_mutex_lock(&memory->lock);
    while (!(decoder = best_idle_decoder(memory, window)))
        g_cond_wait(&memory->freed, &memory->lock);
    decoder->busy = true;
    if (to_keep)
        decoder->last_use = ++memory->clock;
    g_mutex_unlock(&memory->lock);
    return decoder;
}

static void leave_decoder(struct gd_snapshot_memory *memory, struct decoder *decoder)
{
    if (!decoder)
        return;
    g_mutex_lock(&memory->lock);
    decoder->busy = false;
    g_cond_signal(&memory->freed);
    g_mutex_unlock(&memory->lock);
}

static struct ghcdebug_error *decode(const struct gd_snapshot_file *file, struct decoder *decoder,
                                     const struct gd_index_entry *window)
{
    if (decoder->unpacked == window)
        return NULL;
    decoder->unpacked = NULL;
    if (!decoder->window)
        decoder->window = g_malloc(GD_MEGABLOCK);
    GD_TRY(gd_unpack(file, window, &decoder->unpacker));
    if (!gd_decode_window(decoder->unpacker.plain, decoder->unpacker.size, decoder->window))
        return gd_snapshot_corrupt(file, "a window cannot be decoded");
    decoder->unpacked = window;
    return NULL;
}

static void keep_sparse(struct gd_snapshot_memory *memory, const struct decoder *decoder)
{
    size_t number = (size_t)(decoder->unpacked - memory->windows.entries);
    g_mutex_lock(&memory->lock);
    if (!memory->sparse[number] && memory->sparse_room) {
        memory->sparse[number] = gd_sparse_window_new(decoder->window, &memory->sparse_room);
        if (!memory->sparse[number])
            memory->sparse_room = 0;
    }
    g_mutex_unlock(&memory->lock);
}

/* Leaves `*decoder` taken, as the next read of a batch is likely to be from the same window. */
static struct ghcdebug_error *read_one(struct gd_snapshot_memory *memory, struct gd_read *read,
                                       struct decoder **decoder)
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
        if (!*decoder || (*decoder)->unpacked != window) {
            leave_decoder(memory, *decoder);
            *decoder = take_decoder(memory, window, size <= GD_BLOCK);
            GD_TRY(decode(memory->file, *decoder, window));
            if (read->size < GD_BLOCK) /* The heap itself is read by the page. */
                keep_sparse(memory, *decoder);
        }
        memcpy((char *)read->into + read->got, (*decoder)->window + offset, size);
        read->got += size;
    }
    return NULL;
}

struct ghcdebug_error *gd_snapshot_memory_read(struct gd_snapshot_memory *memory,
                                               struct gd_read *reads, size_t count)
{
    struct decoder *decoder = NULL;
    struct ghcdebug_error *err = NULL;
    for (size_t i = 0; i < count && !err; i++)
        err = read_one(memory, &reads[i], &decoder);
    leave_decoder(memory, decoder);
    return err;
}

void gd_snapshot_memory_free(struct gd_snapshot_memory *memory)
{
    for (size_t i = 0; i < memory->decoder_count; i++) {
        gd_unpacker_clear(&memory->decoders[i].unpacker);
        g_free(memory->decoders[i].window);
    }
    for (size_t i = 0; i < memory->windows.count; i++)
        g_free(memory->sparse[i]);
    g_free(memory->sparse);
    g_mutex_clear(&memory->lock);
    g_cond_clear(&memory->freed);
    g_free(memory);
}
