/* ghc-debug's snapshots: its client's requests and their answers, in no order and with no index. */
#include "base/cursor.h"
#include "source/ghc_debug/answers.h"
#include "source/ghc_debug/explore.h"
#include "source/origins.h"
#include "source/stream.h"

#include <sys/stat.h>
#include <unistd.h>

#define HEAD_BYTES 20
#define MOST_REQUEST_BYTES 16

struct reader {
    struct gd_input input;
    const char *name;
    struct gd_stream *stream;
    struct gd_capture *capture;
    /* Whose a bitmap is shows only once all is read: an address, a size and its words each. */
    struct gd_queue *bitmaps;
    uint32_t commands_seen;
};

struct snapshot {
    struct gd_origin origin;
    struct gd_capture *capture;
};

/* There is no magic number: format 0, a count of records, and the first one's size and command. */
static bool begins_like_snapshot(const uint8_t *head, size_t size)
{
    struct gd_cursor fields = {.at = head, .left = size};
    uint64_t zeros = gd_take_be(&fields, 8), records = gd_take_be(&fields, 4);
    if (fields.overrun || zeros || !records)
        return false;
    uint64_t length = gd_take_be(&fields, 4), command = gd_take_be(&fields, 4);
    return fields.overrun || (length >= 4 && length <= MOST_REQUEST_BYTES && command >= 1 &&
                              command <= GD_COMMAND_MAIN_STACK);
}

bool gd_is_ghc_debug_snapshot(const uint8_t *head, size_t size)
{
    return gd_is_compressed(head, size) || begins_like_snapshot(head, size);
}

static struct ghcdebug_error *read_stream(struct gd_input *input, void *into, size_t size)
{
    return gd_stream_read(((struct reader *)input)->stream, into, size);
}

static struct ghcdebug_error *malformed(struct gd_input *input, const char *what)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is corrupt, or from a ghc-debug that we do not know: it has %s that makes "
                    "no sense",
                    ((struct reader *)input)->name, what);
}

/* Only a version of ten bytes has 1 as its tenth. After one of eight, that is part of a length. */
static void take_version(struct reader *reader)
{
    const uint8_t *bytes;
    uint8_t version[GD_VERSION_BYTES];
    size_t size = sizeof version;
    if (!gd_input_check(&reader->input, gd_stream_peek(reader->stream, &bytes, &size)))
        return;
    size = size == sizeof version && bytes[size - 1] ? size : GD_OLD_VERSION_BYTES;
    gd_input_bytes(&reader->input, version, size);
    if (!reader->input.err)
        gd_input_check(&reader->input,
                       gd_take_version(reader->capture, reader->name, version, size));
}

static void take_addresses(struct gd_input *input, struct gd_queue *into)
{
    for (uint64_t count = gd_input_number(input, 8); count && !input->err; count--)
        gd_input_check(input, gd_queue_push(into, gd_input_address(input)));
}

static void put_bitmap_aside(struct reader *reader, uint64_t address)
{
    struct gd_bitmap bitmap = gd_take_bitmap(&reader->input);
    gd_input_check(&reader->input, gd_queue_push(reader->bitmaps, address));
    gd_input_check(&reader->input, gd_queue_push(reader->bitmaps, bitmap.size));
    for (size_t i = 0; i <= bitmap.size / 64; i++)
        gd_input_check(&reader->input, gd_queue_push(reader->bitmaps, bitmap.words[i]));
    g_free(bitmap.words);
}

/* Each byte of the name was written as a character of its own, in UTF-8. */
static void append_name_part(struct gd_input *input, GString *name, char separator)
{
    uint64_t length = gd_input_number(input, 8);
    for (uint64_t i = 0; i < length && !input->err; i++) {
        uint64_t byte = gd_input_number(input, 1);
        if (byte >= 0x80 && gd_input_expect(input, (byte & 0xfe) == 0xc2, "a constructor's name"))
            byte = (byte & 3) << 6 | (gd_input_number(input, 1) & 0x3f);
        if (name->len < GD_MOST_NAME_BYTES)
            g_string_append_c(name, (char)byte);
    }
    if (length && separator && name->len < GD_MOST_NAME_BYTES)
        g_string_append_c(name, separator);
}

static void take_constructor(struct reader *reader, uint64_t pointer)
{
    GString *name = g_string_new(NULL);
    append_name_part(&reader->input, name, ':');
    append_name_part(&reader->input, name, '.');
    append_name_part(&reader->input, name, '\0');
    gd_name_constructor(reader->capture, &reader->input, pointer, g_string_free(name, FALSE));
}

static void take_answer(struct reader *reader, uint64_t command, uint64_t address)
{
    struct gd_capture *capture = reader->capture;
    struct gd_input *input = &reader->input;
    switch (command) {
    case GD_COMMAND_VERSION:
        take_version(reader);
        break;
    case GD_COMMAND_ROOTS:
        take_addresses(input, capture->listed_roots);
        break;
    case GD_COMMAND_SAVED:
        take_addresses(input, capture->saved);
        break;
    case GD_COMMAND_FRAME_LAYOUT:
    case GD_COMMAND_ARGUMENT_LAYOUT:
        put_bitmap_aside(reader, gd_untag(address));
        break;
    case GD_COMMAND_CONSTRUCTOR:
        take_constructor(reader, address);
        break;
    case GD_COMMAND_BLOCKS:
        for (uint64_t count = gd_input_number(input, 8); count && !input->err; count--)
            gd_take_block(capture, input);
        break;
    case GD_COMMAND_BLOCK:
        gd_take_block(capture, input);
        break;
    case GD_COMMAND_SRT: /* The info table tells it too. */
        gd_input_skip(input, gd_input_number(input, 1) ? GD_WORD : 0);
        break;
    case GD_COMMAND_INDEX_TABLE:
        gd_input_skip(input, 3 * GD_WORD + 1);
        break;
    case GD_COMMAND_MAIN_STACK:
        gd_input_skip(input, GD_WORD);
        break;
    default:
        gd_take_answer(capture, input, (enum gd_command)command, address);
    }
    reader->commands_seen |= input->err ? 0 : 1U << command;
}

static void take_record(struct reader *reader)
{
    uint8_t bytes[MOST_REQUEST_BYTES];
    uint64_t size = gd_input_number(&reader->input, 4);
    if (!gd_input_expect(&reader->input, size >= 4 && size <= sizeof bytes, "a request"))
        return;
    gd_input_bytes(&reader->input, bytes, size);
    struct gd_cursor request = {.at = bytes, .left = size};
    uint64_t command = gd_take_be(&request, 4);
    if (command == GD_COMMAND_CLOSURES || command == GD_COMMAND_INFO_TABLES)
        gd_input_expect(&reader->input, gd_take_be(&request, 2) == 1, "a request");
    uint64_t address = gd_take_le(&request, GD_WORD);
    if (command == GD_COMMAND_FRAME_LAYOUT)
        address += gd_take_be(&request, 4);
    if (!reader->input.err)
        take_answer(reader, command, address);
}

static struct ghcdebug_error *take_records(struct reader *reader)
{
    const uint8_t *bytes;
    size_t size = HEAD_BYTES;
    GD_TRY(gd_stream_peek(reader->stream, &bytes, &size));
    if (!begins_like_snapshot(bytes, size))
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "%s is compressed, but holds no snapshot or core file", reader->name);
    gd_input_skip(&reader->input, 4);
    for (uint64_t count = gd_input_number(&reader->input, 8); count && !reader->input.err; count--)
        take_record(reader);
    GD_TRY(g_steal_pointer(&reader->input.err));
    /* Reading on to the end also has the decompressor verify its checksum. */
    size = 1;
    GD_TRY(gd_stream_peek(reader->stream, &bytes, &size));
    if (size || !(reader->commands_seen & 1U << GD_COMMAND_ROOTS))
        return malformed(&reader->input, "a count of records");
    if (!(reader->commands_seen & 1U << GD_COMMAND_SAVED))
        reader->capture->facts.lacks |= GHCDEBUG_LACKS_SAVED;
    if (!(reader->commands_seen & 1U << GD_COMMAND_VERSION))
        return gd_take_version(reader->capture, reader->name, NULL, 0);
    return gd_flush_memory(reader->capture);
}

static struct ghcdebug_error *apply_bitmaps(struct reader *reader)
{
    while (gd_queue_length(reader->bitmaps)) {
        uint64_t address, size;
        GD_TRY(gd_queue_pop(reader->bitmaps, &address));
        GD_TRY(gd_queue_pop(reader->bitmaps, &size));
        g_autofree uint64_t *words = g_new(uint64_t, size / 64 + 1);
        for (size_t i = 0; i <= size / 64; i++)
            GD_TRY(gd_queue_pop(reader->bitmaps, &words[i]));
        GD_TRY(gd_apply_bitmap(reader->capture, address,
                               (struct gd_bitmap){g_steal_pointer(&words), (uint32_t)size}));
    }
    return NULL;
}

/* The file tells neither the program's name nor the time, so its own stand in. */
static void describe_program(struct gd_capture *capture, const char *name, int fd)
{
    struct stat status;
    capture->program = g_path_get_basename(name);
    const char *endings[] = {".xz", ".gz", ".snapshot"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        if (g_str_has_suffix(capture->program, endings[i]))
            capture->program[strlen(capture->program) - strlen(endings[i])] = '\0';
    }
    if (fstat(fd, &status) == 0 && status.st_mtime > 0 && status.st_mtime <= UINT32_MAX)
        capture->facts.timestamp_ns = status.st_mtime * 1000000000;
}

static struct ghcdebug_error *load(struct gd_capture *capture, const char *name, int fd)
{
    describe_program(capture, name, fd);
    struct reader reader = {
        .input = {read_stream, malformed, NULL},
        .name = name,
        .stream = gd_stream_new(capture->env, name, fd),
        .capture = capture,
        .bitmaps = gd_queue_new(capture->env->tmpdir),
    };
    struct ghcdebug_error *err = take_records(&reader);
    gd_stream_free(reader.stream);
    if (!err)
        err = apply_bitmaps(&reader);
    gd_queue_free(reader.bitmaps);
    return err ? err : gd_explore(capture, NULL, NULL);
}

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    struct gd_capture_source *source = g_new(struct gd_capture_source, 1);
    gd_capture_source_init(source, ((struct snapshot *)origin)->capture);
    *out = &source->source;
    return NULL;
}

static void close_origin(struct gd_origin *origin)
{
    gd_capture_free(((struct snapshot *)origin)->capture);
    g_free(origin);
}

struct ghcdebug_error *gd_open_ghc_debug_snapshot(const struct gd_env *env, const char *name,
                                                  int fd, struct gd_origin **out)
{
    static const struct gd_origin_ops ops = {.freeze = freeze, .close = close_origin};
    struct snapshot *snapshot = g_new(struct snapshot, 1);
    *snapshot = (struct snapshot){{&ops}, gd_capture_new(env, "ghc-debug-snapshot")};
    *out = &snapshot->origin;
    struct ghcdebug_error *err = load(snapshot->capture, name, fd);
    close(fd);
    if (!err)
        gd_capture_tell_limits(snapshot->capture);
    return err;
}
