/* Reading a snapshot's tables: all entries in order, or one by its address. */
#ifndef GD_SNAPSHOT_READ_TABLE_H
#define GD_SNAPSHOT_READ_TABLE_H

#include "snapshot/read/file.h"

/* An entry that it leaves overrun is corrupt. */
typedef struct ghcdebug_error *gd_entry_fn(void *context, struct gd_cursor *entry);
struct ghcdebug_error *gd_table_each(const struct gd_snapshot_file *file, uint32_t kind,
                                     gd_entry_fn *each, void *context);

/* A table whose entries begin with a rising address. It keeps the records that it has read. */
struct gd_sorted_table {
    const struct gd_snapshot_file *file;
    struct gd_records records;
    struct gd_table_part **parts; /* By record. NULL until it is read. */
    uint64_t kept_bytes;
    struct gd_unpacker unpacker;
};

void gd_sorted_table_init(struct gd_sorted_table *table, const struct gd_snapshot_file *file,
                          uint32_t kind);
/* Calls `found` with the fields after the address, if there is such an entry. */
struct ghcdebug_error *gd_sorted_table_find(struct gd_sorted_table *table, uint64_t address,
                                            gd_entry_fn *found, void *context);
void gd_sorted_table_deinit(struct gd_sorted_table *table);

#endif
