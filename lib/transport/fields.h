/* Writing and reading the fields of msgpack maps. */
#ifndef GD_TRANSPORT_FIELDS_H
#define GD_TRANSPORT_FIELDS_H

#include <msgpack.h>

void gd_put_key(msgpack_packer *out, const char *key);
void gd_put_uint(msgpack_packer *out, const char *key, uint64_t value);
void gd_put_bool(msgpack_packer *out, const char *key, bool value);
void gd_put_string(msgpack_packer *out, const char *key, const char *value);

/* A value from a peer. Whatever is absent or of another type reads as zero, and where it was
 * required that sets `*bad`, so a parser checks once at its end. */
struct gd_value {
    const msgpack_object *object; /* NULL if absent. */
    bool *bad;
};

struct gd_value gd_value_field(struct gd_value map, const char *key);
size_t gd_value_count(struct gd_value array);
struct gd_value gd_value_item(struct gd_value array, size_t index);
uint64_t gd_value_uint(struct gd_value value);
/* These two are optional. The string is for g_free, or NULL. */
bool gd_value_flag(struct gd_value value);
char *gd_value_string(struct gd_value value);

#endif
