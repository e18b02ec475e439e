#include "rts/arch.h"
#include "source/ghc_debug/guard.h"
#include "source/origins.h"
#include "source/stub/stub.h"
#include "transport/dial.h"
#include "transport/relay.h"
#include "wire.h"

#include <unistd.h>

#define REPLY_HEADER_SIZE 6
#define MAX_VERSION_SIZE 64
#define MAX_TOKEN 4096
#define LOCAL_ROUND_TRIP_NS 20000

/* The reply to the first frame, in ghc-debug's framing. */
struct answer {
    uint8_t bytes[REPLY_HEADER_SIZE + MAX_VERSION_SIZE];
    size_t size;
};

static bool is_ours(const struct answer *answer)
{
    return answer->size == GD_WIRE_ANSWER_SIZE &&
           memcmp(answer->bytes, GD_WIRE_ANSWER, GD_WIRE_ANSWER_SIZE) == 0;
}

static struct ghcdebug_error *not_a_stub(const char *name)
{
    return gd_error(GHCDEBUG_ERR_PROTOCOL,
                    "%s is not a stub's socket: it answers in another protocol; 'ghcdebug list' "
                    "shows the running programs",
                    name);
}

static struct ghcdebug_error *receive_answer(struct gd_connection *connection, const char *name,
                                             struct answer *answer)
{
    uint8_t *bytes = answer->bytes;
    GD_TRY(gd_connection_receive(connection, bytes, REPLY_HEADER_SIZE));
    if (bytes[0] || bytes[1] || bytes[2] || bytes[3] < 4 || bytes[3] > MAX_VERSION_SIZE)
        return not_a_stub(name);
    answer->size = REPLY_HEADER_SIZE + bytes[3];
    GD_TRY(gd_connection_receive(connection, bytes + REPLY_HEADER_SIZE, bytes[3]));
    return is_ours(answer) || (!bytes[4] && !bytes[5]) ? NULL : not_a_stub(name);
}

/* Before the first reply, silence and a closed socket say something else than they do later. */
static struct ghcdebug_error *explain_no_answer(struct ghcdebug_error *err, const char *name)
{
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (code != GHCDEBUG_ERR_ENDED && code != GHCDEBUG_ERR_TIMEOUT)
        return err;
    ghcdebug_error_free(err);
    if (code == GHCDEBUG_ERR_ENDED)
        return gd_error(GHCDEBUG_ERR_PROTOCOL,
                        "%s closed without a reply: it is not a stub's socket, or its program "
                        "has just ended, or may not start a thread and needs "
                        "`ghcdebug_target_open_pid`",
                        name);
    return gd_error(code,
                    "%s did not answer in time: it is not a stub's socket, or its program is "
                    "stopped or busy with other clients",
                    name);
}

/* ghc-debug's stub may yet answer a request that we have given up on, and it aborts its program if
 * the socket is closed by then. */
static void give_up(struct gd_connection *connection, const struct ghcdebug_error *err,
                    bool may_be_theirs)
{
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (may_be_theirs && (code == GHCDEBUG_ERR_TIMEOUT || code == GHCDEBUG_ERR_CANCELLED))
        gd_outwait_first_reply(gd_connection_fd(connection));
    gd_connection_close(connection);
}

static struct ghcdebug_error *knock(const struct gd_env *env, const char *name, bool first_time,
                                    struct gd_connection **out, struct answer *answer)
{
    GD_TRY(gd_connect(env, name, out));
    struct ghcdebug_error *err = gd_connection_send(*out, GD_WIRE_KNOCK, GD_WIRE_KNOCK_SIZE);
    bool sent = !err;
    if (sent)
        err = receive_answer(*out, name, answer);
    if (!err)
        return NULL;
    give_up(*out, err, first_time && sent && answer->size == 0);
    return explain_no_answer(err, name);
}

static uint32_t small_number(struct gd_value map, const char *key)
{
    uint64_t value = gd_value_uint(gd_value_field(map, key));
    *map.bad |= value > INT32_MAX;
    return (uint32_t)value;
}

/* A stub that runs on x86-64 alone does not tell the size of a word that is not there. */
static uint32_t layout_number(struct gd_value layout, const char *key)
{
    bool is_absent = strcmp(key, "srt_word_size") == 0 && !gd_value_field(layout, key).object;
    return is_absent ? 0 : small_number(layout, key);
}

static uint64_t way_of(struct gd_value reply)
{
    static const struct {
        const char *key;
        enum ghcdebug_way bit;
    } ways[] = {
        {"threaded", GHCDEBUG_WAY_THREADED},   {"profiled", GHCDEBUG_WAY_PROFILED},
        {"dynamic", GHCDEBUG_WAY_DYNAMIC},     {"debug", GHCDEBUG_WAY_DEBUG},
        {"nonmoving", GHCDEBUG_WAY_NONMOVING},
    };
    uint64_t way = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        way |= gd_value_flag(gd_value_field(reply, ways[i].key)) ? ways[i].bit : 0;
    return way;
}

static struct ghcdebug_error *take_description(struct gd_stub *stub, struct gd_value reply)
{
    stub->program = gd_value_string(gd_value_field(reply, "program"));
    g_autofree char *architecture = gd_value_string(gd_value_field(reply, "architecture"));
    stub->facts = (struct ghcdebug_facts){
        .program = stub->program,
        .origin = "stub",
        .ghc_version = small_number(reply, "ghc"),
        .ghc_patch = small_number(reply, "ghc_patch"),
        .way = way_of(reply),
        .pid = small_number(reply, "pid"),
        .architecture = architecture ? gd_known_arch_name(architecture) : gd_x86_64.name,
    };
    stub->facts.instance = stub->instance = gd_value_uint(gd_value_field(reply, "instance"));
    stub->lease_ms = gd_value_uint(gd_value_field(reply, "lease_ms"));
    stub->watchable = gd_value_flag(gd_value_field(reply, "watchable"));
    stub->lends = gd_value_flag(gd_value_field(reply, "lends"));
    stub->has_ipe = gd_value_flag(gd_value_field(reply, "ipe"));
    struct gd_value layout = gd_value_field(reply, "layout");
#define TAKE(name) stub->layout.name = layout_number(layout, #name);
    GD_LAYOUT_FIELDS(TAKE)
    bool known = small_number(reply, "version") == GD_WIRE_VERSION;
    GD_TRY(gd_channel_check(stub->channel, known && stub->program));
    return gd_layout_check(&stub->layout);
}

static struct ghcdebug_error *say_hello(const struct gd_stub *stub, struct gd_channel *channel,
                                        struct gd_value *reply)
{
    /* No Unix socket asks for the token, so none is shown it. */
    const char *token = stub->env->token;
    if (!token || !g_str_has_prefix(stub->name, GD_TCP_PREFIX))
        token = "";
    /* One that is cut is still too long to be right, and fits in a frame. */
    g_autofree char *cut = g_strndup(token, MAX_TOKEN);
    msgpack_packer *request = gd_channel_begin(channel, "hello", 2);
    gd_put_uint(request, "version", GD_WIRE_VERSION);
    gd_put_string(request, "token", cut);
    return gd_channel_call(channel, reply);
}

/* The quickest of a few, since any one may have waited for a core. On a busy host all may. */
static struct ghcdebug_error *measure_round_trip(struct gd_stub *stub)
{
    stub->round_trip_ns = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        struct gd_value reply;
        uint64_t start = gd_monotonic_ns();
        gd_channel_begin(stub->channel, "renew", 0);
        GD_TRY(gd_channel_call(stub->channel, &reply));
        uint64_t time = gd_monotonic_ns() - start;
        stub->round_trip_ns = MIN(stub->round_trip_ns, time);
    }
    if (stub->peer && !stub->relayed)
        stub->round_trip_ns = MIN(stub->round_trip_ns, LOCAL_ROUND_TRIP_NS);
    return NULL;
}

static struct ghcdebug_error *ended(const struct gd_stub *stub)
{
    return gd_peer_is_gone(stub->env, stub->name, false);
}

static struct ghcdebug_error *connect_again(const struct gd_stub *stub, struct gd_channel **channel)
{
    struct gd_connection *connection = NULL;
    struct answer answer = {0};
    GD_TRY(knock(stub->env, stub->name, false, &connection, &answer));
    gd_connection_set_relayed(connection, stub->relayed);
    *channel = gd_channel_new(stub->name, connection);
    if (!is_ours(&answer))
        return ended(stub);
    struct gd_value reply;
    GD_TRY(say_hello(stub, *channel, &reply));
    return gd_value_uint(gd_value_field(reply, "instance")) == stub->instance ? NULL : ended(stub);
}

struct ghcdebug_error *gd_stub_connect(const struct gd_stub *stub, struct gd_channel **out)
{
    *out = NULL;
    struct ghcdebug_error *err = connect_again(stub, out);
    if (!err)
        return NULL;
    gd_channel_free(g_steal_pointer(out));
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (code != GHCDEBUG_ERR_NOT_FOUND && code != GHCDEBUG_ERR_PROTOCOL)
        return err;
    ghcdebug_error_free(err);
    return gd_peer_is_gone(stub->env, stub->name, stub->relayed);
}

/* A timeout or a cancellation costs the connection, but not the target. */
static struct ghcdebug_error *mend(struct gd_stub *stub)
{
    if (stub->channel && !gd_channel_is_broken(stub->channel))
        return NULL;
    gd_channel_free(g_steal_pointer(&stub->channel));
    return gd_stub_connect(stub, &stub->channel);
}

static struct ghcdebug_error *freeze_origin(struct gd_origin *origin, struct gd_source **out)
{
    struct gd_stub *stub = (struct gd_stub *)origin;
    GD_TRY(mend(stub));
    return gd_stub_freeze(stub, out);
}

static struct ghcdebug_error *wait_origin(struct gd_origin *origin, uint64_t milliseconds)
{
    struct gd_stub *stub = (struct gd_stub *)origin;
    bool readable = false;
    GD_TRY(mend(stub));
    GD_TRY(gd_channel_wait(stub->channel, milliseconds, &readable));
    return gd_channel_check(stub->channel, !readable);
}

static void close_origin(struct gd_origin *origin)
{
    struct gd_stub *stub = (struct gd_stub *)origin;
    gd_channel_free(stub->channel);
    gd_channel_free(stub->farewell);
    if (stub->exit_fd >= 0)
        close(stub->exit_fd);
    g_free(stub->name);
    g_free(stub->program);
    g_free(stub);
}

static struct ghcdebug_error *introduce(struct gd_stub *stub, struct gd_connection *connection)
{
    struct gd_value reply;
    GD_TRY(gd_refuse_options(stub->env, GD_OPTION_GC | GD_OPTION_PAUSE | GD_OPTION_MAX_PAUSE,
                             "a stub's socket"));
    GD_TRY(say_hello(stub, stub->channel, &reply));
    GD_TRY(take_description(stub, reply));
    stub->peer = gd_connection_peer_pid(connection);
    stub->relayed = gd_is_relayed(connection, stub->facts.pid, small_number(reply, "client_port"));
    gd_connection_set_relayed(connection, stub->relayed);
    gd_stub_watch_end(stub);
    return measure_round_trip(stub);
}

struct ghcdebug_error *gd_open_stub(const struct gd_env *env, const char *name,
                                    struct gd_connection *connection, struct gd_origin **out)
{
    static const struct gd_origin_ops ops = {.freeze = freeze_origin,
                                             .wait = wait_origin,
                                             .close = close_origin,
                                             .check_end = gd_stub_check_end,
                                             .gauge = gd_stub_gauge,
                                             .is_live = true};
    struct gd_stub *stub = g_new0(struct gd_stub, 1);
    stub->origin.ops = &ops;
    stub->env = env;
    stub->exit_fd = -1;
    stub->name = g_strdup(name);
    stub->channel = gd_channel_new(name, connection);
    struct ghcdebug_error *err = introduce(stub, connection);
    if (err)
        close_origin(&stub->origin);
    else
        *out = &stub->origin;
    return err;
}

struct ghcdebug_error *gd_open_socket(const struct gd_env *env, const char *name,
                                      struct gd_origin **out)
{
    struct gd_connection *connection = NULL;
    struct answer answer = {0};
    GD_TRY(knock(env, name, true, &connection, &answer));
    if (is_ours(&answer))
        return gd_open_stub(env, name, connection, out);
    return gd_open_ghc_debug_stub(env, name, connection, answer.bytes + REPLY_HEADER_SIZE,
                                  answer.size - REPLY_HEADER_SIZE, out);
}
