#include "snapshot/read/table.h"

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
}

struct ghcdebug_error *gd_sorted_table_find(struct gd_sorted_table *table, uint64_t address,
                                            gd_entry_fn *found, void *context)
{
    const struct gd_index_entry *record = gd_record_for_key(table->records, address);
    if (!record)
        return NULL;
    if (table->unpacked != record) {
        table->unpacked = NULL;
        GD_TRY(gd_unpack(table->file, record, &table->unpacker));
        table->unpacked = record;
    }
    struct gd_cursor entries = {.at = table->unpacker.plain, .left = table->unpacker.size}, entry;
    while (gd_take_entry(&entries, &entry)) {
        if (gd_take_number(&entry) == address) {
            GD_TRY(found(context, &entry));
            return check_end(table->file, &entry);
        }
    }
    return check_end(table->file, &entries);
}

void gd_sorted_table_deinit(struct gd_sorted_table *table)
{
    gd_unpacker_clear(&table->unpacker);
}
