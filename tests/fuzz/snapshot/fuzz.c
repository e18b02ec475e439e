/* Our snapshots. Checksums and zstd would turn nearly every change away at the door, so an input
 * that does not begin as a file does is a list of plain records, which is wrapped up here: each is
 * a 4-byte kind, an 8-byte key, a 2-byte size and its bytes. */
#include "../fuzz.h"
#include "../../snapshot/exercise.h"

#include "snapshot/write/output.h"

#include <stdlib.h>

static struct gd_index_entry append_record(GByteArray *file, uint32_t kind, uint64_t key,
                                           const uint8_t *plain, size_t size)
{
    static struct gd_packer packer;
    if (gd_pack(&packer, kind, key, plain, size))
        abort();
    struct gd_index_entry entry = {file->len, key, kind, packer.record->stored_size};
    g_byte_array_append(file, (const guint8 *)packer.record,
                        sizeof *packer.record + entry.stored_size);
    return entry;
}

static GByteArray *wrap_up(struct gd_cursor input)
{
    struct gd_file_header header = {.version = GD_SNAPSHOT_VERSION};
    memcpy(header.magic, GD_SNAPSHOT_MAGIC, sizeof header.magic);
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (guint8 *)&header, sizeof header);
    g_autoptr(GByteArray) index = g_byte_array_new();
    while (index->len < GD_MIB) {
        uint64_t kind = gd_take_le(&input, 4), key = gd_take_le(&input, 8);
        uint64_t size = gd_take_le(&input, 2);
        const uint8_t *plain = gd_take(&input, size);
        if (!plain)
            break;
        struct gd_index_entry entry = append_record(file, (uint32_t)kind, key, plain, size);
        g_byte_array_append(index, (guint8 *)&entry, sizeof entry);
    }
    struct gd_file_trailer trailer = {.index_offset = file->len};
    memcpy(trailer.magic, GD_SNAPSHOT_END_MAGIC, sizeof trailer.magic);
    append_record(file, GD_RECORD_INDEX, 0, index->data, index->len);
    return g_byte_array_append(file, (guint8 *)&trailer, sizeof trailer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size && gd_is_snapshot(data, size)) {
        exercise_file(gd_open_snapshot, data, size);
        return 0;
    }
    g_autoptr(GByteArray) file = wrap_up((struct gd_cursor){.at = data, .left = size});
    exercise_file(gd_open_snapshot, file->data, file->len);
    return 0;
}
