#include "pack.h"

#include <string.h>

static uint8_t *reserve(struct gds_packer *out, size_t size)
{
    out->failed |= size > (size_t)(out->end - out->at);
    if (out->failed)
        return NULL;
    out->at += size;
    return out->at - size;
}

/* A type byte and a big-endian number. Returns where the number is. */
static uint8_t *pack_head(struct gds_packer *out, unsigned type, uint64_t number, unsigned width)
{
    uint8_t *head = reserve(out, 1 + width);
    if (!head)
        return NULL;
    head[0] = (uint8_t)type;
    for (unsigned i = width; i > 0; i--, number >>= 8)
        head[i] = (uint8_t)number;
    return head + 1;
}

void gds_pack_uint(struct gds_packer *out, uint64_t value)
{
    if (value < 0x80)
        pack_head(out, (unsigned)value, 0, 0);
    else if (value <= UINT32_MAX)
        pack_head(out, 0xce, value, 4);
    else
        pack_head(out, 0xcf, value, 8);
}

void gds_pack_bool(struct gds_packer *out, bool value)
{
    pack_head(out, value ? 0xc3 : 0xc2, 0, 0);
}

void gds_pack_string(struct gds_packer *out, const char *text)
{
    size_t size = strlen(text);
    if (size < 32)
        pack_head(out, 0xa0 | (unsigned)size, 0, 0);
    else
        pack_head(out, 0xdb, size, 4);
    uint8_t *bytes = reserve(out, size);
    if (bytes)
        memcpy(bytes, text, size); /* NOLINT(bugprone-not-null-terminated-result) */
}

struct gds_group gds_pack_map(struct gds_packer *out)
{
    return (struct gds_group){out, pack_head(out, 0xde, 0, 2)};
}

struct gds_group gds_pack_array(struct gds_packer *out)
{
    return (struct gds_group){out, pack_head(out, 0xdc, 0, 2)};
}

struct gds_packer *gds_item(struct gds_group array)
{
    if (array.count && ++array.count[1] == 0 && ++array.count[0] == 0)
        array.out->failed = true;
    return array.out;
}

struct gds_packer *gds_field(struct gds_group map, const char *key)
{
    gds_pack_string(gds_item(map), key);
    return map.out;
}

enum kind {
    OPAQUE,
    UINT,
    BOOLEAN,
    STRING,
    ARRAY,
    MAP
};

/* `number` is the value, the count of entries, or the size of the bytes that follow. */
struct head {
    enum kind kind;
    uint64_t number;
};

static const uint8_t *take(struct gds_unpacker *in, uint64_t size)
{
    in->failed |= size > (uint64_t)(in->end - in->at);
    if (in->failed)
        return NULL;
    in->at += size;
    return in->at - size;
}

static uint64_t take_number(struct gds_unpacker *in, unsigned width)
{
    uint64_t number = 0;
    const uint8_t *bytes = take(in, width);
    for (unsigned i = 0; bytes && i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

static struct head take_signed(struct gds_unpacker *in, unsigned width)
{
    bool negative = in->at < in->end && *in->at & 0x80;
    uint64_t number = take_number(in, width);
    return negative ? (struct head){OPAQUE, 0} : (struct head){UINT, number};
}

static struct head take_head(struct gds_unpacker *in)
{
    unsigned type = (unsigned)take_number(in, 1);
    switch (type) {
    case 0x00 ... 0x7f:
        return (struct head){UINT, type};
    case 0x80 ... 0x8f:
        return (struct head){MAP, type & 0x0f};
    case 0x90 ... 0x9f:
        return (struct head){ARRAY, type & 0x0f};
    case 0xa0 ... 0xbf:
        return (struct head){STRING, type & 0x1f};
    case 0xc2 ... 0xc3:
        return (struct head){BOOLEAN, type & 1};
    case 0xc4 ... 0xc6: /* bin */
        return (struct head){OPAQUE, take_number(in, 1u << (type - 0xc4))};
    case 0xc7 ... 0xc9: /* ext */
        return (struct head){OPAQUE, take_number(in, 1u << (type - 0xc7)) + 1};
    case 0xca ... 0xcb: /* float */
        return (struct head){OPAQUE, 4u << (type - 0xca)};
    case 0xcc ... 0xcf:
        return (struct head){UINT, take_number(in, 1u << (type - 0xcc))};
    case 0xd0 ... 0xd3:
        return take_signed(in, 1u << (type - 0xd0));
    case 0xd4 ... 0xd8: /* fixext */
        return (struct head){OPAQUE, (1u << (type - 0xd4)) + 1};
    case 0xd9 ... 0xdb:
        return (struct head){STRING, take_number(in, 1u << (type - 0xd9))};
    case 0xdc ... 0xdd:
        return (struct head){ARRAY, take_number(in, 2u << (type - 0xdc))};
    case 0xde ... 0xdf:
        return (struct head){MAP, take_number(in, 2u << (type - 0xde))};
    default: /* nil, a negative number, or the one byte that is never used */
        in->failed |= type == 0xc1;
        return (struct head){OPAQUE, 0};
    }
}

static uint64_t expect(struct gds_unpacker *in, enum kind kind)
{
    struct head head = take_head(in);
    in->failed |= head.kind != kind;
    return in->failed ? 0 : head.number;
}

uint64_t gds_unpack_uint(struct gds_unpacker *in)
{
    return expect(in, UINT);
}

bool gds_unpack_bool(struct gds_unpacker *in)
{
    return expect(in, BOOLEAN);
}

struct gds_text gds_unpack_string(struct gds_unpacker *in)
{
    uint64_t size = expect(in, STRING);
    const char *bytes = (const char *)take(in, size);
    return bytes ? (struct gds_text){bytes, size} : (struct gds_text){"", 0};
}

uint64_t gds_unpack_map(struct gds_unpacker *in)
{
    return expect(in, MAP);
}

uint64_t gds_unpack_array(struct gds_unpacker *in)
{
    return expect(in, ARRAY);
}

void gds_unpack_skip(struct gds_unpacker *in)
{
    for (uint64_t values = 1; values > 0 && !in->failed; values--) {
        struct head head = take_head(in);
        if (head.kind == ARRAY || head.kind == MAP)
            values += head.kind == MAP ? 2 * head.number : head.number;
        else if (head.kind == STRING || head.kind == OPAQUE)
            take(in, head.number);
    }
}

bool gds_text_is(struct gds_text text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.bytes, word, text.size) == 0;
}
