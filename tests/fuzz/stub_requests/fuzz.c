/* The stub's end: a session over any bytes, with a runtime that is always held. Whatever it is
 * sent, msgpack-c must be able to read all that it answers, and no freeze may be left open.
 *
 * If the first byte is odd, the rest is the whole stream. Otherwise it is frames with a length of
 * one byte, which follow a good greeting. */
#include "../fuzz.h"
#include "stub/freeze.h"
#include "stub/session.h"
#include "transport/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LONGEST_INPUT 16384

static struct gds_freeze held = {.hold = true};
static bool is_frozen;

void gds_runtime_describe(struct gds_group reply)
{
    gds_pack_uint(gds_field(reply, "ghc"), 906);
}

void gds_runtime_name(struct gds_group reply, uint64_t address)
{
    gds_pack_string(gds_field(reply, "label"), address % 2 ? "odd" : "even");
}

void gds_runtime_count(struct gds_group reply)
{
    gds_pack_uint(gds_field(reply, "majors"), 1);
}

bool gds_freezes_forbidden(void)
{
    return false;
}

struct gds_freeze *gds_freeze_begin(const struct gds_freeze_request *request,
                                    struct gds_failure *why)
{
    g_assert(!is_frozen);
    is_frozen = !request->collect || gds_fail(why, GD_WIRE_REFUSED, "not now");
    return is_frozen ? &held : NULL;
}

bool gds_freeze_intact(const struct gds_freeze *freeze, struct gds_failure *why)
{
    (void)why;
    g_assert(is_frozen && freeze == &held);
    return true;
}

uint64_t gds_freeze_pause(const struct gds_freeze *freeze)
{
    return gds_freeze_intact(freeze, NULL);
}

uint64_t gds_freeze_end(struct gds_freeze *freeze)
{
    uint64_t pause = gds_freeze_pause(freeze);
    is_frozen = false;
    return pause;
}

static GByteArray *stream_of(const uint8_t *data, size_t size)
{
    static const char greeting[] =
        GD_WIRE_KNOCK "\0\0\0\37\x84\xa2id\1\xa2op\xa5hello\xa7version\1\xa5token\xa1t";
    GByteArray *stream = g_byte_array_new();
    if (data[0] % 2)
        return g_byte_array_append(stream, data + 1, (unsigned)size - 1);
    g_byte_array_append(stream, (const uint8_t *)greeting, sizeof greeting - 1);
    for (size_t at = 1; at < size;) {
        uint8_t length[GD_WIRE_LENGTH_SIZE] = {0, 0, 0, (uint8_t)MIN(data[at], size - at - 1)};
        g_byte_array_append(stream, length, sizeof length);
        g_byte_array_append(stream, data + at + 1, length[3]);
        at += 1 + (size_t)length[3];
    }
    return stream;
}

static void *run_session(void *fd)
{
    static const struct gds_policy policy = {"t", GDS_SECOND, GDS_NEVER, 1};
    gds_session_run(GPOINTER_TO_INT(fd), 0, &policy, true, &(struct gds_wishes){0});
    shutdown(GPOINTER_TO_INT(fd), SHUT_WR);
    return NULL;
}

static char received[GD_WIRE_MAX_FRAME];

static bool receive(int fd, size_t size)
{
    g_assert(size <= sizeof received);
    /* libFuzzer's timer interrupts it. */
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, received + done, size - done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* Returns how many raw bytes follow the frame. */
static uint64_t check_frame(size_t size)
{
    msgpack_unpacked frame;
    msgpack_unpacked_init(&frame);
    size_t used = 0;
    bool bad = msgpack_unpack_next(&frame, received, size, &used) != MSGPACK_UNPACK_SUCCESS;
    struct gd_value bytes = gd_value_field((struct gd_value){&frame.data, &bad}, "bytes");
    uint64_t count = bytes.object ? gd_value_uint(bytes) : 0;
    g_assert(!bad && used == size && count <= GD_WIRE_MAX_READ);
    msgpack_unpacked_destroy(&frame);
    return count;
}

/* Returns the number of frames. */
static size_t check_replies(int fd)
{
    size_t frames = 0;
    if (!receive(fd, GD_WIRE_ANSWER_SIZE))
        return 0;
    for (uint32_t size; receive(fd, sizeof size); frames++) {
        memcpy(&size, received, sizeof size);
        size = GUINT32_FROM_BE(size);
        g_assert_true(receive(fd, size));
        for (uint64_t left = check_frame(size); left > 0; left -= MIN(left, sizeof received))
            g_assert_true(receive(fd, MIN(left, sizeof received)));
    }
    return frames;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size == 0 || size > LONGEST_INPUT || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 0;
    g_autoptr(GByteArray) stream = stream_of(data, size);
    g_assert_true(write(ends[0], stream->data, stream->len) == stream->len);
    shutdown(ends[0], SHUT_WR);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    GThread *session = g_thread_new("session", run_session, GINT_TO_POINTER(ends[1]));
    size_t frames = check_replies(ends[0]);
    g_thread_join(session);
    g_assert(!is_frozen && (frames > 0 || data[0] % 2));
    close(ends[0]);
    close(ends[1]);
    return 0;
}
