/* pprof's format: a gzipped Profile message, with the field numbers of its profile.proto. */
#include "base/text.h"
#include "report/format.h"
#include "stacks/stacks.h"

#include <zlib.h>

enum profile_field {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    DURATION_NANOS = 10,
    DEFAULT_SAMPLE_TYPE = 14,
};
enum inner_field {
    ID = 1, /* Of a mapping, a location or a function. */
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};
#define ONLY_MAPPING 1

struct encoder {
    GString *profile;
    GString *message, *inner; /* Under construction, one and two levels down. */
    uint64_t string_count;
};

static void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_number(GString *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

/* Moves `bytes` into a length-delimited field. */
static void put_bytes(GString *out, unsigned field, GString *bytes)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, bytes->len);
    g_string_append_len(out, bytes->str, (gssize)bytes->len);
    g_string_truncate(bytes, 0);
}

/* Returns its index in the string table. pprof prints strings as they are, hence the escaping. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
    g_autoptr(GString) visible = g_string_new(NULL);
    gd_append_escaped(visible, text, GHCDEBUG_SYNTAX_TERMINAL);
    put_bytes(encoder->profile, STRING_TABLE, visible);
    return encoder->string_count++;
}

static uint64_t add_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
    uint64_t name_index = add_string(encoder, name);
    put_number(encoder->message, VALUE_TYPE_NAME, name_index);
    put_number(encoder->message, VALUE_TYPE_UNIT, add_string(encoder, unit));
    put_bytes(encoder->profile, SAMPLE_TYPE, encoder->message);
    return name_index;
}

static void add_header(struct encoder *encoder, const struct ghcdebug_stacks *stacks)
{
    bool time = stacks->kind == GHCDEBUG_STACKS_TIME;
    add_string(encoder, "");
    add_sample_type(encoder, time ? "samples" : "inuse_objects", "count");
    uint64_t weight =
        add_sample_type(encoder, time ? "cpu" : "inuse_space", time ? "nanoseconds" : "bytes");
    put_number(encoder->profile, DEFAULT_SAMPLE_TYPE, weight);
    put_number(encoder->profile, TIME_NANOS, (uint64_t)stacks->timestamp_ns);
    put_number(encoder->profile, DURATION_NANOS, stacks->duration_ns);

    /* Told that the names are all here, pprof does not go looking for a binary. */
    put_number(encoder->message, ID, ONLY_MAPPING);
    put_number(encoder->message, MAPPING_FILE, add_string(encoder, stacks->title));
    put_number(encoder->message, MAPPING_HAS_FUNCTIONS, 1);
    put_bytes(encoder->profile, MAPPING, encoder->message);
}

/* A function has no system name, or pprof would take "[Int]" for C++ and shorten it. */
static void add_frame(struct encoder *encoder, const struct gd_stack_frame *frame)
{
    uint64_t id = frame->index + UINT64_C(1);
    put_number(encoder->message, ID, id);
    put_number(encoder->message, FUNCTION_NAME, add_string(encoder, frame->text.name));
    if (frame->file)
        put_number(encoder->message, FUNCTION_FILE, add_string(encoder, frame->file));
    put_bytes(encoder->profile, FUNCTION, encoder->message);

    put_number(encoder->inner, LINE_FUNCTION, id);
    put_number(encoder->inner, LINE_NUMBER, frame->line);
    put_number(encoder->message, ID, id);
    put_number(encoder->message, LOCATION_MAPPING, ONLY_MAPPING);
    put_bytes(encoder->message, LOCATION_LINE, encoder->inner);
    put_bytes(encoder->profile, LOCATION, encoder->message);
}

static void add_sample(struct encoder *encoder, const struct gd_stack_node *node)
{
    for (const struct gd_stack_node *at = node; at; at = at->parent)
        put_varint(encoder->inner, at->frame->index + UINT64_C(1));
    put_bytes(encoder->message, SAMPLE_LOCATIONS, encoder->inner);
    put_varint(encoder->inner, node->count);
    put_varint(encoder->inner, node->weight);
    put_bytes(encoder->message, SAMPLE_VALUES, encoder->inner);
    put_bytes(encoder->profile, SAMPLE, encoder->message);
}

static struct ghcdebug_error *append_gzip(GString *out, const GString *plain)
{
    const int gzip_window_bits = 16 + MAX_WBITS;
    if (plain->len > INT32_MAX)
        return gd_error(GHCDEBUG_ERR_LIMIT, "a pprof file cannot hold more than 2 GiB of stacks");
    z_stream stream = {.next_in = (Bytef *)plain->str, .avail_in = (uInt)plain->len};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, 8,
                              Z_DEFAULT_STRATEGY);
    if (status == Z_OK) {
        size_t start = out->len;
        stream.avail_out = (uInt)deflateBound(&stream, plain->len);
        g_string_set_size(out, start + stream.avail_out);
        stream.next_out = (Bytef *)out->str + start;
        status = deflate(&stream, Z_FINISH);
        g_string_truncate(out, start + stream.total_out);
        deflateEnd(&stream);
    }
    if (status != Z_STREAM_END)
        return gd_error(GHCDEBUG_ERR_IO, "cannot compress the profile: %s", zError(status));
    return NULL;
}

static struct ghcdebug_error *append_stacks(GString *out, const struct ghcdebug_stacks *stacks)
{
    g_autoptr(GString) profile = g_string_new(NULL);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    struct encoder encoder = {profile, message, inner, 0};
    add_header(&encoder, stacks);
    for (guint i = 0; i < stacks->frames->len; i++)
        add_frame(&encoder, stacks->frames->pdata[i]);
    for (guint i = 0; i < stacks->nodes->len; i++) {
        const struct gd_stack_node *node = stacks->nodes->pdata[i];
        if (node->weight || node->count)
            add_sample(&encoder, node);
    }
    return append_gzip(out, profile);
}

const struct gd_format gd_pprof_format = {
    "pprof", {".pb.gz"}, .append_stacks = append_stacks, .stacks_number = GHCDEBUG_STACKS_PPROF};
