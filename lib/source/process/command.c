#include "source/process/command.h"

#include "base/file.h"
#include "source/process/tracer.h"

#include <errno.h>
#include <signal.h>

#define MOST_POLL_MS 20
/* Ctrl-C has reached the command too, and a second signal could cut its clean-up short. */
#define GRACE_MS 200
#define MOST_TERMINATION_MS 10000

struct gd_command {
    const struct gd_env *env;
    struct gd_tracer *tracer;
    char *name;
    pid_t pid;
    int exit_fd;
    bool reaped;
    int status;
    bool has_chosen;
    GPtrArray *passed_over; /* The names of the Haskell processes that were not the one named. */
};

struct ghcdebug_error *gd_command_start(const struct gd_env *env, struct gd_tracer *tracer,
                                        const char *const *argv, struct gd_command **out)
{
    GD_TRY(gd_tracer_start(tracer, argv));
    pid_t pid = tracer->desk->command;
    *out = g_new(struct gd_command, 1);
    **out = (struct gd_command){
        .env = env,
        .tracer = tracer,
        .name = g_path_get_basename(argv[0]),
        .pid = pid,
        .exit_fd = gd_open_exit_fd(pid),
        .passed_over = g_ptr_array_new_with_free_func(g_free),
    };
    return NULL;
}

/* If its parent, the tracer, has been killed, nothing tells how it ended. */
static bool orphan_has_ended(const struct gd_command *command)
{
    g_auto(gd_proc) proc;
    return gd_proc_open(&proc, command->pid) ? gd_proc_has_ended(&proc) : gd_is_gone(errno);
}

static bool has_ended(struct gd_command *command)
{
    if (command->reaped)
        return true;
    struct gd_tracer *tracer = command->tracer;
    bool has_parent = tracer->is_parent && gd_tracer_ask(tracer, GD_ORDER_NOTHING);
    int status = tracer->desk->command_status;
    command->status = status < 0 ? EXIT_FAILURE : status;
    return command->reaped = status >= 0 || (!has_parent && orphan_has_ended(command));
}

static struct ghcdebug_error *ended(const struct gd_command *command)
{
    if (command->has_chosen)
        return gd_error(GHCDEBUG_ERR_ENDED, "%s has ended", command->name);
    if (!command->passed_over->len)
        return gd_error(GHCDEBUG_ERR_ENDED,
                        "%s ended before a Haskell process%s%s was seen; it may have run none, or "
                        "for only a moment",
                        command->name, command->env->process ? " named " : "",
                        command->env->process ? command->env->process : "");
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < command->passed_over->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               (char *)command->passed_over->pdata[i]);
    return gd_error(GHCDEBUG_ERR_ENDED,
                    "%s ended before a Haskell process named %s was seen; give `process` one of %s",
                    command->name, command->env->process, names->str);
}

struct ghcdebug_error *gd_command_wait(struct gd_command *command, uint64_t milliseconds)
{
    uint64_t start = gd_monotonic_ns(), slept = 0;
    while (!has_ended(command)) {
        if (slept >= milliseconds)
            return gd_check_cancel(command->env);
        uint64_t step = command->exit_fd < 0 ? MOST_POLL_MS : UINT64_MAX;
        GD_TRY(gd_sleep(command->env, MIN(step, milliseconds - slept), command->exit_fd, NULL));
        slept = (gd_monotonic_ns() - start) / 1000000;
    }
    return ended(command);
}

/* The command, then its children, then theirs, as int64_t. */
static GArray *list_family(const struct gd_command *command)
{
    g_autoptr(GArray) pids = gd_proc_numbers(NULL, "/proc");
    g_autofree int64_t *parents = g_new0(int64_t, pids->len);
    for (guint i = 0; i < pids->len; i++) {
        g_auto(gd_proc) proc;
        struct gd_proc_stat status;
        if (gd_proc_open(&proc, g_array_index(pids, int64_t, i)) && gd_proc_stat(&proc, 0, &status))
            parents[i] = status.parent;
    }
    GArray *family = g_array_new(false, false, sizeof(int64_t));
    g_array_append_vals(family, &(int64_t){command->pid}, 1);
    for (guint next = 0; next < family->len; next++) {
        for (guint i = 0; i < pids->len; i++) {
            if (parents[i] == g_array_index(family, int64_t, next)) {
                parents[i] = 0;
                g_array_append_val(family, g_array_index(pids, int64_t, i));
            }
        }
    }
    return family;
}

/* The compiler's binary is named as in ghc-9.6.6. */
static bool is_named(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (!name[length] || (name[length] == '-' && g_ascii_isdigit(name[length + 1])));
}

static bool fits(struct gd_command *command, const struct gd_proc *proc)
{
    g_autoptr(GArray) mappings = gd_proc_mappings(proc);
    if (!mappings || !gd_may_have_heap(mappings) || gd_proc_is_stub_copy(proc))
        return false;
    const char *wanted = command->env->process;
    g_autofree char *name = gd_proc_name(proc);
    g_autofree char *exe = gd_proc_link(proc, "exe");
    g_autofree char *exe_name = g_path_get_basename(exe ? exe : "");
    if (!wanted || is_named(name, wanted) || is_named(exe_name, wanted))
        return true;
    if (gd_has_usual_heap(mappings) &&
        !g_ptr_array_find_with_equal_func(command->passed_over, name, g_str_equal, NULL))
        g_ptr_array_add(command->passed_over, g_steal_pointer(&name));
    return false;
}

/* Leaves `*out` alone if it is not the one. */
static struct ghcdebug_error *consider(struct gd_command *command, int64_t pid,
                                       struct gd_process **out)
{
    struct gd_proc proc;
    bool candidate = gd_proc_open(&proc, pid) && fits(command, &proc);
    gd_proc_close(&proc);
    struct ghcdebug_error *err = candidate ? gd_process_open(command->env, pid, out) : NULL;
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (code == GHCDEBUG_ERR_NOT_FOUND || code == GHCDEBUG_ERR_ENDED)
        g_clear_pointer(&err, ghcdebug_error_free);
    return err;
}

static void announce(struct gd_command *command, const struct gd_process *process)
{
    bool is_driver = is_named(process->name, "cabal") || is_named(process->name, "stack");
    g_autofree char *advice = g_strdup_printf(
        ", itself a Haskell program; %s NAME picks one that it starts", gd_option("`process`"));
    gd_notice(command->env, "%sinspecting %s%s", command->has_chosen ? "now " : "", process->title,
              is_driver && !command->env->process ? advice : "");
    command->has_chosen = true;
}

struct ghcdebug_error *gd_command_choose(struct gd_command *command, struct gd_process **out)
{
    struct gd_process *chosen = NULL;
    for (uint64_t round = 0; !chosen; round++) {
        uint64_t start = gd_monotonic_ns();
        GD_TRY(gd_command_wait(command, 0));
        GD_TRY(consider(command, command->pid, &chosen));
        g_autoptr(GArray) family = chosen ? NULL : list_family(command);
        for (guint i = 1; !chosen && i < family->len; i++)
            GD_TRY(consider(command, g_array_index(family, int64_t, i), &chosen));
        /* On a host with thousands of processes, looking takes a while. */
        uint64_t spent_ms = (gd_monotonic_ns() - start) / 1000000;
        if (!chosen)
            GD_TRY(gd_command_wait(command, MIN(1 + round / 4, MOST_POLL_MS) +
                                                (round > MOST_POLL_MS ? 4 * spent_ms : 0)));
    }
    announce(command, chosen);
    *out = chosen;
    return NULL;
}

/* Those of `procs` that have not ended get the signal, if there is one. Returns whether any has
 * not. */
static bool signal_family(const GArray *procs, int signal)
{
    bool any = false;
    for (guint i = 0; i < procs->len; i++) {
        const struct gd_proc *proc = &g_array_index(procs, struct gd_proc, i);
        if (gd_proc_has_ended(proc))
            continue;
        any = true;
        if (signal)
            kill((pid_t)proc->pid, signal);
    }
    return any;
}

static void await_family(const GArray *procs, uint64_t milliseconds)
{
    uint64_t deadline = gd_monotonic_ns() + milliseconds * 1000000;
    while (signal_family(procs, 0) && gd_monotonic_ns() < deadline)
        g_usleep(2000);
}

/* A wrapper script would not pass a signal on, so each descendant gets its own. */
static void terminate(struct gd_command *command)
{
    g_autoptr(GArray) family = list_family(command);
    g_autoptr(GArray) procs = g_array_new(false, false, sizeof(struct gd_proc));
    g_array_set_clear_func(procs, (GDestroyNotify)gd_proc_close);
    for (guint i = 0; i < family->len; i++) {
        struct gd_proc proc;
        if (gd_proc_open(&proc, g_array_index(family, int64_t, i)))
            g_array_append_val(procs, proc);
    }
    await_family(procs, GRACE_MS);
    signal_family(procs, SIGTERM);
    await_family(procs, MIN(command->env->timeout_ms, MOST_TERMINATION_MS));
    signal_family(procs, SIGKILL);
    await_family(procs, MOST_TERMINATION_MS);
    /* The first thread of a process ends before the others have. */
    for (int i = 0; i < 1000 && !has_ended(command); i++)
        g_usleep(1000);
}

int gd_command_finish(struct gd_command *command)
{
    ghcdebug_error_free(gd_command_wait(command, UINT64_MAX));
    if (!ghcdebug_cancel_triggered(command->env->cancel))
        return command->status;
    /* To be interrupted by the user, or ended by us, is not to fail. */
    if (has_ended(command)) {
        int signal = command->status - 128;
        return signal == SIGINT || signal == SIGTERM || signal == SIGHUP ? 0 : command->status;
    }
    terminate(command);
    return command->status = 0;
}

void gd_command_free(struct gd_command *command)
{
    if (!command)
        return;
    gd_close(&command->exit_fd);
    g_ptr_array_unref(command->passed_over);
    g_free(command->name);
    g_free(command);
}
