#include "snapshot/read/table.h"

#include "base/ledger.h"

#define ENTRIES_PER_STOP 8

/* An entry from which a search can go on. */
struct stop {
    uint64_t address;
    size_t offset;
};

/* One record, unpacked. */
struct gd_table_part {
    GArray *stops;
    size_t size;
    uint8_t bytes[];
};

static struct ghcdebug_error *check_end(const struct gd_snapshot_file *file,
                                        const struct gd_cursor *cursor)
{
    return cursor->overrun ? gd_snapshot_corrupt(file, "an entry of a table is malformed") : NULL;
}

static struct ghcdebug_error *each_in_record(const struct gd_snapshot_file *file,
                                             const struct gd_index_entry *record,
                                             struct gd_unpacker *unpacker, gd_entry_fn *each,
                                             void *context)
{
    GD_TRY(gd_check_cancel(file->env));
    GD_TRY(gd_unpack(file, record, unpacker));
    struct gd_cursor entries = {.at = unpacker->plain, .left = unpacker->size}, entry;
    while (gd_take_entry(&entries, &entry)) {
        GD_TRY(each(context, &entry));
        GD_TRY(check_end(file, &entry));
    }
    return check_end(file, &entries);
}

struct ghcdebug_error *gd_table_each(const struct gd_snapshot_file *file, uint32_t kind,
                                     gd_entry_fn *each, void *context)
{
    struct gd_records records = gd_snapshot_records(file, kind);
    struct gd_unpacker unpacker = {0};
    struct ghcdebug_error *err = NULL;
    for (size_t i = 0; i < records.count && !err; i++)
        err = each_in_record(file, &records.entries[i], &unpacker, each, context);
    gd_unpacker_clear(&unpacker);
    return err;
}

void gd_sorted_table_init(struct gd_sorted_table *table, const struct gd_snapshot_file *file,
                          uint32_t kind)
{
    *table = (struct gd_sorted_table){.file = file, .records = gd_snapshot_records(file, kind)};
    table->parts = g_new0(struct gd_table_part *, table->records.count);
}

static void forget_parts(struct gd_sorted_table *table)
{
    for (size_t i = 0; i < table->records.count; i++) {
        if (table->parts[i])
            g_array_unref(table->parts[i]->stops);
        g_clear_pointer(&table->parts[i], g_free);
    }
    table->kept_bytes = 0;
}

static struct ghcdebug_error *read_part(struct gd_sorted_table *table, size_t number)
{
    GD_TRY(gd_unpack(table->file, &table->records.entries[number], &table->unpacker));
    size_t size = table->unpacker.size;
    if (table->kept_bytes + size > gd_ledger_share(table->file->env, GD_SHARE_SYMBOLS))
        forget_parts(table);
    struct gd_table_part *part = table->parts[number] = g_malloc(sizeof *part + size);
    part->stops = g_array_new(false, false, sizeof(struct stop));
    part->size = size;
    struct gd_cursor entries = {memcpy(part->bytes, table->unpacker.plain, size), size, false};
    struct gd_cursor entry;
    for (size_t i = 0, offset = 0; gd_take_entry(&entries, &entry); offset = size - entries.left)
        if (i++ % ENTRIES_PER_STOP == 0)
            g_array_append_val(part->stops, ((struct stop){gd_take_number(&entry), offset}));
    table->kept_bytes += size + part->stops->len * sizeof(struct stop);
    return NULL;
}

/* The entries from the last stop that is not past the address. */
static struct gd_cursor entries_near(const struct gd_table_part *part, uint64_t address)
{
    const struct stop *stops = (const struct stop *)part->stops->data;
    size_t low = 0, high = part->stops->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stops[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    size_t offset = low ? stops[low - 1].offset : 0;
    return (struct gd_cursor){.at = part->bytes + offset, .left = part->size - offset};
}

struct ghcdebug_error *gd_sorted_table_find(struct gd_sorted_table *table, uint64_t address,
                                            gd_entry_fn *found, void *context)
{
    const struct gd_index_entry *record = gd_record_for_key(table->records, address);
    if (!record)
        return NULL;
    size_t number = (size_t)(record - table->records.entries);
    if (!table->parts[number])
        GD_TRY(read_part(table, number));
    struct gd_cursor entries = entries_near(table->parts[number], address), entry;
    for (int i = 0; i < ENTRIES_PER_STOP && gd_take_entry(&entries, &entry); i++) {
        if (gd_take_number(&entry) == address) {
            GD_TRY(found(context, &entry));
            return check_end(table->file, &entry);
        }
    }
    return check_end(table->file, &entries);
}

void gd_sorted_table_deinit(struct gd_sorted_table *table)
{
    forget_parts(table);
    g_free(table->parts);
    gd_unpacker_clear(&table->unpacker);
}
