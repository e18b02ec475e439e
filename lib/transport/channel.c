#include "transport/channel.h"

#include "base/thread.h"
#include "stub/pack.h"
#include "wire.h"

struct gd_channel {
    char *name;
    struct gd_connection *connection; /* NULL once broken. */
    struct ghcdebug_error *failure;
    uint64_t sent, answered; /* Counts of requests, whose ids rise from 1. */

    msgpack_sbuffer request;
    msgpack_packer packer;
    msgpack_unpacked reply;
    bool bad;
    uint8_t frame[GD_WIRE_MAX_FRAME];

    GMutex sending; /* Also guards `renewal_interval_ms`. */
    GCond changed;
    GThread *renewer;
    uint64_t renewal_interval_ms; /* 0 tells the thread to end. */
};

struct gd_channel *gd_channel_new(const char *name, struct gd_connection *connection)
{
    struct gd_channel *self = g_new0(struct gd_channel, 1);
    self->name = g_strdup(name);
    self->connection = connection;
    msgpack_packer_init(&self->packer, &self->request, msgpack_sbuffer_write);
    msgpack_unpacked_init(&self->reply);
    g_mutex_init(&self->sending);
    g_cond_init(&self->changed);
    return self;
}

void gd_channel_free(struct gd_channel *self)
{
    if (!self)
        return;
    gd_channel_stop_renewing(self);
    gd_connection_close(self->connection);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->sending);
    msgpack_unpacked_destroy(&self->reply);
    msgpack_sbuffer_destroy(&self->request);
    ghcdebug_error_free(self->failure);
    g_free(self->name);
    g_free(self);
}

bool gd_channel_is_broken(const struct gd_channel *self)
{
    return self->failure != NULL;
}

static struct ghcdebug_error *repeat_failure(const struct gd_channel *self)
{
    if (!self->failure)
        return NULL;
    return ghcdebug_error_new(ghcdebug_error_code(self->failure),
                              ghcdebug_error_message(self->failure));
}

static struct ghcdebug_error *break_on(struct gd_channel *self, struct ghcdebug_error *err)
{
    if (!err)
        return NULL;
    gd_channel_stop_renewing(self);
    gd_connection_close(g_steal_pointer(&self->connection));
    self->failure = err;
    return repeat_failure(self);
}

struct ghcdebug_error *gd_channel_check(struct gd_channel *self, bool sound)
{
    if (self->failure || (sound && !self->bad))
        return repeat_failure(self);
    return break_on(self, gd_error(GHCDEBUG_ERR_PROTOCOL,
                                   "%s sent a reply that breaks the protocol; check that it is a "
                                   "stub's socket",
                                   self->name));
}

msgpack_packer *gd_channel_begin(struct gd_channel *self, const char *op, size_t fields)
{
    msgpack_sbuffer_clear(&self->request);
    msgpack_sbuffer_write(&self->request, (char[GD_WIRE_LENGTH_SIZE]){0}, GD_WIRE_LENGTH_SIZE);
    msgpack_pack_map(&self->packer, 2 + fields);
    gd_put_uint(&self->packer, "id", self->sent + 1);
    gd_put_string(&self->packer, "op", op);
    return &self->packer;
}

struct ghcdebug_error *gd_channel_send(struct gd_channel *self)
{
    GD_TRY(repeat_failure(self));
    uint32_t length = GUINT32_TO_BE(self->request.size - GD_WIRE_LENGTH_SIZE);
    memcpy(self->request.data, &length, sizeof length);
    self->sent++;
    g_mutex_lock(&self->sending);
    struct ghcdebug_error *err =
        gd_connection_send(self->connection, self->request.data, self->request.size);
    g_mutex_unlock(&self->sending);
    return break_on(self, err);
}

struct ghcdebug_error *gd_channel_wait(struct gd_channel *self, uint64_t milliseconds,
                                       bool *readable)
{
    GD_TRY(repeat_failure(self));
    return break_on(self, gd_connection_wait(self->connection, milliseconds, readable));
}

struct ghcdebug_error *gd_channel_receive_bytes(struct gd_channel *self, void *into, size_t size)
{
    GD_TRY(repeat_failure(self));
    return break_on(self, gd_connection_receive(self->connection, into, size));
}

/* msgpack-c allocates for as many entries as a header claims, so first see that they are there. */
static bool unpack_frame(struct gd_channel *self, size_t size)
{
    struct gds_unpacker whole = {self->frame, self->frame + size, false};
    gds_unpack_skip(&whole);
    return !whole.failed && whole.at == whole.end &&
           msgpack_unpack_next(&self->reply, (const char *)self->frame, size, NULL) ==
               MSGPACK_UNPACK_SUCCESS;
}

static struct ghcdebug_error *error_in(const struct gd_channel *self, struct gd_value reply)
{
    static const struct {
        const char *name;
        enum ghcdebug_code code;
    } codes[] = {
        {GD_WIRE_DENIED, GHCDEBUG_ERR_PERMISSION},
        {GD_WIRE_UNSUPPORTED, GHCDEBUG_ERR_UNSUPPORTED},
        {GD_WIRE_UNKNOWN_REQUEST, GHCDEBUG_ERR_UNSUPPORTED},
        {GD_WIRE_TIMEOUT, GHCDEBUG_ERR_TIMEOUT},
        {GD_WIRE_REFUSED, GHCDEBUG_ERR_REFUSED},
        {GD_WIRE_LOST, GHCDEBUG_ERR_REFUSED},
        {GD_WIRE_MISSING, GHCDEBUG_ERR_MISSING},
        {GD_WIRE_ENDING, GHCDEBUG_ERR_ENDED},
    };
    g_autofree char *name = gd_value_string(gd_value_field(reply, "error"));
    if (!name)
        return NULL;
    g_autofree char *message = gd_value_string(gd_value_field(reply, "message"));
    enum ghcdebug_code code = GHCDEBUG_ERR_PROTOCOL;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        code = strcmp(name, codes[i].name) == 0 ? codes[i].code : code;
    return gd_error(code, "%s: %.1000s", self->name, message ? message : name);
}

struct ghcdebug_error *gd_channel_receive(struct gd_channel *self, struct gd_value *reply)
{
    uint32_t size = 0;
    GD_TRY(gd_channel_receive_bytes(self, &size, sizeof size));
    size = GUINT32_FROM_BE(size);
    GD_TRY(gd_channel_check(self, size <= GD_WIRE_MAX_FRAME));
    GD_TRY(gd_channel_receive_bytes(self, self->frame, size));
    GD_TRY(gd_channel_check(self, unpack_frame(self, size)));

    *reply = (struct gd_value){&self->reply.data, &self->bad};
    uint64_t id = gd_value_uint(gd_value_field(*reply, "id"));
    GD_TRY(gd_channel_check(self, id == self->answered + 1 && id <= self->sent));
    if (!gd_value_field(*reply, "bytes").object)
        self->answered++;
    struct ghcdebug_error *err = error_in(self, *reply);
    return err ? err : gd_channel_check(self, true);
}

struct ghcdebug_error *gd_channel_call(struct gd_channel *self, struct gd_value *reply)
{
    GD_TRY(gd_channel_send(self));
    return gd_channel_receive(self, reply);
}

struct ghcdebug_error *gd_channel_call_for_descriptor(struct gd_channel *self, int *fd)
{
    struct gd_value reply;
    GD_TRY(gd_channel_send(self));
    gd_connection_expect_descriptor(self->connection, fd);
    struct ghcdebug_error *err = gd_channel_receive(self, &reply);
    if (self->connection)
        gd_connection_expect_descriptor(self->connection, NULL);
    return err;
}

static void *renew(void *context)
{
    /* {"op": "renew"}, which has no id and so gets no reply. */
    static const char frame[] = "\0\0\0\12\x81\xa2op\xa5renew";
    struct gd_channel *self = context;
    g_mutex_lock(&self->sending);
    while (self->renewal_interval_ms) {
        gint64 next = g_get_monotonic_time() + (gint64)self->renewal_interval_ms * 1000;
        if (!g_cond_wait_until(&self->changed, &self->sending, next))
            gd_connection_try_send(self->connection, frame, sizeof frame - 1);
    }
    g_mutex_unlock(&self->sending);
    return NULL;
}

struct ghcdebug_error *gd_channel_start_renewing(struct gd_channel *self, uint64_t interval_ms)
{
    GD_TRY(repeat_failure(self));
    self->renewal_interval_ms = CLAMP(interval_ms, 1, 60000);
    return gd_start_thread("lease", renew, self, &self->renewer);
}

void gd_channel_stop_renewing(struct gd_channel *self)
{
    if (!self->renewer)
        return;
    g_mutex_lock(&self->sending);
    self->renewal_interval_ms = 0;
    g_cond_signal(&self->changed);
    g_mutex_unlock(&self->sending);
    g_thread_join(g_steal_pointer(&self->renewer));
}
