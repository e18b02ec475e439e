#include "source/ghc_debug/conversation.h"

static struct ghcdebug_error *malformed(struct gd_input *input, const char *what)
{
    return gd_error(GHCDEBUG_ERR_PROTOCOL, "ghc-debug's stub at %s sent %s that makes no sense",
                    ((struct gd_conversation *)input)->name, what);
}

/* Moves on to a frame with payload left, or to the reply's last. */
static struct ghcdebug_error *find_payload(struct gd_conversation *conversation)
{
    while (!conversation->frame_left && conversation->status == GD_REPLY_MORE) {
        struct __attribute__((packed)) {
            uint32_t size;
            uint16_t status;
        } header;
        GD_TRY(gd_connection_receive(conversation->connection, &header, sizeof header));
        conversation->frame_left = GUINT32_FROM_BE(header.size);
        conversation->status = GUINT16_FROM_BE(header.status);
    }
    return NULL;
}

static struct ghcdebug_error *read_payload(struct gd_input *input, void *into, size_t size)
{
    struct gd_conversation *conversation = (struct gd_conversation *)input;
    for (size_t done = 0, part; done < size; done += part) {
        GD_TRY(find_payload(conversation));
        part = MIN(size - done, conversation->frame_left);
        if (!part)
            return malformed(input, "a short reply");
        GD_TRY(gd_connection_receive(conversation->connection, (char *)into + done, part));
        conversation->frame_left -= part;
    }
    return NULL;
}

bool gd_reply_continues(struct gd_conversation *conversation)
{
    return !conversation->input.err &&
           gd_input_check(&conversation->input, find_payload(conversation)) &&
           conversation->frame_left;
}

unsigned gd_end_reply(struct gd_conversation *conversation)
{
    while (gd_reply_continues(conversation))
        gd_input_skip(&conversation->input, conversation->frame_left);
    unsigned status = conversation->status;
    conversation->status = GD_REPLY_MORE;
    return status;
}

static uint8_t *put_number(uint8_t *at, uint64_t number, size_t size)
{
    while (size--)
        *at++ = (uint8_t)(number >> 8 * size);
    return at;
}

static uint8_t *put_arguments(uint8_t *at, const struct gd_question *question)
{
    enum gd_command command = question->command;
    if (command == GD_COMMAND_PAUSE)
        return put_number(at, 0, 1); /* Never its fork mode, which hangs. */
    if (command == GD_COMMAND_CLOSURES || command == GD_COMMAND_INFO_TABLES)
        at = put_number(at, 1, 2);
    if (question->address)
        at = mempcpy(at, &question->address, sizeof question->address);
    if (command == GD_COMMAND_FRAME_LAYOUT)
        return put_number(at, 0, 4);
    return command == GD_COMMAND_ARGUMENT_LAYOUT ? put_number(at, question->count, 2) : at;
}

/* A batch fits any socket's buffer, so no request is ever left half sent. */
void gd_send_questions(struct gd_conversation *conversation, const struct gd_question *questions,
                       size_t count)
{
    enum {
        MOST_REQUEST_BYTES = 20
    };
    uint8_t requests[GD_MOST_PIPELINED * MOST_REQUEST_BYTES], *at = requests;
    for (size_t i = 0; i < count; i++) {
        uint8_t *end = put_arguments(put_number(at + 4, questions[i].command, 4), &questions[i]);
        put_number(at, (size_t)(end - at) - 4, 4);
        at = end;
    }
    if (!conversation->input.err)
        gd_input_check(&conversation->input, gd_connection_send(conversation->connection, requests,
                                                                (size_t)(at - requests)));
}

static bool is_overdue(const struct gd_conversation *conversation)
{
    return conversation->deadline_ns && gd_monotonic_ns() >= conversation->deadline_ns;
}

static struct ghcdebug_error *overdue(const struct gd_conversation *conversation)
{
    return gd_error(GHCDEBUG_ERR_REFUSED,
                    "the program was let go after %g s, before ghc-debug's stub had sent its heap; "
                    "raise `max_pause_ms`, or use `ghcdebug_target_open_pid`, which is quicker",
                    (double)conversation->env->max_pause_ms / 1000);
}

/* Our deadline is set before the guard's and cleared after it, so that only one of us ever reads.
 */
static void set_paused(struct gd_conversation *conversation, bool paused)
{
    uint64_t bound_ns = MIN(conversation->env->max_pause_ms, G_MAXINT) * 1000000;
    uint64_t deadline_ns = paused && bound_ns ? gd_monotonic_ns() + bound_ns : 0;
    conversation->paused = paused;
    gd_guard_set_paused(&conversation->guard, paused);
    if (is_overdue(conversation))
        gd_input_check(&conversation->input, overdue(conversation));
    conversation->deadline_ns = deadline_ns;
    gd_connection_set_deadline(conversation->connection, deadline_ns);
}

unsigned gd_pause_program(struct gd_conversation *conversation)
{
    if (!gd_input_check(&conversation->input, gd_check_cancel(conversation->env)))
        return GD_REPLY_MORE;
    set_paused(conversation, true);
    gd_send_questions(conversation, &(struct gd_question){.command = GD_COMMAND_PAUSE}, 1);
    unsigned status = gd_end_reply(conversation);
    conversation->has_stopped = !conversation->input.err;
    if (!conversation->input.err && status != GD_REPLY_DONE)
        set_paused(conversation, false);
    return status;
}

unsigned gd_resume_program(struct gd_conversation *conversation)
{
    gd_send_questions(conversation, &(struct gd_question){.command = GD_COMMAND_RESUME}, 1);
    unsigned status = gd_end_reply(conversation);
    if (!conversation->input.err)
        set_paused(conversation, false);
    return status;
}

static void hang_up(struct gd_conversation *conversation)
{
    g_clear_pointer(&conversation->connection, gd_connection_close);
    conversation->paused = false;
    conversation->deadline_ns = 0;
}

struct ghcdebug_error *gd_conversation_outcome(struct gd_conversation *conversation)
{
    if (!conversation->input.err)
        return NULL;
    if (conversation->has_stopped && is_overdue(conversation) &&
        ghcdebug_error_code(conversation->input.err) == GHCDEBUG_ERR_TIMEOUT) {
        ghcdebug_error_free(conversation->input.err);
        conversation->input.err = overdue(conversation);
    }
    if (!gd_guard_hand_over(&conversation->guard))
        gd_notice(conversation->env,
                  "ghc-debug's stub is silent; the process ghcdebug-guard stays behind to %s when "
                  "it answers, and ending that would abort the program",
                  conversation->paused ? "resume the program" : "read its reply");
    hang_up(conversation);
    return g_steal_pointer(&conversation->input.err);
}

static struct ghcdebug_error *post_guard(struct gd_conversation *conversation)
{
    conversation->frame_left = 0;
    conversation->status = GD_REPLY_MORE;
    struct ghcdebug_error *err = gd_guard_start(
        &conversation->guard, gd_connection_fd(conversation->connection),
        conversation->env->max_pause_ms, conversation->version, conversation->version_size);
    if (err)
        hang_up(conversation);
    return err;
}

struct ghcdebug_error *gd_conversation_begin(struct gd_conversation *conversation,
                                             const struct gd_env *env, const char *name,
                                             struct gd_connection *connection,
                                             const uint8_t *version, size_t version_size)
{
    *conversation = (struct gd_conversation){
        .input = {read_payload, malformed, NULL},
        .env = env,
        .name = g_strdup(name),
        .connection = connection,
    };
    if (version_size > sizeof conversation->version)
        return malformed(&conversation->input, "a version");
    conversation->version_size = version_size;
    if (version_size)
        memcpy(conversation->version, version, version_size);
    return post_guard(conversation);
}

struct ghcdebug_error *gd_conversation_renew(struct gd_conversation *conversation)
{
    if (conversation->connection)
        return NULL;
    GD_TRY(gd_connect(conversation->env, conversation->name, &conversation->connection));
    return post_guard(conversation);
}

void gd_conversation_end(struct gd_conversation *conversation)
{
    if (conversation->guard.pid)
        gd_guard_dismiss(&conversation->guard);
    hang_up(conversation);
    g_free(conversation->name);
}
