#define _GNU_SOURCE 1
#include "session.h"

#include "breakpoint.h"
#include "freeze.h"
#include "headroom.h"
#include "modules.h"
#include "peer.h"
#include "request.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GREETING_LIMIT (10 * GDS_SECOND)
#define DEFAULT_WAIT_MS 30000
#define DEFAULT_MAX_PAUSE (2 * GDS_SECOND)
/* About 35 years, which keeps sums of times from overflowing. */
#define LONGEST_MS (UINT64_C(1) << 40)

struct session {
    const struct gds_policy *policy;
    struct gds_wishes *wishes;
    bool admitted, greeted;
    uint16_t client_port;
    struct gds_freeze *freeze;
    struct gds_request request;
    struct gds_failure failure;
    struct gds_peer peer;
};

static struct gds_group begin_reply(struct session *session)
{
    struct gds_group reply = gds_peer_begin_frame(&session->peer);
    if (session->request.has_id)
        gds_pack_uint(gds_field(reply, "id"), session->request.id);
    return reply;
}

static bool end_reply(struct session *session)
{
    gds_peer_end_frame(&session->peer);
    return true;
}

static void send_failure(struct session *session)
{
    struct gds_group reply = begin_reply(session);
    gds_pack_string(gds_field(reply, "error"), session->failure.code);
    gds_pack_string(gds_field(reply, "message"), session->failure.message);
    end_reply(session);
}

/* Its time does not depend on how much of the token is right. */
static bool token_matches(const char *expected, struct gds_text given)
{
    size_t size = strlen(expected), difference = size ^ given.size;
    for (size_t i = 0; i < size; i++)
        difference |= (unsigned char)(expected[i] ^ (i < given.size ? given.bytes[i] : 0));
    return difference == 0;
}

static bool hello(struct session *session)
{
    const struct gds_policy *policy = session->policy;
    if (!session->admitted)
        return gds_fail(&session->failure, GD_WIRE_DENIED,
                        "the program does not admit this user; run as its user or as root, or "
                        "start it with GHC_DEBUG_GROUP");
    if (*policy->token && !token_matches(policy->token, session->request.token))
        return gds_fail(&session->failure, GD_WIRE_DENIED,
                        "the token is %s; set GHC_DEBUG_TOKEN to the one that the program has",
                        session->request.token.size ? "wrong" : "missing");
    if (session->request.version < GD_WIRE_VERSION)
        return gds_fail(&session->failure, GD_WIRE_UNSUPPORTED,
                        "the stub speaks version %d of the protocol; use a newer client",
                        GD_WIRE_VERSION);
    session->greeted = true;
    session->peer.deadline = GDS_NEVER;

    struct gds_group reply = begin_reply(session);
    gds_pack_uint(gds_field(reply, "version"), GD_WIRE_VERSION);
    gds_pack_uint(gds_field(reply, "instance"), policy->instance);
    gds_pack_uint(gds_field(reply, "lease_ms"), policy->lease / GDS_MS);
    gds_pack_uint(gds_field(reply, "pid"), (uint64_t)getpid());
    gds_pack_uint(gds_field(reply, "client_port"), session->client_port);
    gds_pack_string(gds_field(reply, "program"), program_invocation_short_name);
    gds_pack_bool(gds_field(reply, "watchable"), true);
    gds_pack_bool(gds_field(reply, "lends"), *policy->token == '\0');
    gds_runtime_describe(reply);
    return end_reply(session);
}

static bool renew(struct session *session)
{
    begin_reply(session);
    return end_reply(session);
}

static uint64_t end_freeze(struct session *session)
{
    struct gds_freeze *freeze = session->freeze;
    session->freeze = NULL;
    session->peer.renewed = NULL;
    return freeze ? gds_freeze_end(freeze) : 0;
}

static void set_linger(struct session *session, uint64_t linger)
{
    gds_lock();
    session->wishes->linger = linger;
    gds_announce();
    gds_unlock();
}

static void pass_breakpoint(struct session *session)
{
    gds_breakpoint_pass(session->peer.ticket);
    session->peer.ticket = 0;
}

static void pack_table(struct gds_group reply, const char *key, uint64_t address, uint64_t count)
{
    struct gds_group table = gds_pack_array(gds_field(reply, key));
    gds_pack_uint(gds_item(table), address);
    gds_pack_uint(gds_item(table), count);
}

static void describe_freeze(struct gds_group reply, const struct gds_freeze *frozen)
{
    const struct gds_heap *heap = &frozen->heap;
    gds_pack_bool(gds_field(reply, "held"), frozen->hold);
    if (*frozen->notice)
        gds_pack_string(gds_field(reply, "why_held"), frozen->notice);
    gds_pack_uint(gds_field(reply, "timestamp_ns"), frozen->timestamp);
    gds_pack_uint(gds_field(reply, "pause_ns"), gds_freeze_pause(frozen));
    gds_pack_uint(gds_field(reply, "rss"), frozen->rss);
    gds_pack_uint(gds_field(reply, "heap_rss"), frozen->heap_rss);
    gds_pack_uint(gds_field(reply, "reserved_rss"), frozen->reserved_rss);
    pack_table(reply, "roots", (uintptr_t)heap->roots.rows, heap->roots.count);
    pack_table(reply, "megablocks", (uintptr_t)heap->megablocks.rows, heap->megablocks.count);
    pack_table(reply, "unused", (uintptr_t)heap->unused.rows, heap->unused.count);
    pack_table(reply, "stable_pointers", heap->stable_pointers, heap->stable_pointer_count);
    gds_pack_bool(gds_field(reply, "lacks_cafs"), heap->lacks_cafs);
    gds_pack_bool(gds_field(reply, "lacks_weaks"), heap->lacks_weaks);
}

static uint64_t duration_or(uint64_t milliseconds, uint64_t otherwise)
{
    return milliseconds ? gds_min(milliseconds, LONGEST_MS) * GDS_MS : otherwise;
}

static bool freeze(struct session *session)
{
    const struct gds_request *request = &session->request;
    if (session->freeze)
        return gds_fail(&session->failure, GD_WIRE_BAD_REQUEST, "release the heap first");
    gds_peer_flush(&session->peer);
    uint64_t ticket = gds_breakpoint_latest();
    uint64_t max_pause =
        duration_or(request->max_pause_ms, request->hold ? GDS_NEVER : DEFAULT_MAX_PAUSE);
    session->freeze = gds_freeze_begin(
        &(struct gds_freeze_request){
            .hold = request->hold,
            .collect = request->gc,
            .max_pause = gds_min(session->policy->max_pause, max_pause),
            .lease = session->policy->lease,
            .deadline = gds_now() + duration_or(request->wait_ms, DEFAULT_WAIT_MS * GDS_MS),
            .client = session->peer.fd,
        },
        &session->failure);
    if (!session->freeze)
        return false;
    session->peer.renewed = &session->freeze->renewed;
    session->peer.ticket = ticket;
    if (request->linger)
        set_linger(session, gds_min(session->policy->max_pause,
                                    duration_or(request->max_pause_ms, DEFAULT_MAX_PAUSE)));
    describe_freeze(begin_reply(session), session->freeze);
    return end_reply(session);
}

static bool release(struct session *session)
{
    uint64_t pause = end_freeze(session);
    gds_pack_uint(gds_field(begin_reply(session), "pause_ns"), pause);
    return end_reply(session);
}

static bool resume(struct session *session)
{
    end_freeze(session);
    pass_breakpoint(session);
    set_linger(session, 0);
    return renew(session);
}

static void pack_memory(struct gds_group reply)
{
    struct gds_limits limits;
    gds_limits_find(&limits, "/proc");
    gds_pack_uint(gds_field(reply, "rss"), gds_resident("/proc").total);
    gds_pack_uint(gds_field(reply, "limit"), gds_memory_limit(&limits));
}

static bool counters(struct session *session)
{
    struct gds_group reply = begin_reply(session);
    /* The lock keeps the runtime from freeing its generations. */
    gds_lock();
    if (!gds_freezes_forbidden())
        gds_runtime_count(reply);
    gds_unlock();
    if (session->request.memory)
        pack_memory(reply);
    return end_reply(session);
}

/* The reply goes first, so that the farewell cannot land inside it. */
static bool farewell(struct session *session)
{
    renew(session);
    gds_peer_flush(&session->peer);
    gds_lock();
    session->wishes->farewell = true;
    gds_unlock();
    return true;
}

static void announce_bytes(struct session *session)
{
    gds_pack_uint(gds_field(begin_reply(session), "bytes"), session->request.order_bytes);
    end_reply(session);
}

static bool send_counts(struct session *session, const uint64_t *got)
{
    struct gds_group counts = gds_pack_array(gds_field(begin_reply(session), "got"));
    for (size_t i = 0; i < session->request.order.count; i++)
        gds_pack_uint(gds_item(counts), got[i]);
    return end_reply(session);
}

static void send_own_memory(struct session *session, uint64_t *got)
{
    const struct gds_order *order = &session->request.order;
    for (size_t i = 0; i < order->count; i++)
        gds_emit_range(gds_peer_emit, &session->peer, order->ranges[i], &got[i]);
}

/* The announced bytes are sent even if the copy dies, so that the client learns why. */
static bool send_copy_memory(struct session *session, uint64_t *got)
{
    const struct gds_request *request = &session->request;
    const struct gds_copy *copy = &session->freeze->copy;
    size_t sent = 0, counts = request->order.count * sizeof *got;
    bool alive = gds_copy_order(copy, &request->order);
    if (alive)
        sent = gds_peer_send_pipe(&session->peer, copy->answers, request->order_bytes);
    gds_emit_zeros(gds_peer_emit, &session->peer, request->order_bytes - sent);
    return alive && gds_peer_read_pipe(&session->peer, copy->orders, got, counts) == counts;
}

static bool read_memory(struct session *session)
{
    if (!session->freeze)
        return gds_fail(&session->failure, GD_WIRE_BAD_REQUEST, "freeze the heap first");
    if (!gds_freeze_intact(session->freeze, &session->failure))
        return false;
    uint64_t got[GD_WIRE_MAX_RANGES] = {0};
    bool alive = true;
    announce_bytes(session);
    if (session->freeze->hold)
        send_own_memory(session, got);
    else
        alive = send_copy_memory(session, got);
    if (!gds_freeze_intact(session->freeze, &session->failure))
        return false;
    return alive ? send_counts(session, got)
                 : gds_fail(&session->failure, GD_WIRE_LOST,
                            "the frozen copy was killed, perhaps for lack of memory; use --pause, "
                            "which needs none");
}

static bool lend(struct session *session)
{
    const struct gds_freeze *frozen = session->freeze;
    if (!frozen)
        return gds_fail(&session->failure, GD_WIRE_BAD_REQUEST, "freeze the heap first");
    gds_peer_flush(&session->peer);
    renew(session);
    /* The program's own memory is never lent, as it could be read after the hold has ended. */
    if (!frozen->hold && gds_copy_order(&frozen->copy, &(struct gds_order){.lend = true}))
        gds_peer_pass_descriptor(&session->peer, frozen->copy.orders);
    return true;
}

static uint64_t send_file_range(struct gds_peer *peer, int fd, struct gds_range range)
{
    uint64_t got = 0;
    for (uint64_t done = 0, size; done < range.size && !peer->broken; done += size) {
        size = gds_min(range.size - done, GD_WIRE_MAX_FRAME);
        uint8_t *into = gds_peer_queue(peer, size);
        ssize_t more = got == done ? pread(fd, into, size, (off_t)(range.address + done)) : 0;
        size_t real = more > 0 ? (size_t)more : 0;
        memset(into + real, 0, size - real);
        got += real;
    }
    return got;
}

static bool read_module(struct session *session)
{
    const struct gds_order *order = &session->request.order;
    int fd = gds_modules_open(session->request.address);
    if (fd < 0)
        return gds_fail(&session->failure, GD_WIRE_MISSING,
                        "the program cannot open the file that it loaded there");
    uint64_t got[GD_WIRE_MAX_RANGES] = {0};
    announce_bytes(session);
    for (size_t i = 0; i < order->count; i++)
        got[i] = send_file_range(&session->peer, fd, order->ranges[i]);
    close(fd);
    return send_counts(session, got);
}

static bool modules(struct session *session)
{
    gds_modules_list(begin_reply(session), session->request.first);
    return end_reply(session);
}

static bool name(struct session *session)
{
    gds_runtime_name(begin_reply(session), session->request.address);
    return end_reply(session);
}

/* Each handler replies, or sets the failure and returns false. */
static bool dispatch(struct session *session)
{
    static const struct {
        const char *op;
        bool (*handle)(struct session *session);
    } handlers[] = {
        {"read", read_memory},  {"name", name},         {"renew", renew},
        {"freeze", freeze},     {"release", release},   {"resume", resume},
        {"hello", hello},       {"modules", modules},   {"read_module", read_module},
        {"counters", counters}, {"farewell", farewell}, {"lend", lend},
    };
    const struct gds_request *request = &session->request;
    if (!session->greeted && !gds_text_is(request->op, "hello"))
        return gds_fail(&session->failure, GD_WIRE_DENIED, "the first request must be hello");
    if (!request->has_id)
        return gds_text_is(request->op, "renew") ||
               gds_fail(&session->failure, GD_WIRE_BAD_REQUEST, "the request has no id");
    for (size_t i = 0; i < sizeof handlers / sizeof handlers[0]; i++) {
        if (gds_text_is(request->op, handlers[i].op))
            return handlers[i].handle(session);
    }
    return gds_fail(&session->failure, GD_WIRE_UNKNOWN_REQUEST,
                    "the stub does not know this request; build the program with a newer one");
}

/* Returns whether the conversation can go on. */
static bool serve_request(struct session *session)
{
    uint32_t size;
    const uint8_t *bytes = gds_peer_take(&session->peer, sizeof size);
    if (!bytes)
        return false;
    memcpy(&size, bytes, sizeof size);
    size = ntohl(size);
    if (size > GD_WIRE_MAX_FRAME) {
        session->request.has_id = false;
        gds_fail(&session->failure, GD_WIRE_BAD_REQUEST, "a frame is at most %d bytes",
                 GD_WIRE_MAX_FRAME);
        send_failure(session);
        return false;
    }
    bytes = gds_peer_take(&session->peer, size);
    if (!bytes)
        return false;
    if (!gds_request_parse(&session->request, bytes, size, &session->failure) || !dispatch(session))
        send_failure(session);
    return session->greeted;
}

static bool answer_knock(struct gds_peer *peer)
{
    const uint8_t *knock = gds_peer_take(peer, GD_WIRE_KNOCK_SIZE);
    if (!knock || memcmp(knock, GD_WIRE_KNOCK, GD_WIRE_KNOCK_SIZE) != 0)
        return false;
    memcpy(gds_peer_queue(peer, GD_WIRE_ANSWER_SIZE), GD_WIRE_ANSWER, GD_WIRE_ANSWER_SIZE);
    return true;
}

void gds_session_run(int fd, uint16_t client_port, const struct gds_policy *policy, bool admitted,
                     struct gds_wishes *wishes)
{
    struct session *session = calloc(1, sizeof *session);
    if (!session)
        return;
    session->policy = policy;
    session->admitted = admitted;
    session->wishes = wishes;
    session->client_port = client_port;
    session->peer.fd = fd;
    session->peer.lease = policy->lease;
    session->peer.deadline = gds_now() + GREETING_LIMIT;
    if (answer_knock(&session->peer)) {
        while (serve_request(session))
            continue;
    }
    end_freeze(session);
    pass_breakpoint(session);
    gds_peer_flush(&session->peer);
    free(session);
}
