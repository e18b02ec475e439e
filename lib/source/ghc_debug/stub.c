/* A running program that links ghc-debug's stub. Each freeze pauses it, captures its heap and
 * resumes it. One connection serves them all, as the stub never closes one that it has accepted. */
#include "source/ghc_debug/answers.h"
#include "source/ghc_debug/conversation.h"
#include "source/origins.h"
#include "source/process/collector.h"
#include "source/process/proc.h"

struct stub {
    struct gd_origin origin;
    struct gd_conversation conversation;
    struct gd_capture *capture; /* Of the open heap. */
    bool was_captured;
};

struct source {
    struct gd_capture_source captured;
    struct gd_source_ops ops;
    struct stub *stub;
    bool has_names;
};

static void take_answer(struct stub *stub, const struct gd_question *question)
{
    struct gd_capture *capture = stub->capture;
    struct gd_input *input = &stub->conversation.input;
    uint64_t address = question->address;
    switch (question->command) {
    case GD_COMMAND_ROOTS:
    case GD_COMMAND_SAVED:
        while (gd_reply_continues(&stub->conversation))
            gd_input_check(input, gd_queue_push(question->command == GD_COMMAND_ROOTS
                                                    ? capture->listed_roots
                                                    : capture->saved,
                                                gd_input_address(input)));
        break;
    case GD_COMMAND_BLOCKS:
    case GD_COMMAND_BLOCK:
        for (uint64_t count = 1; gd_reply_continues(&stub->conversation); count++) {
            gd_take_block(capture, input);
            if (count % 256 == 0)
                gd_input_check(input, gd_progress(capture->env, "copying the heap", 0, 0));
        }
        break;
    case GD_COMMAND_FRAME_LAYOUT:
    case GD_COMMAND_ARGUMENT_LAYOUT:
        gd_input_check(input, gd_apply_bitmap(capture, address, gd_take_bitmap(input)));
        break;
    case GD_COMMAND_CONSTRUCTOR:
        gd_name_constructor(capture, input, address, gd_input_text(input));
        break;
    default:
        gd_take_answer(capture, input, question->command, address);
    }
}

static struct ghcdebug_error *ask(void *context, const struct gd_question *questions, size_t count)
{
    struct stub *stub = context;
    struct gd_conversation *conversation = &stub->conversation;
    struct gd_input *input = &conversation->input;
    if (!conversation->connection)
        return gd_error(GHCDEBUG_ERR_ENDED, "the connection to %s is gone", conversation->name);
    for (size_t i = 0; i < count && !input->err; i++) {
        if (i % GD_MOST_PIPELINED == 0)
            gd_send_questions(conversation, questions + i, MIN(count - i, GD_MOST_PIPELINED));
        take_answer(stub, &questions[i]);
        gd_input_expect(input, gd_end_reply(conversation) == GD_REPLY_DONE, "a refusal");
    }
    if (!input->err)
        gd_input_check(input, gd_flush_memory(stub->capture));
    return gd_conversation_outcome(conversation);
}

/* Info tables and cost centres never change, so what follows needs no pause. */
static struct ghcdebug_error *ask_of_tables(struct stub *stub, enum gd_command command)
{
    g_autoptr(GArray) questions = g_array_new(FALSE, FALSE, sizeof(struct gd_question));
    GHashTableIter tables;
    g_hash_table_iter_init(&tables, stub->capture->tables);
    for (void *value; g_hash_table_iter_next(&tables, NULL, &value);) {
        const struct ghcdebug_info *info = &((struct gd_table *)value)->info.public;
        /* stg_dummy_ret is a constructor without words, and asking for its name is fatal. */
        bool has_name = ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR &&
                        (info->pointers || info->non_pointers);
        if (command == GD_COMMAND_CONSTRUCTOR ? has_name : info->type != GHCDEBUG_INVALID_OBJECT)
            g_array_append_vals(questions, &(struct gd_question){command, 0, info->pointer}, 1);
    }
    return ask(stub, (const struct gd_question *)questions->data, questions->len);
}

/* The first look-up makes the program build its table of IPE entries, so it waits for a need. */
static struct ghcdebug_error *find_name(struct gd_source *base, uint64_t address,
                                        struct gd_name *out)
{
    struct source *source = (struct source *)base;
    if (!source->has_names)
        GD_TRY(ask_of_tables(source->stub, GD_COMMAND_SOURCE));
    source->has_names = true;
    return gd_capture_source_ops.name(base, address, out);
}

static struct ghcdebug_error *ask_of_stack(struct stub *stub, uint64_t address,
                                           const struct gd_stack_record *stack)
{
    struct gd_capture *capture = stub->capture;
    GD_TRY(ask(stub, &(struct gd_question){GD_COMMAND_COST_CENTRE_STACK, 0, address}, 1));
    if (stack->parent)
        gd_capture_stack(capture, stack->parent);
    if (!stack->centre || g_hash_table_contains(capture->centres, GSIZE_TO_POINTER(stack->centre)))
        return NULL;
    return ask(stub, &(struct gd_question){GD_COMMAND_COST_CENTRE, 0, stack->centre}, 1);
}

/* Asks only of a stack that a live closure has led to, and not of a stub that would ignore it. */
static struct ghcdebug_error *find_cost_centre(struct gd_source *base, uint64_t address,
                                               struct gd_cost_centre *out)
{
    struct stub *stub = ((struct source *)base)->stub;
    const struct gd_stack_record *stack =
        g_hash_table_lookup(stub->capture->stacks, GSIZE_TO_POINTER(address));
    if (stack && !stack->centre && stub->conversation.version_size >= GD_VERSION_BYTES)
        GD_TRY(ask_of_stack(stub, address, stack));
    return gd_capture_source_ops.cost_centre(base, address, out);
}

static void close_source(struct gd_source *base)
{
    g_clear_pointer(&((struct source *)base)->stub->capture, gd_capture_free);
    g_free(base);
}

static void describe_program(struct stub *stub)
{
    struct gd_capture *capture = stub->capture;
    int64_t pid = gd_connection_peer_pid(stub->conversation.connection);
    g_auto(gd_proc) proc;
    bool is_local = gd_proc_open(&proc, pid);
    capture->program =
        is_local ? gd_proc_name(&proc) : g_path_get_basename(stub->conversation.name);
    capture->facts.pid = pid;
    capture->facts.rss = is_local ? gd_proc_rss(&proc) : 0;
    capture->facts.timestamp_ns = g_get_real_time() * 1000;
}

/* That stub calls rts_pause, which from GHC 9.6 takes the non-moving collector's lock and the
 * capabilities in the opposite order to a collection. */
static struct ghcdebug_error *refuse_deadlock(const struct stub *stub)
{
    const struct ghcdebug_facts *facts = &stub->capture->facts;
    if (stub->was_captured || facts->ghc_version < 906 ||
        !gd_uses_nonmoving_collector(stub->conversation.env, facts->pid))
        return NULL;
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "ghc-debug's stub can hang a program that uses the non-moving collector, so it "
                    "was not paused; use `ghcdebug_target_open_pid`, or link ghcdebug-stub");
}

static struct ghcdebug_error *pause_program(struct gd_conversation *conversation)
{
    unsigned status = gd_pause_program(conversation);
    gd_input_expect(&conversation->input,
                    status == GD_REPLY_DONE || status == GD_REPLY_ALREADY_PAUSED, "a refusal");
    struct ghcdebug_error *err = gd_conversation_outcome(conversation);
    if (ghcdebug_error_code(err) == GHCDEBUG_ERR_TIMEOUT) {
        ghcdebug_error_free(err);
        return gd_error(GHCDEBUG_ERR_TIMEOUT,
                        "the program at %s did not stop in time, as when a thread loops without "
                        "allocating; build it with -fno-omit-yields, raise `max_pause_ms`, or use "
                        "`ghcdebug_target_open_pid`",
                        conversation->name);
    }
    /* If the program paused itself, asking for its roots would end it, and we cannot tell. */
    if (!err && status == GD_REPLY_ALREADY_PAUSED)
        return gd_error(GHCDEBUG_ERR_REFUSED,
                        "the program is already paused; if a client left it so, run 'ghcdebug "
                        "resume %s', and if it called pause itself, use `ghcdebug_target_open_pid`",
                        conversation->name);
    return err;
}

static struct ghcdebug_error *resume_program(struct gd_conversation *conversation, bool *was_paused)
{
    unsigned status = gd_resume_program(conversation);
    GD_TRY(gd_conversation_outcome(conversation));
    *was_paused = status != GD_REPLY_NOT_PAUSED;
    if (status == GD_REPLY_DONE || status == GD_REPLY_NOT_PAUSED)
        return NULL;
    return gd_error(GHCDEBUG_ERR_REFUSED,
                    "ghc-debug's stub at %s will not resume the program, as it never does once a "
                    "client has polled it; restart the program",
                    conversation->name);
}

static struct ghcdebug_error *capture_heap(struct stub *stub)
{
    static const struct gd_question opening[] = {
        {.command = GD_COMMAND_ROOTS},
        {.command = GD_COMMAND_SAVED},
        {.command = GD_COMMAND_BLOCKS},
    };
    struct gd_conversation *conversation = &stub->conversation;
    GD_TRY(gd_take_version(stub->capture, conversation->name, conversation->version,
                           conversation->version_size));
    describe_program(stub);
    GD_TRY(refuse_deadlock(stub));
    uint64_t start = gd_monotonic_ns();
    GD_TRY(pause_program(conversation));
    GD_TRY(ask(stub, opening, G_N_ELEMENTS(opening)));
    struct ghcdebug_error *err = gd_explore(stub->capture, ask, stub);
    if (err && conversation->connection) {
        gd_input_check(&conversation->input, err);
        return gd_conversation_outcome(conversation);
    }
    GD_TRY(err);
    bool was_paused;
    GD_TRY(resume_program(conversation, &was_paused));
    stub->capture->facts.pause_ns = gd_monotonic_ns() - start;
    return ask_of_tables(stub, GD_COMMAND_CONSTRUCTOR);
}

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    struct stub *stub = (struct stub *)origin;
    GD_TRY(gd_conversation_renew(&stub->conversation));
    stub->capture = gd_capture_new(stub->conversation.env, "ghc-debug-stub");
    struct ghcdebug_error *err = capture_heap(stub);
    if (err) {
        g_clear_pointer(&stub->capture, gd_capture_free);
        return err;
    }
    if (!stub->was_captured)
        gd_capture_tell_limits(stub->capture);
    stub->was_captured = true;
    struct source *source = g_new0(struct source, 1);
    gd_capture_source_init(&source->captured, stub->capture);
    source->stub = stub;
    source->ops = gd_capture_source_ops;
    source->ops.name = find_name;
    source->ops.cost_centre = find_cost_centre;
    source->ops.close = close_source;
    source->captured.source.ops = &source->ops;
    *out = &source->captured.source;
    return NULL;
}

static struct ghcdebug_error *wait_for_end(struct gd_origin *origin, uint64_t milliseconds)
{
    struct gd_conversation *conversation = &((struct stub *)origin)->conversation;
    bool readable = false;
    GD_TRY(gd_conversation_renew(conversation));
    GD_TRY(gd_connection_wait(conversation->connection, milliseconds, &readable));
    gd_input_expect(&conversation->input, !readable, "a reply to no request");
    return gd_conversation_outcome(conversation);
}

static void close_origin(struct gd_origin *origin)
{
    gd_conversation_end(&((struct stub *)origin)->conversation);
    g_free(origin);
}

static const struct gd_origin_ops origin_ops = {
    .freeze = freeze,
    .wait = wait_for_end,
    .is_live = true,
    .close = close_origin,
};

struct ghcdebug_error *gd_open_ghc_debug_stub(const struct gd_env *env, const char *name,
                                              struct gd_connection *connection,
                                              const uint8_t *version, size_t version_size,
                                              struct gd_origin **out)
{
    struct stub *stub = g_new0(struct stub, 1);
    stub->origin.ops = &origin_ops;
    *out = &stub->origin;
    GD_TRY(
        gd_conversation_begin(&stub->conversation, env, name, connection, version, version_size));
    return gd_refuse_options(env, GD_OPTION_PAUSE | GD_OPTION_MAX_PAUSE, "ghc-debug's stub");
}

struct ghcdebug_error *gd_resume_origin(struct gd_origin *origin, const char *name,
                                        bool *was_paused)
{
    if (origin->ops == &origin_ops)
        return resume_program(&((struct stub *)origin)->conversation, was_paused);
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "%s is not the socket of ghc-debug's stub, and no other leaves a program "
                    "paused when its client goes",
                    name);
}
