#include "transport/fields.h"

#include <glib.h>

void gd_put_key(msgpack_packer *out, const char *key)
{
    msgpack_pack_str(out, strlen(key));
    msgpack_pack_str_body(out, key, strlen(key));
}

void gd_put_uint(msgpack_packer *out, const char *key, uint64_t value)
{
    gd_put_key(out, key);
    msgpack_pack_uint64(out, value);
}

void gd_put_bool(msgpack_packer *out, const char *key, bool value)
{
    gd_put_key(out, key);
    if (value)
        msgpack_pack_true(out);
    else
        msgpack_pack_false(out);
}

void gd_put_string(msgpack_packer *out, const char *key, const char *value)
{
    gd_put_key(out, key);
    gd_put_key(out, value);
}

static bool expect(struct gd_value value, msgpack_object_type type)
{
    bool matches = value.object && value.object->type == type;
    *value.bad |= !matches;
    return matches;
}

struct gd_value gd_value_field(struct gd_value map, const char *key)
{
    size_t size = strlen(key),
           count = expect(map, MSGPACK_OBJECT_MAP) ? map.object->via.map.size : 0;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object_kv *entry = &map.object->via.map.ptr[i];
        if (entry->key.type == MSGPACK_OBJECT_STR && entry->key.via.str.size == size &&
            memcmp(entry->key.via.str.ptr, key, size) == 0)
            return (struct gd_value){&entry->val, map.bad};
    }
    return (struct gd_value){NULL, map.bad};
}

size_t gd_value_count(struct gd_value array)
{
    return expect(array, MSGPACK_OBJECT_ARRAY) ? array.object->via.array.size : 0;
}

struct gd_value gd_value_item(struct gd_value array, size_t index)
{
    bool present = index < gd_value_count(array);
    return (struct gd_value){present ? &array.object->via.array.ptr[index] : NULL, array.bad};
}

uint64_t gd_value_uint(struct gd_value value)
{
    return expect(value, MSGPACK_OBJECT_POSITIVE_INTEGER) ? value.object->via.u64 : 0;
}

bool gd_value_flag(struct gd_value value)
{
    return value.object && expect(value, MSGPACK_OBJECT_BOOLEAN) && value.object->via.boolean;
}

char *gd_value_string(struct gd_value value)
{
    if (!value.object || !expect(value, MSGPACK_OBJECT_STR))
        return NULL;
    const msgpack_object_str *text = &value.object->via.str;
    return g_strndup(text->size ? text->ptr : "", text->size);
}
