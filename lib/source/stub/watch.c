/* What a stub tells of its program between freezes: its counters, and how it ended. */
#include "source/exit.h"
#include "source/gauge.h"
#include "source/stub/stub.h"
#include "transport/dial.h"

#include <unistd.h>

struct gauge {
    struct gd_gauge gauge;
    struct gd_channel *channel;
    bool with_memory;
};

static struct ghcdebug_error *read_gauge(struct gd_gauge *any, struct gd_reading *out)
{
    struct gauge *gauge = (struct gauge *)any;
    struct gd_value reply;
    gd_put_bool(gd_channel_begin(gauge->channel, "counters", 1), "memory", gauge->with_memory);
    GD_TRY(gd_channel_call(gauge->channel, &reply));
    if (!gd_value_field(reply, "majors").object)
        return gd_error(GHCDEBUG_ERR_ENDED, "the program has ended");
#define FIELD(name) .name = gd_value_uint(gd_value_field(reply, #name))
    *out =
        (struct gd_reading){FIELD(small),  FIELD(large),    FIELD(large_room), FIELD(generations),
                            FIELD(majors), FIELD(max_heap), FIELD(nursery)};
    if (gauge->with_memory) {
        out->rss = gd_value_uint(gd_value_field(reply, "rss"));
        out->limit = gd_value_uint(gd_value_field(reply, "limit"));
    }
    return gd_channel_check(gauge->channel, true);
}

static void close_gauge(struct gd_gauge *any)
{
    gd_channel_free(((struct gauge *)any)->channel);
    g_free(any);
}

struct ghcdebug_error *gd_stub_gauge(struct gd_origin *origin, bool memory, struct gd_gauge **out)
{
    struct gd_stub *stub = (struct gd_stub *)origin;
    if (!stub->watchable)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "the stub in %s is too old to be watched; build the program with a newer "
                        "ghcdebug-stub, or use `ghcdebug_target_open_pid`",
                        stub->program);
    struct gd_channel *channel;
    GD_TRY(gd_stub_connect(stub, &channel));
    struct gauge *gauge = g_new(struct gauge, 1);
    *gauge = (struct gauge){{read_gauge, close_gauge}, channel, memory};
    stub->watched = true;
    *out = &gauge->gauge;
    return NULL;
}

/* If this fails, the end is merely unknown. A tunnel may carry one connection only. */
void gd_stub_watch_end(struct gd_stub *stub)
{
    struct gd_value reply;
    if (stub->relayed)
        return;
    stub->exit_fd = gd_open_exit_fd(stub->peer);
    if (stub->peer || !stub->watchable || !gd_succeeded(gd_stub_connect(stub, &stub->farewell)))
        return;
    gd_channel_begin(stub->farewell, "farewell", 0);
    ghcdebug_error_free(gd_channel_call(stub->farewell, &reply));
}

struct ghcdebug_error *gd_stub_check_end(struct gd_origin *origin)
{
    const struct gd_stub *stub = (struct gd_stub *)origin;
    uint8_t failed;
    if (stub->farewell && gd_succeeded(gd_channel_receive_bytes(stub->farewell, &failed, 1)))
        return failed ? gd_error(GHCDEBUG_ERR_ENDED, "%s ended with an exception", stub->program)
                      : NULL;
    bool is_local = stub->peer && !stub->relayed;
    int status = is_local ? gd_exit_status(stub->exit_fd, stub->peer) : GD_STATUS_UNKNOWN;
    /* A program that is killed leaves its socket behind. */
    if (status == GD_STATUS_UNKNOWN && !stub->relayed &&
        !g_str_has_prefix(stub->name, GD_TCP_PREFIX) && access(stub->name, F_OK) != 0)
        return NULL;
    return gd_check_status(stub->program, status);
}
