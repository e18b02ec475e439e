/* The connection and the channel, against a peer that the test plays. */
#include "source/stub/stub.h"
#include "stub/pack.h"
#include "units.h"
#include "wire.h"

#include <sys/socket.h>
#include <unistd.h>

#define FRAME(text) text, sizeof(text) - 1

static struct gd_env env;
static int peer;

static struct gd_connection *connect_pair(uint64_t timeout_ms)
{
    int ends[2];
    struct gd_connection *connection = NULL;
    struct ghcdebug_target_opts opts = {.size = sizeof opts, .timeout_ms = timeout_ms};
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    peer = ends[0];
    assert_ok(gd_env_init(&env, &opts));
    assert_ok(gd_connection_adopt(&env, "peer", ends[1], &connection));
    return connection;
}

START_TEST(every_wait_has_a_deadline)
{
    static char bytes[4 << 20];
    struct gd_connection *connection = connect_pair(20);
    bool readable = true;
    assert_ok(gd_connection_wait(connection, 1, &readable));
    ck_assert(!readable);
    assert_fails(gd_connection_receive(connection, bytes, 1), GHCDEBUG_ERR_TIMEOUT, "0.02 s");
    assert_fails(gd_connection_send(connection, bytes, sizeof bytes), GHCDEBUG_ERR_TIMEOUT, "peer");
    gd_connection_close(connection);
    gd_env_deinit(&env);
}
END_TEST

START_TEST(a_peer_that_goes_raises_no_signal)
{
    struct gd_connection *connection = connect_pair(UINT64_MAX);
    bool readable;
    close(peer);
    assert_fails(gd_connection_wait(connection, UINT64_MAX, &readable), GHCDEBUG_ERR_ENDED,
                 "ended");
    assert_fails(gd_connection_send(connection, "x", 1), GHCDEBUG_ERR_ENDED, "ended");
    ck_assert(!gd_connection_try_send(connection, "x", 1));
    gd_connection_close(connection);
    gd_env_deinit(&env);
}
END_TEST

static void *cancel_on_request(void *unused)
{
    char byte;
    if (read(peer, &byte, 1) == 1)
        ghcdebug_cancel_trigger(env.cancel);
    return unused;
}

START_TEST(cancelling_ends_a_wait)
{
    struct gd_connection *connection = connect_pair(UINT64_MAX);
    char byte;
    GThread *thread = g_thread_new("cancel", cancel_on_request, NULL);
    assert_ok(gd_connection_send(connection, "x", 1));
    assert_fails(gd_connection_receive(connection, &byte, 1), GHCDEBUG_ERR_CANCELLED, "");
    g_thread_join(thread);
    gd_connection_close(connection);
    gd_env_deinit(&env);
}
END_TEST

static const struct {
    const char *bytes;
    size_t size;
} bad_replies[] = {
    {FRAME("\xff\xff\xff\xff")},             /* Too long. */
    {FRAME("\0\0\0\0")},                     /* Empty. */
    {FRAME("\0\0\0\5\xdd\xff\xff\xff\xff")}, /* Claims 2^32 entries. */
    {FRAME("\0\0\0\5\x81\xa2id\2")},         /* For another request. */
    {FRAME("\0\0\0\6\x81\xa2id\1\1")},       /* Two values. */
    {FRAME("\0\0\0\14\x82\xa2id\1\xa5"
           "error\1")}, /* An error that is no string. */
};

START_TEST(a_bad_reply_closes_the_connection)
{
    struct gd_channel *channel = gd_channel_new("peer", connect_pair(60000));
    struct gd_value reply;
    char request[64];
    ck_assert_int_gt(write(peer, bad_replies[_i].bytes, bad_replies[_i].size), 0);
    for (int calls = 0; calls < 2; calls++) {
        gd_channel_begin(channel, "renew", 0);
        assert_fails(gd_channel_call(channel, &reply), GHCDEBUG_ERR_PROTOCOL, "protocol");
    }
    ck_assert_int_gt(read(peer, request, sizeof request), 0);
    ck_assert_int_eq(read(peer, request, sizeof request), 0);
    gd_channel_free(channel);
    gd_env_deinit(&env);
}
END_TEST

static void send_reply(uint64_t id, const char *key, size_t count)
{
    uint8_t frame[1024] = {0};
    struct gds_packer out = {frame + GD_WIRE_LENGTH_SIZE, frame + sizeof frame, false};
    struct gds_group map = gds_pack_map(&out);
    gds_pack_uint(gds_field(map, "id"), id);
    gds_field(map, key);
    if (strcmp(key, "error") == 0) {
        gds_pack_string(&out, GD_WIRE_LOST);
    } else if (strcmp(key, "bytes") == 0) {
        gds_pack_uint(&out, count);
    } else {
        for (struct gds_group got = gds_pack_array(&out); count > 0; count--)
            gds_pack_uint(gds_item(got), 1);
    }
    uint32_t length = GUINT32_TO_BE((uint32_t)(out.at - frame) - GD_WIRE_LENGTH_SIZE);
    memcpy(frame, &length, sizeof length);
    ck_assert_int_gt(write(peer, frame, (size_t)(out.at - frame)), 0);
}

static void send_bytes(uint64_t id, size_t count)
{
    g_autofree char *bytes = g_strnfill(count, (char)id);
    send_reply(id, "bytes", count);
    ck_assert_int_gt(write(peer, bytes, count), 0);
    send_reply(id, "got", count);
}

START_TEST(a_refused_batch_leaves_the_channel_in_step)
{
    struct gd_channel *channel = gd_channel_new("peer", connect_pair(60000));
    char bytes[600];
    struct gd_read reads[G_N_ELEMENTS(bytes)];
    for (size_t i = 0; i < G_N_ELEMENTS(reads); i++)
        reads[i] = (struct gd_read){i, 1, &bytes[i], 0};
    send_bytes(1, 256);
    send_reply(2, "error", 0);
    send_bytes(3, 88);
    assert_fails(gd_stub_read(channel, 0, reads, 600), GHCDEBUG_ERR_REFUSED, "lost");
    send_bytes(4, 256);
    send_bytes(5, 44);
    assert_ok(gd_stub_read(channel, 0, reads, 300));
    ck_assert(bytes[255] == 4 && bytes[299] == 5 && reads[299].got == 1);
    gd_channel_free(channel);
    gd_env_deinit(&env);
}
END_TEST

void add_transport_tests(TCase *tests)
{
    tcase_add_test(tests, every_wait_has_a_deadline);
    tcase_add_test(tests, a_peer_that_goes_raises_no_signal);
    tcase_add_test(tests, cancelling_ends_a_wait);
    tcase_add_loop_test(tests, a_bad_reply_closes_the_connection, 0, G_N_ELEMENTS(bad_replies));
    tcase_add_test(tests, a_refused_batch_leaves_the_channel_in_step);
}
