#include "source/mirror.h"

#include "base/file.h"
#include "base/memory.h"

#include <glib.h>

#define PIECE_SIZE GD_MIB

/* An aligned MiB of the address space, which has its own MiB of the file. */
struct piece {
    uint64_t offset;
    uint64_t pages[PIECE_SIZE / GD_PAGE / 64];
};

struct gd_mirror {
    struct gd_temp file;
    GMutex lock;
    GHashTable *pieces; /* By address / PIECE_SIZE. */
};

struct gd_mirror *gd_mirror_new(const char *tmpdir)
{
    struct gd_mirror *mirror = g_new0(struct gd_mirror, 1);
    gd_temp_init(&mirror->file, tmpdir);
    g_mutex_init(&mirror->lock);
    mirror->pieces = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return mirror;
}

static struct ghcdebug_error *write_in_piece(struct gd_mirror *mirror, uint64_t address,
                                             const void *bytes, size_t size, bool exists)
{
    gpointer key = GSIZE_TO_POINTER(address / PIECE_SIZE);
    uint64_t start = address % PIECE_SIZE;
    g_mutex_lock(&mirror->lock);
    struct piece *piece = g_hash_table_lookup(mirror->pieces, key);
    if (!piece) {
        piece = g_new0(struct piece, 1);
        piece->offset = g_hash_table_size(mirror->pieces) * PIECE_SIZE;
        g_hash_table_insert(mirror->pieces, key, piece);
    }
    g_mutex_unlock(&mirror->lock);

    GD_TRY(gd_temp_write(&mirror->file, piece->offset + start, bytes, size));
    g_mutex_lock(&mirror->lock);
    for (uint64_t page = start / GD_PAGE; exists && page * GD_PAGE < start + size; page++)
        gd_set_bit(piece->pages, page);
    g_mutex_unlock(&mirror->lock);
    return NULL;
}

static struct ghcdebug_error *write_pieces(struct gd_mirror *mirror, uint64_t address,
                                           const void *bytes, size_t size, bool exists)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PIECE_SIZE - (address + done) % PIECE_SIZE);
        GD_TRY(write_in_piece(mirror, address + done, (const char *)bytes + done, part, exists));
    }
    return NULL;
}

struct ghcdebug_error *gd_mirror_write(struct gd_mirror *mirror, uint64_t address,
                                       const void *bytes, size_t size)
{
    return write_pieces(mirror, address, bytes, size, true);
}

struct ghcdebug_error *gd_mirror_reserve(struct gd_mirror *mirror, uint64_t address,
                                         const void *zeros, size_t size)
{
    return write_pieces(mirror, address, zeros, size, false);
}

/* How many of these bytes the file has in a row, and where. */
static size_t locate(struct gd_mirror *mirror, uint64_t address, size_t size, uint64_t *offset)
{
    uint64_t start = address % PIECE_SIZE, wanted = MIN(start + size, PIECE_SIZE), end = start;
    g_mutex_lock(&mirror->lock);
    const struct piece *piece =
        g_hash_table_lookup(mirror->pieces, GSIZE_TO_POINTER(address / PIECE_SIZE));
    while (piece && end < wanted && gd_bit(piece->pages, end / GD_PAGE))
        end += GD_PAGE - end % GD_PAGE;
    g_mutex_unlock(&mirror->lock);
    *offset = piece ? piece->offset + start : 0;
    return MIN(end, wanted) - start;
}

struct ghcdebug_error *gd_mirror_read(struct gd_mirror *mirror, struct gd_read *reads, size_t count)
{
    for (struct gd_read *read = reads; read < reads + count; read++) {
        for (read->got = 0; read->got < read->size;) {
            uint64_t offset;
            size_t part =
                locate(mirror, read->address + read->got, read->size - read->got, &offset);
            if (!part)
                break;
            GD_TRY(gd_temp_read(&mirror->file, offset, (char *)read->into + read->got, part));
            read->got += part;
        }
    }
    return NULL;
}

struct ghcdebug_error *gd_mirror_read_sparse(struct gd_mirror *mirror, struct gd_read *read)
{
    read->got = 0;
    for (size_t done = 0, part; done < read->size; done += part) {
        struct gd_read rest = {read->address + done, read->size - done, (char *)read->into + done,
                               0};
        GD_TRY(gd_mirror_read(mirror, &rest, 1));
        part = rest.got ? rest.got : MIN(rest.size, GD_PAGE - rest.address % GD_PAGE);
        if (rest.got)
            read->got = read->size;
        else
            memset(rest.into, 0, part);
    }
    return NULL;
}

uint64_t gd_mirror_spread(const struct gd_mirror *mirror)
{
    return g_hash_table_size(mirror->pieces);
}

void gd_mirror_free(struct gd_mirror *mirror)
{
    if (!mirror)
        return;
    gd_temp_deinit(&mirror->file);
    g_mutex_clear(&mirror->lock);
    g_hash_table_destroy(mirror->pieces);
    g_free(mirror);
}
