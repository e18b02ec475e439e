/* The subset of msgpack that the stub speaks, over fixed buffers. A writer that runs out of room
 * or a reader that meets the unexpected sets `failed` and does nothing more. */
#ifndef GDS_PACK_H
#define GDS_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gds_packer {
    uint8_t *at, *end;
    bool failed;
};

void gds_pack_uint(struct gds_packer *out, uint64_t value);
void gds_pack_bool(struct gds_packer *out, bool value);
void gds_pack_string(struct gds_packer *out, const char *text);

/* A map or array that counts its entries as they are added, up to 65535. */
struct gds_group {
    struct gds_packer *out;
    uint8_t *count;
};
struct gds_group gds_pack_map(struct gds_packer *out);
struct gds_group gds_pack_array(struct gds_packer *out);
/* Each starts an entry, and returns where to pack its value. */
struct gds_packer *gds_item(struct gds_group array);
struct gds_packer *gds_field(struct gds_group map, const char *key);

struct gds_unpacker {
    const uint8_t *at, *end;
    bool failed;
};

/* Not terminated. */
struct gds_text {
    const char *bytes;
    size_t size;
};

uint64_t gds_unpack_uint(struct gds_unpacker *in);
bool gds_unpack_bool(struct gds_unpacker *in);
struct gds_text gds_unpack_string(struct gds_unpacker *in);
/* These two return the number of entries. */
uint64_t gds_unpack_map(struct gds_unpacker *in);
uint64_t gds_unpack_array(struct gds_unpacker *in);
/* Skips one value of any msgpack type and depth. */
void gds_unpack_skip(struct gds_unpacker *in);

bool gds_text_is(struct gds_text text, const char *word);

#endif
