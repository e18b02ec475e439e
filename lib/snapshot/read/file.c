#include "snapshot/read/file.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* The runtime reserves 1 TiB for its heap, which is half as many windows. */
#define MOST_RECORDS (UINT64_C(1) << 21)

struct ghcdebug_error *gd_snapshot_corrupt(const struct gd_snapshot_file *file, const char *what)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE, "%s is corrupt: %s; copy it again, or take a new one",
                    file->name, what);
}

static struct ghcdebug_error *cut_short(const struct gd_snapshot_file *file)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is cut short: the snapshot's end is missing after %" PRIu64
                    " bytes; copy it again, or take a new one",
                    file->name, file->size);
}

static struct ghcdebug_error *read_exactly(const struct gd_snapshot_file *file, uint64_t offset,
                                           void *into, size_t size)
{
    ssize_t got = gd_read_at(file->fd, offset, into, size);
    if (got < 0)
        return gd_error_errno(errno, "cannot read %s", file->name);
    return (size_t)got < size ? cut_short(file) : NULL;
}

static struct ghcdebug_error *read_record(const struct gd_snapshot_file *file, uint64_t offset,
                                          struct gd_record_header *header,
                                          struct gd_unpacker *unpacker)
{
    GD_TRY(read_exactly(file, offset, header, sizeof *header));
    if (header->stored_size > GD_MOST_STORED_BYTES || header->plain_size > GD_MOST_RECORD_BYTES ||
        offset + sizeof *header + header->stored_size > file->size)
        return gd_snapshot_corrupt(file, "a record is too large");
    if (!unpacker->stored)
        unpacker->stored = g_malloc(GD_MOST_STORED_BYTES);
    return read_exactly(file, offset + sizeof *header, unpacker->stored, header->stored_size);
}

static struct ghcdebug_error *read_checked(const struct gd_snapshot_file *file, uint64_t offset,
                                           struct gd_record_header *header,
                                           struct gd_unpacker *unpacker)
{
    GD_TRY(read_record(file, offset, header, unpacker));
    if (header->checksum == gd_record_checksum(header, unpacker->stored))
        return NULL;
    g_autofree char *what = g_strdup_printf("the checksum at byte %" PRIu64 " is wrong", offset);
    return gd_snapshot_corrupt(file, what);
}

static struct ghcdebug_error *decompress(const struct gd_snapshot_file *file,
                                         const struct gd_record_header *header,
                                         struct gd_unpacker *unpacker)
{
    if (!unpacker->plain)
        unpacker->plain = g_malloc(GD_MOST_RECORD_BYTES + GD_WINDOW_SLACK);
    if (!unpacker->context && !(unpacker->context = ZSTD_createDCtx()))
        return gd_error_errno(ENOMEM, "cannot read %s", file->name);
    unpacker->size = ZSTD_decompressDCtx(unpacker->context, unpacker->plain, header->plain_size,
                                         unpacker->stored, header->stored_size);
    if (unpacker->size != header->plain_size)
        return gd_snapshot_corrupt(file, "a record cannot be decompressed");
    return NULL;
}

struct ghcdebug_error *gd_unpack(const struct gd_snapshot_file *file,
                                 const struct gd_index_entry *entry, struct gd_unpacker *unpacker)
{
    struct gd_record_header header;
    GD_TRY(read_record(file, entry->offset, &header, unpacker));
    return decompress(file, &header, unpacker);
}

void gd_unpacker_clear(struct gd_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->context);
    g_free(unpacker->stored);
    g_free(unpacker->plain);
    *unpacker = (struct gd_unpacker){0};
}

static struct ghcdebug_error *keep_if_known(struct gd_snapshot_file *file,
                                            const struct gd_index_entry *entry)
{
    switch (entry->kind) {
    case GD_RECORD_FACTS:
    case GD_RECORD_LAYOUT:
    case GD_RECORD_ROOTS:
    case GD_RECORD_BLOCKS:
    case GD_RECORD_WINDOW:
    case GD_RECORD_INFOS:
    case GD_RECORD_NAMES:
    case GD_RECORD_COST_CENTRES:
    case GD_RECORD_MODULES:
    case GD_RECORD_RECIPES:
        if (file->index->len == MOST_RECORDS)
            return gd_error(GHCDEBUG_ERR_LIMIT, "%s has more than %" PRIu64 " records", file->name,
                            MOST_RECORDS);
        g_array_append_vals(file->index, entry, 1);
        return NULL;
    default:
        if (g_ascii_islower(entry->kind & 0xff))
            return NULL;
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "%s is from a newer ghcdebug, and needs its record '%.4s'; upgrade",
                        file->name, (const char *)&entry->kind);
    }
}

struct checker {
    struct gd_unpacker index, record;
    uint64_t checked; /* The file is sound up to this offset. */
};

static struct ghcdebug_error *check_entries(struct gd_snapshot_file *file, struct checker *checker)
{
    struct gd_cursor entries = {.at = checker->index.plain, .left = checker->index.size};
    while (entries.left) {
        struct gd_index_entry entry;
        struct gd_record_header header;
        const uint8_t *bytes = gd_take(&entries, sizeof entry);
        if (!bytes)
            return gd_snapshot_corrupt(file, "its index ends within an entry");
        memcpy(&entry, bytes, sizeof entry);
        GD_TRY(read_checked(file, checker->checked, &header, &checker->record));
        if (entry.offset != checker->checked || entry.kind != header.kind ||
            entry.key != header.key || entry.stored_size != header.stored_size)
            return gd_snapshot_corrupt(file, "its index does not match its records");
        g_checksum_update(file->content, (const guchar *)&header, sizeof header);
        GD_TRY(keep_if_known(file, &entry));
        checker->checked += sizeof header + header.stored_size;
        GD_TRY(gd_progress(file->env, "checking", checker->checked, file->size));
    }
    return NULL;
}

static struct ghcdebug_error *read_index(struct gd_snapshot_file *file, uint64_t index_offset,
                                         struct checker *checker)
{
    uint64_t offset = index_offset, end = file->size - sizeof(struct gd_file_trailer);
    while (offset < end && end - offset >= sizeof(struct gd_record_header)) {
        struct gd_record_header header;
        GD_TRY(read_checked(file, offset, &header, &checker->index));
        if (header.kind != GD_RECORD_INDEX)
            break;
        GD_TRY(decompress(file, &header, &checker->index));
        GD_TRY(check_entries(file, checker));
        offset += sizeof header + header.stored_size;
    }
    if (offset != end || checker->checked != index_offset)
        return gd_snapshot_corrupt(file, "its index is not where its end says");
    return NULL;
}

static int by_kind_and_offset(const void *left, const void *right)
{
    const struct gd_index_entry *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static struct ghcdebug_error *read_ends(struct gd_snapshot_file *file, uint64_t *index_offset)
{
    struct gd_file_header header;
    struct gd_file_trailer trailer;
    GD_TRY(read_exactly(file, 0, &header, sizeof header));
    if (memcmp(header.magic, GD_SNAPSHOT_MAGIC, sizeof header.magic) != 0 || !header.version)
        return gd_snapshot_corrupt(file, "its header was changed, as by a copy in text mode");
    if (header.version > GD_SNAPSHOT_VERSION)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "%s is a snapshot of the newer format version %" PRIu32
                        ", and this ghcdebug reads up to %d; upgrade",
                        file->name, header.version, GD_SNAPSHOT_VERSION);
    if (file->size < sizeof header + sizeof trailer)
        return cut_short(file);
    GD_TRY(read_exactly(file, file->size - sizeof trailer, &trailer, sizeof trailer));
    if (memcmp(trailer.magic, GD_SNAPSHOT_END_MAGIC, sizeof trailer.magic) != 0)
        return cut_short(file);
    file->version = header.version;
    *index_offset = trailer.index_offset;
    return NULL;
}

struct ghcdebug_error *gd_snapshot_file_open(struct gd_snapshot_file *file,
                                             const struct gd_env *env, const char *name, int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    int failure = errno;
    *file = (struct gd_snapshot_file){
        .env = env,
        .name = g_strdup(name),
        .fd = fd,
        .content = g_checksum_new(G_CHECKSUM_SHA256),
        .size = (uint64_t)size,
        .index = g_array_sized_new(FALSE, FALSE, sizeof(struct gd_index_entry), 16),
    };
    if (size < 0)
        return gd_error_errno(failure, "cannot read %s", name);
    uint64_t index_offset = 0;
    GD_TRY(read_ends(file, &index_offset));
    struct checker checker = {.checked = sizeof(struct gd_file_header)};
    struct ghcdebug_error *err = read_index(file, index_offset, &checker);
    gd_unpacker_clear(&checker.index);
    gd_unpacker_clear(&checker.record);
    g_array_sort(file->index, by_kind_and_offset);
    return err;
}

void gd_snapshot_file_close(struct gd_snapshot_file *file)
{
    close(file->fd);
    g_array_unref(file->index);
    g_checksum_free(file->content);
    g_free(file->name);
}

struct gd_records gd_snapshot_records(const struct gd_snapshot_file *file, uint32_t kind)
{
    const struct gd_index_entry *all = (const struct gd_index_entry *)file->index->data;
    size_t first = 0, end;
    while (first < file->index->len && all[first].kind != kind)
        first++;
    for (end = first; end < file->index->len && all[end].kind == kind;)
        end++;
    return (struct gd_records){all + first, end - first};
}

const struct gd_index_entry *gd_record_for_key(struct gd_records records, uint64_t key)
{
    size_t low = 0, high = records.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (records.entries[middle].key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &records.entries[low - 1] : NULL;
}
