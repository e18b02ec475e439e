/* The origins for a process id and for a command. */
#include "source/process/origin.h"

#include "source/origins.h"
#include "source/process/command.h"
#include "source/process/freeze.h"
#include "source/process/gauge.h"
#include "source/process/tracer.h"

#define EXEC_POLL_MS 5
#define MOST_EXEC_NS UINT64_C(2000000000)

struct process_origin {
    struct gd_origin origin;
    struct gd_tracer tracer;
    struct gd_command *command; /* NULL for a process given by its id. */
    struct gd_process *process; /* NULL until a command's is chosen. */
};

static const struct gd_origin_ops ops;

/* An exec keeps the pid. It takes a moment, in which the process looks ended or has no runtime. */
static struct ghcdebug_error *follow_exec(struct process_origin *origin)
{
    struct gd_process *before = origin->process;
    uint64_t start = gd_monotonic_ns();
    do {
        GD_TRY(gd_process_wait(before, EXEC_POLL_MS));
        if (gd_monotonic_ns() - start > MOST_EXEC_NS)
            return gd_error(GHCDEBUG_ERR_ENDED, "%s has become another program", before->title);
    } while (!gd_succeeded(gd_process_open(before->env, before->proc.pid, &origin->process)));
    gd_notice(before->env, "now inspecting %s", origin->process->title);
    gd_process_close(before);
    return NULL;
}

struct ghcdebug_error *gd_origin_process(struct gd_origin *any, struct gd_process **out)
{
    if (any->ops != &ops)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "this needs a running process; give `ghcdebug_target_open_pid(pid)` or "
                        "`ghcdebug_target_launch`");
    struct process_origin *origin = (struct process_origin *)any;
    if (origin->process && !gd_succeeded(gd_process_check(origin->process))) {
        if (origin->command)
            g_clear_pointer(&origin->process, gd_process_close);
        else
            GD_TRY(follow_exec(origin));
    }
    if (!origin->process)
        GD_TRY(gd_command_choose(origin->command, &origin->process));
    origin->process->tracer = &origin->tracer;
    *out = origin->process;
    return gd_tracer_start(&origin->tracer, NULL);
}

/* Whether it failed because the process ended, which another may follow. */
static bool is_worth_another(const struct ghcdebug_error *err, const struct gd_process *process)
{
    return err && ghcdebug_error_code(err) != GHCDEBUG_ERR_CANCELLED &&
           !gd_succeeded(gd_process_check(process));
}

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    for (;;) {
        struct gd_process *process;
        GD_TRY(gd_origin_process(origin, &process));
        struct ghcdebug_error *err = gd_freeze_process(process, out);
        if (!is_worth_another(err, process))
            return err;
        ghcdebug_error_free(err);
    }
}

static struct ghcdebug_error *open_gauge(struct gd_origin *origin, bool memory,
                                         struct gd_gauge **out)
{
    for (;;) {
        struct gd_process *process;
        GD_TRY(gd_origin_process(origin, &process));
        struct ghcdebug_error *err = gd_process_gauge(process, memory, out);
        if (!is_worth_another(err, process))
            return err;
        ghcdebug_error_free(err);
    }
}

static struct ghcdebug_error *wait_for(struct gd_origin *any, uint64_t milliseconds)
{
    struct process_origin *origin = (struct process_origin *)any;
    return origin->command ? gd_command_wait(origin->command, milliseconds)
                           : gd_process_wait(origin->process, milliseconds);
}

static int finish(struct gd_origin *any)
{
    struct process_origin *origin = (struct process_origin *)any;
    return origin->command ? gd_command_finish(origin->command) : 0;
}

static struct ghcdebug_error *check_end(struct gd_origin *any)
{
    const struct process_origin *origin = (struct process_origin *)any;
    const struct gd_process *process = origin->process;
    if (!origin->command)
        return gd_check_status(process->title, gd_exit_status(process->exit_fd, process->proc.pid));
    bool goes_on = gd_succeeded(gd_command_wait(origin->command, GD_MOST_EXIT_MS));
    return gd_check_status("the command", goes_on ? GD_STATUS_UNKNOWN : finish(any));
}

static void close_origin(struct gd_origin *any)
{
    struct process_origin *origin = (struct process_origin *)any;
    gd_process_close(origin->process);
    gd_command_free(origin->command);
    gd_tracer_deinit(&origin->tracer);
    g_free(origin);
}

static const struct gd_origin_ops ops = {
    freeze, wait_for, finish, close_origin, check_end, .gauge = open_gauge, .is_live = true};

static struct process_origin *new_origin(struct gd_origin **out)
{
    struct process_origin *origin = g_new(struct process_origin, 1);
    *origin = (struct process_origin){.origin = {&ops}, .tracer.socket = -1};
    *out = &origin->origin;
    return origin;
}

struct ghcdebug_error *gd_open_process(const struct gd_env *env, int64_t pid,
                                       struct gd_origin **out)
{
    GD_TRY(
        gd_refuse_options(env, GD_OPTION_PAUSE | GD_OPTION_MAX_PAUSE, "a process given by its id"));
    return gd_process_open(env, pid, &new_origin(out)->process);
}

/* The process is chosen at the first freeze, so that whatever goes wrong with that, the caller has
 * a target by which to wait for the command and learn its status. */
struct ghcdebug_error *gd_open_command(const struct gd_env *env, const char *const *argv,
                                       struct gd_origin **out)
{
    GD_TRY(gd_refuse_options(env, GD_OPTION_PAUSE | GD_OPTION_MAX_PAUSE | GD_OPTION_PROCESS,
                             "a command"));
    struct process_origin *origin = new_origin(out);
    return gd_command_start(env, &origin->tracer, argv, &origin->command);
}
