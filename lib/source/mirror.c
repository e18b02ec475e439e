#include "source/mirror.h"

#include "base/file.h"
#include "base/memory.h"

#include <glib.h>

#define PIECE_SIZE GD_MIB
#define PIECE_PAGES (PIECE_SIZE / GD_PAGE)
#define MOST_SHELVES 3

/* Room in the file for some pages of a piece, side by side. The file then has no holes, each of
 * which would take time to free. */
struct shelf {
    uint64_t offset;
    uint64_t pages[PIECE_PAGES / 64];
};

/* An aligned MiB of the address space. */
struct piece {
    uint64_t pages[PIECE_PAGES / 64]; /* Those that exist. */
    struct shelf *shelves;
    size_t shelf_count;
};

struct gd_mirror {
    struct gd_temp file;
    GMutex lock;
    GHashTable *pieces; /* By address / PIECE_SIZE. */
    uint64_t size;      /* Of all the shelves. */
    uint64_t last_page; /* The address of the page that was last given room. */
};

static void free_piece(void *piece)
{
    g_free(((struct piece *)piece)->shelves);
    g_free(piece);
}

struct gd_mirror *gd_mirror_new(const char *tmpdir)
{
    struct gd_mirror *mirror = g_new0(struct gd_mirror, 1);
    gd_temp_init(&mirror->file, tmpdir);
    g_mutex_init(&mirror->lock);
    mirror->pieces = g_hash_table_new_full(NULL, NULL, NULL, free_piece);
    return mirror;
}

static struct piece *piece_at(const struct gd_mirror *mirror, uint64_t address)
{
    return g_hash_table_lookup(mirror->pieces, GSIZE_TO_POINTER(address / PIECE_SIZE));
}

static const struct shelf *shelf_of(const struct piece *piece, uint64_t page)
{
    for (size_t i = 0; piece && i < piece->shelf_count; i++) {
        if (gd_bit(piece->shelves[i].pages, page))
            return &piece->shelves[i];
    }
    return NULL;
}

/* For the page at `address`. Pages that come by rising address share a shelf. Where they come in no
 * order, a piece's last shelf takes all that are left. */
static void make_room(struct gd_mirror *mirror, struct piece *piece, uint64_t address)
{
    if (!piece->shelf_count || address < mirror->last_page ||
        address / PIECE_SIZE != mirror->last_page / PIECE_SIZE) {
        piece->shelves = g_renew(struct shelf, piece->shelves, piece->shelf_count + 1);
        piece->shelves[piece->shelf_count++] = (struct shelf){.offset = mirror->size};
    }
    bool is_last = piece->shelf_count == MOST_SHELVES;
    uint64_t wanted = address % PIECE_SIZE / GD_PAGE;
    for (uint64_t page = is_last ? 0 : wanted; page < (is_last ? PIECE_PAGES : wanted + 1);
         page++) {
        if (!shelf_of(piece, page)) {
            gd_set_bit(piece->shelves[piece->shelf_count - 1].pages, page);
            mirror->size += GD_PAGE;
        }
    }
    mirror->last_page = address;
}

/* With the lock. */
static void make_room_for(struct gd_mirror *mirror, uint64_t address, size_t size)
{
    struct piece *piece = NULL;
    for (uint64_t at = address - address % GD_PAGE; size && at < address + size; at += GD_PAGE) {
        if ((!piece || at % PIECE_SIZE == 0) && !(piece = piece_at(mirror, at)))
            g_hash_table_insert(mirror->pieces, GSIZE_TO_POINTER(at / PIECE_SIZE),
                                piece = g_new0(struct piece, 1));
        if (!shelf_of(piece, at % PIECE_SIZE / GD_PAGE))
            make_room(mirror, piece, at);
    }
}

static uint64_t place_on(const struct shelf *shelf, uint64_t page)
{
    uint64_t before = shelf->pages[page / 64] & ((UINT64_C(1) << page % 64) - 1);
    uint64_t count = (uint64_t)__builtin_popcountll(before);
    for (uint64_t i = 0; i < page / 64; i++)
        count += (uint64_t)__builtin_popcountll(shelf->pages[i]);
    return shelf->offset + count * GD_PAGE;
}

/* For how many of these bytes the file has room in a row, and where. */
static size_t locate(struct gd_mirror *mirror, uint64_t address, size_t size, bool must_exist,
                     uint64_t *offset)
{
    uint64_t start = address % PIECE_SIZE, wanted = MIN(start + size, PIECE_SIZE), end = start;
    g_mutex_lock(&mirror->lock);
    const struct piece *piece = piece_at(mirror, address);
    const struct shelf *shelf = shelf_of(piece, start / GD_PAGE);
    while (shelf && end < wanted && gd_bit(shelf->pages, end / GD_PAGE) &&
           (!must_exist || gd_bit(piece->pages, end / GD_PAGE)))
        end += GD_PAGE - end % GD_PAGE;
    *offset = shelf ? place_on(shelf, start / GD_PAGE) + start % GD_PAGE : 0;
    g_mutex_unlock(&mirror->lock);
    return MIN(end, wanted) - start;
}

static struct ghcdebug_error *write_pages(struct gd_mirror *mirror, uint64_t address,
                                          const char *bytes, size_t size, bool exists)
{
    g_mutex_lock(&mirror->lock);
    make_room_for(mirror, address, size);
    g_mutex_unlock(&mirror->lock);
    for (size_t part; size; address += part, bytes += part, size -= part) {
        uint64_t offset, start = address % PIECE_SIZE;
        part = locate(mirror, address, size, false, &offset);
        GD_TRY(gd_temp_write(&mirror->file, offset, bytes, part));
        g_mutex_lock(&mirror->lock);
        struct piece *piece = piece_at(mirror, address);
        for (uint64_t page = start / GD_PAGE; exists && page * GD_PAGE < start + part; page++)
            gd_set_bit(piece->pages, page);
        g_mutex_unlock(&mirror->lock);
    }
    return NULL;
}

struct ghcdebug_error *gd_mirror_write(struct gd_mirror *mirror, uint64_t address,
                                       const void *bytes, size_t size)
{
    return write_pages(mirror, address, bytes, size, true);
}

struct ghcdebug_error *gd_mirror_keep(struct gd_mirror *mirror, const struct gd_read *reads,
                                      size_t count)
{
    g_mutex_lock(&mirror->lock);
    for (size_t i = 0; i < count; i++)
        make_room_for(mirror, reads[i].address, reads[i].got - reads[i].got % GD_PAGE);
    g_mutex_unlock(&mirror->lock);
    for (size_t i = 0; i < count; i++)
        GD_TRY(gd_mirror_write(mirror, reads[i].address, reads[i].into,
                               reads[i].got - reads[i].got % GD_PAGE));
    return NULL;
}

struct ghcdebug_error *gd_mirror_reserve(struct gd_mirror *mirror, uint64_t address,
                                         const void *zeros, size_t size)
{
    return write_pages(mirror, address, zeros, size, false);
}

struct ghcdebug_error *gd_mirror_read(struct gd_mirror *mirror, struct gd_read *reads, size_t count)
{
    for (struct gd_read *read = reads; read < reads + count; read++) {
        for (read->got = 0; read->got < read->size;) {
            uint64_t offset;
            size_t part =
                locate(mirror, read->address + read->got, read->size - read->got, true, &offset);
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
