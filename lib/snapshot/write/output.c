#include "snapshot/write/output.h"

#include <errno.h>

#define COMPRESSION_LEVEL 1
/* A look-up in a sorted table unpacks one record, so those are kept small. */
#define SORTED_RECORD_BYTES (16 * GD_KIB)
#define RECORD_BYTES (128 * GD_KIB)
#define INDEX_ENTRY_WORDS (sizeof(struct gd_index_entry) / GD_WORD)

struct ghcdebug_error *gd_pack(struct gd_packer *packer, uint32_t kind, uint64_t key,
                               const void *plain, size_t size)
{
    if (!packer->record)
        packer->record = g_malloc(sizeof *packer->record + GD_MOST_STORED_BYTES);
    if (!packer->context && !(packer->context = ZSTD_createCCtx()))
        return gd_error_errno(ENOMEM, "cannot compress the snapshot");
    struct gd_record_header *record = packer->record;
    size_t stored = ZSTD_compressCCtx(packer->context, record + 1, GD_MOST_STORED_BYTES, plain,
                                      size, COMPRESSION_LEVEL);
    if (ZSTD_isError(stored))
        return gd_error(GHCDEBUG_ERR_IO, "cannot compress the snapshot: %s",
                        ZSTD_getErrorName(stored));
    *record = (struct gd_record_header){0, kind, (uint32_t)stored, (uint32_t)size, key};
    record->checksum = gd_record_checksum(record, record + 1);
    return NULL;
}

void gd_packer_clear(struct gd_packer *packer)
{
    ZSTD_freeCCtx(packer->context);
    g_free(packer->record);
    *packer = (struct gd_packer){0};
}

static struct ghcdebug_error *append(struct gd_snapshot_output *output, const void *bytes,
                                     size_t size)
{
    output->size += size;
    return gd_output_write(&output->file, bytes, size);
}

struct ghcdebug_error *gd_snapshot_output_open(struct gd_snapshot_output *output,
                                               const struct gd_env *env, const char *path)
{
    *output = (struct gd_snapshot_output){
        .index = gd_queue_new(env->tmpdir),
        .entries = g_byte_array_new(),
        .entry = g_byte_array_new(),
    };
    GD_TRY(gd_output_open(&output->file, path, GD_PRIVATE));
    struct gd_file_header header = {.version = GD_SNAPSHOT_VERSION};
    memcpy(header.magic, GD_SNAPSHOT_MAGIC, sizeof header.magic);
    return append(output, &header, sizeof header);
}

struct ghcdebug_error *gd_put_record(struct gd_snapshot_output *output,
                                     const struct gd_packer *packer)
{
    const struct gd_record_header *record = packer->record;
    struct gd_index_entry entry = {output->size, record->key, record->kind, record->stored_size};
    for (size_t i = 0; i < INDEX_ENTRY_WORDS; i++)
        GD_TRY(gd_queue_push(output->index, gd_load64((const char *)&entry + i * GD_WORD)));
    return append(output, record, sizeof *record + record->stored_size);
}

static void append_number(GByteArray *bytes, uint64_t number)
{
    uint8_t stored[GD_MOST_NUMBER_BYTES];
    g_byte_array_append(bytes, stored, (guint)(gd_store_number(stored, number) - stored));
}

void gd_entry_number(struct gd_snapshot_output *output, uint64_t number)
{
    append_number(output->entry, number);
}

void gd_entry_string(struct gd_snapshot_output *output, const char *text)
{
    size_t length = text ? strnlen(text, GD_MOST_STRING_BYTES) : 0;
    append_number(output->entry, text ? length + 1 : 0);
    if (length)
        g_byte_array_append(output->entry, (const guint8 *)text, (guint)length);
}

static struct ghcdebug_error *flush_entries(struct gd_snapshot_output *output)
{
    if (!output->entries->len)
        return NULL;
    GD_TRY(gd_pack(&output->packer, output->kind, output->key, output->entries->data,
                   output->entries->len));
    g_byte_array_set_size(output->entries, 0);
    return gd_put_record(output, &output->packer);
}

struct ghcdebug_error *gd_end_entry(struct gd_snapshot_output *output, uint32_t kind, uint64_t key)
{
    if (kind != output->kind || output->entries->len >= (key ? SORTED_RECORD_BYTES : RECORD_BYTES))
        GD_TRY(flush_entries(output));
    if (!output->entries->len) {
        output->kind = kind;
        output->key = key;
    }
    append_number(output->entries, output->entry->len);
    g_byte_array_append(output->entries, output->entry->data, output->entry->len);
    g_byte_array_set_size(output->entry, 0);
    return NULL;
}

static struct ghcdebug_error *write_index_record(struct gd_snapshot_output *output)
{
    uint64_t words[1024 * INDEX_ENTRY_WORDS];
    size_t count = MIN(gd_queue_length(output->index), G_N_ELEMENTS(words));
    for (size_t i = 0; i < count; i++)
        GD_TRY(gd_queue_pop(output->index, &words[i]));
    GD_TRY(gd_pack(&output->packer, GD_RECORD_INDEX, 0, words, count * GD_WORD));
    const struct gd_record_header *record = output->packer.record;
    return append(output, record, sizeof *record + record->stored_size);
}

struct ghcdebug_error *gd_snapshot_output_commit(struct gd_snapshot_output *output)
{
    GD_TRY(flush_entries(output));
    struct gd_file_trailer trailer = {.index_offset = output->size};
    memcpy(trailer.magic, GD_SNAPSHOT_END_MAGIC, sizeof trailer.magic);
    while (gd_queue_length(output->index))
        GD_TRY(write_index_record(output));
    GD_TRY(append(output, &trailer, sizeof trailer));
    return gd_output_commit(&output->file);
}

void gd_snapshot_output_close(struct gd_snapshot_output *output)
{
    gd_output_abandon(&output->file);
    gd_queue_free(output->index);
    gd_packer_clear(&output->packer);
    g_byte_array_unref(output->entries);
    g_byte_array_unref(output->entry);
}
