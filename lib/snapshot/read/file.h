/* A snapshot file as a checked list of records. */
#ifndef GD_SNAPSHOT_READ_FILE_H
#define GD_SNAPSHOT_READ_FILE_H

#include "snapshot/format.h"

#include <glib.h>
#include <zstd.h>

struct gd_snapshot_file {
    const struct gd_env *env;
    char *name;
    int fd;
    uint64_t size;
    uint32_t version;
    GChecksum *content; /* Of the records' headers, each of which has its record's checksum. */
    GArray *index; /* Of gd_index_entry: the known kinds, by kind and then in the file's order. */
};

/* The records of one kind. */
struct gd_records {
    const struct gd_index_entry *entries;
    size_t count;
};

/* Room to unpack one record in. It starts zeroed, and belongs to one thread at a time. */
struct gd_unpacker {
    ZSTD_DCtx *context;
    uint8_t *stored;
    uint8_t *plain; /* GD_WINDOW_SLACK bytes follow the record. */
    size_t size;
};

/* Checks the index and every checksum. Takes `fd`. Close the file whatever the outcome. */
struct ghcdebug_error *gd_snapshot_file_open(struct gd_snapshot_file *file,
                                             const struct gd_env *env, const char *name, int fd);
void gd_snapshot_file_close(struct gd_snapshot_file *file);

struct gd_records gd_snapshot_records(const struct gd_snapshot_file *file, uint32_t kind);
/* The last record whose key is at most `key`, or NULL. */
const struct gd_index_entry *gd_record_for_key(struct gd_records records, uint64_t key);

struct ghcdebug_error *gd_unpack(const struct gd_snapshot_file *file,
                                 const struct gd_index_entry *entry, struct gd_unpacker *unpacker);
void gd_unpacker_clear(struct gd_unpacker *unpacker);

/* `what` completes "FILE is corrupt: ". */
struct ghcdebug_error *gd_snapshot_corrupt(const struct gd_snapshot_file *file,
                                           const char *what) GD_ERROR_MAKER;

#endif
