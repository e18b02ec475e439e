/* Writing a snapshot's records, tables and index. */
#ifndef GD_SNAPSHOT_WRITE_OUTPUT_H
#define GD_SNAPSHOT_WRITE_OUTPUT_H

#include "base/file.h"
#include "base/queue.h"
#include "snapshot/format.h"

#include <glib.h>
#include <zstd.h>

/* Room to compress one record in. It starts zeroed, and belongs to one thread at a time. */
struct gd_packer {
    ZSTD_CCtx *context;
    struct gd_record_header *record; /* The stored bytes follow it. */
};

struct ghcdebug_error *gd_pack(struct gd_packer *packer, uint32_t kind, uint64_t key,
                               const void *plain, size_t size);
void gd_packer_clear(struct gd_packer *packer);

struct gd_snapshot_output {
    struct gd_output file;
    uint64_t size;
    struct gd_queue *index;
    struct gd_packer packer;
    /* The table being written: its current record, and its current entry. */
    uint32_t kind;
    uint64_t key;
    GByteArray *entries, *entry;
};

/* Whatever comes of it, end with gd_snapshot_output_close. */
struct ghcdebug_error *gd_snapshot_output_open(struct gd_snapshot_output *output,
                                               const struct gd_env *env, const char *path);
/* Appends the record that was last packed. */
struct ghcdebug_error *gd_put_record(struct gd_snapshot_output *output,
                                     const struct gd_packer *packer);

/* An entry is its fields and then gd_end_entry. `key` is its address in a sorted table, or 0. */
void gd_entry_number(struct gd_snapshot_output *output, uint64_t number);
void gd_entry_string(struct gd_snapshot_output *output, const char *text);
struct ghcdebug_error *gd_end_entry(struct gd_snapshot_output *output, uint32_t kind, uint64_t key);

/* Writes the index, and puts the file in place. */
struct ghcdebug_error *gd_snapshot_output_commit(struct gd_snapshot_output *output);
/* Leaves no file behind, unless it was committed. */
void gd_snapshot_output_close(struct gd_snapshot_output *output);

/* Writes up to GD_MOST_NUMBER_BYTES, and returns their end. */
#define GD_MOST_NUMBER_BYTES 10
static inline uint8_t *gd_store_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

#endif
