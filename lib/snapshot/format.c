#include "snapshot/format.h"

#include <glib.h>
#include <zlib.h>

uint32_t gd_record_checksum(const struct gd_record_header *header, const void *stored)
{
    size_t skipped = sizeof header->checksum;
    uLong sum = crc32(0, (const Bytef *)header + skipped, sizeof *header - skipped);
    return (uint32_t)(header->stored_size ? crc32(sum, stored, header->stored_size) : sum);
}

uint64_t gd_take_number(struct gd_cursor *entry)
{
    if (!entry->left)
        return 0;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = gd_take_le(entry, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    entry->overrun = true;
    return 0;
}

char *gd_take_string(struct gd_cursor *entry)
{
    uint64_t length = gd_take_number(entry);
    const uint8_t *bytes = length ? gd_take(entry, length - 1) : NULL;
    return bytes ? g_strndup((const char *)bytes, length - 1) : NULL;
}

bool gd_take_entry(struct gd_cursor *table, struct gd_cursor *entry)
{
    if (!table->left)
        return false;
    uint64_t size = gd_take_number(table);
    *entry = (struct gd_cursor){.at = gd_take(table, size), .left = size};
    return !table->overrun;
}
