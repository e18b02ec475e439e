#include "haskell/records/child.h"

#include "base/thread.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Work that the library itself abandons does not wake a sleep. */
#define CANCEL_POLL_MS 5
#define MOST_LINE_BYTES (8 * GD_MIB)
#define MOST_OUTPUT_BYTES (1024 * GD_MIB)

/* Between fork and exec. */
static void confine(void *context)
{
    uid_t user = *(const uid_t *)context;
    if (setsid() < 0)
        _exit(127);
    if (user != geteuid() && (setgroups(0, NULL) || setgid(GD_NOBODY) || setuid(user) ||
                              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
        _exit(127);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Another user must not see our variables. GHCRTS is meant for the program under inspection. */
static char **environment_for(uid_t user)
{
    char **variables = user == geteuid() ? g_get_environ() : g_new0(char *, 1);
    variables = g_environ_setenv(variables, "PATH", "/usr/local/bin:/usr/bin:/bin", FALSE);
    variables = g_environ_setenv(variables, "HOME", "/nonexistent", FALSE);
    variables = g_environ_setenv(variables, "LC_ALL", "C.UTF-8", TRUE);
    variables = g_environ_setenv(variables, "GHC_CHARENC", "UTF-8", TRUE);
    return g_environ_unsetenv(variables, "GHCRTS");
}

struct child {
    const struct gd_env *env;
    const char *program;
    GPid pid;
    int output;
    uint64_t start_ns;
};

/* Until `fd` is readable, for at most `most_ms`. */
static struct ghcdebug_error *await(const struct child *child, int fd, uint64_t most_ms,
                                    bool *readable)
{
    uint64_t spent_ms = (gd_monotonic_ns() - child->start_ns) / 1000000;
    if (spent_ms >= child->env->timeout_ms)
        return gd_error(GHCDEBUG_ERR_TIMEOUT, "%s did not finish in time; raise `timeout_ms`",
                        child->program);
    if (!gd_thread_is_ours())
        GD_TRY(gd_progress(child->env, "asking the compiler for the names of fields", 0, 0));
    return gd_sleep(child->env, MIN(most_ms, child->env->timeout_ms - spent_ms), fd, readable);
}

static bool hand_over_lines(GString *unread, size_t new_bytes, gd_line_fn *each, void *context)
{
    char *line = unread->str, *end = unread->str + unread->len, *at = end - new_bytes;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); line = ++at) {
        *at = '\0';
        if (!each(context, line))
            return false;
    }
    g_string_erase(unread, 0, line - unread->str);
    return unread->len <= MOST_LINE_BYTES;
}

static struct ghcdebug_error *read_output(const struct child *child, gd_line_fn *each,
                                          void *context)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    for (uint64_t total = 0; total <= MOST_OUTPUT_BYTES;) {
        char bytes[16384];
        for (bool readable = false; !readable;)
            GD_TRY(await(child, child->output, CANCEL_POLL_MS, &readable));
        ssize_t got = read(child->output, bytes, sizeof bytes);
        if (got <= 0)
            return got ? gd_error_errno(errno, "cannot read from %s", child->program) : NULL;
        g_string_append_len(unread, bytes, got);
        total += (uint64_t)got;
        if (!hand_over_lines(unread, (size_t)got, each, context))
            break;
    }
    return gd_error(GHCDEBUG_ERR_LIMIT, "%s printed too much", child->program);
}

/* It leaves the child unreaped, so that its group's id cannot pass to another process. */
static struct ghcdebug_error *await_success(const struct child *child)
{
    siginfo_t end = {0};
    while (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid)
        GD_TRY(await(child, -1, 2, NULL));
    /* A host that ignores SIGCHLD leaves no status, which reads as success. */
    return end.si_status ? gd_error(GHCDEBUG_ERR_IO, "%s failed", child->program) : NULL;
}

struct ghcdebug_error *gd_run_child(const struct gd_env *env, const char *const *argv, uid_t user,
                                    gd_line_fn *each, void *context)
{
    struct child child = {.env = env, .program = argv[0], .start_ns = gd_monotonic_ns()};
    g_auto(GStrv) variables = environment_for(user);
    g_autoptr(GError) failure = NULL;
    GD_TRY(gd_check_cancel(env));
    if (!g_spawn_async_with_pipes("/", (char **)argv, variables,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, confine,
                                  &user, &child.pid, NULL, &child.output, NULL, &failure))
        return gd_error(GHCDEBUG_ERR_IO, "%s", failure->message);
    struct ghcdebug_error *err = read_output(&child, each, context);
    if (!err)
        err = await_success(&child);
    if (waitid(P_PID, (id_t)child.pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        kill(-child.pid, SIGKILL);
    while (waitpid(child.pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(child.output);
    return err;
}
