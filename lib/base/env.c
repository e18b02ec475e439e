#include "base/env.h"

#include "base/file.h"
#include "base/inputs.h"
#include "base/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <ghcdebug/text.h>
#include <ghcdebug/walk.h>
#include <glib.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_MAX_PAUSE_MS 2000
#define DEFAULT_TIMEOUT_MS 30000
#define MOST_DEFAULT_THREADS 4

struct ghcdebug_cancel {
    atomic_bool triggered;
    int fd;
};

struct ghcdebug_error *ghcdebug_cancel_new(struct ghcdebug_cancel **out)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return gd_error_errno(errno, "cannot make an event descriptor");
    *out = g_new0(struct ghcdebug_cancel, 1);
    (*out)->fd = fd;
    return NULL;
}

void ghcdebug_cancel_trigger(struct ghcdebug_cancel *cancel)
{
    int saved = errno;
    atomic_store(&cancel->triggered, true);
    eventfd_write(cancel->fd, 1);
    errno = saved;
}

bool ghcdebug_cancel_triggered(const struct ghcdebug_cancel *cancel)
{
    return atomic_load(&cancel->triggered);
}

void ghcdebug_cancel_reset(struct ghcdebug_cancel *cancel)
{
    eventfd_t count;
    eventfd_read(cancel->fd, &count);
    atomic_store(&cancel->triggered, false);
}

void ghcdebug_cancel_free(struct ghcdebug_cancel *cancel)
{
    if (cancel)
        close(cancel->fd);
    g_free(cancel);
}

static struct ghcdebug_error *check_types(const char *path)
{
    if (!path || strcmp(path, "none") == 0 || g_file_test(path, G_FILE_TEST_IS_DIR))
        return NULL;
    char head[sizeof GD_TYPES_MAGIC] = {0};
    gd_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return gd_error(GHCDEBUG_ERR_USAGE, "`types` %s: %s", path, g_strerror(errno));
    gd_read_at(fd, 0, head, sizeof head - 1);
    if (strcmp(head, GD_TYPES_MAGIC) != 0)
        return gd_error(GHCDEBUG_ERR_USAGE, "`types` %s is neither a folder nor a types file",
                        path);
    return NULL;
}

static struct ghcdebug_error *check_opts(const struct ghcdebug_target_opts *opts)
{
    if (opts->flags & ~(uint64_t)(GHCDEBUG_TARGET_GC | GHCDEBUG_TARGET_PAUSE))
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown target flag; upgrade libghcdebug");
    if (gd_ledger_limit(opts) < GD_LEAST_MEMORY_LIMIT)
        return gd_error(GHCDEBUG_ERR_USAGE, "`memory_limit` must be at least 32 MiB%s",
                        opts->sharing_targets > 1 ? " for each target" : "");
    if (opts->threads > GHCDEBUG_MAX_WORKERS)
        return gd_error(GHCDEBUG_ERR_USAGE, "`threads` must be at most %d", GHCDEBUG_MAX_WORKERS);
    if (opts->tmpdir && !g_file_test(opts->tmpdir, G_FILE_TEST_IS_DIR))
        return gd_error(GHCDEBUG_ERR_USAGE, "`tmpdir` %s is not a folder", opts->tmpdir);
    if (opts->symbols && access(opts->symbols, R_OK) != 0)
        return gd_error(GHCDEBUG_ERR_USAGE, "`symbols` %s: %s", opts->symbols, g_strerror(errno));
    return check_types(opts->types);
}

struct ghcdebug_error *gd_env_init(struct gd_env *env, const struct ghcdebug_target_opts *given)
{
    struct ghcdebug_target_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    GD_TRY(check_opts(&opts));
    struct ghcdebug_cancel *cancel = opts.cancel;
    if (!cancel)
        GD_TRY(ghcdebug_cancel_new(&cancel));
    GStringChunk *strings = g_string_chunk_new(256);
    opts.tmpdir = opts.tmpdir ? opts.tmpdir : gd_default_tmpdir();
    opts.token = opts.token ? opts.token : g_getenv("GHC_DEBUG_TOKEN");
    const char **texts[] = {&opts.tmpdir,  &opts.token, &opts.exe,
                            &opts.process, &opts.types, &opts.symbols};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = *texts[i] ? g_string_chunk_insert(strings, *texts[i]) : NULL;

    unsigned cores = g_get_num_processors();
    uint64_t usual_pause_ms = opts.flags & GHCDEBUG_TARGET_PAUSE ? 0 : DEFAULT_MAX_PAUSE_MS;
    *env = (struct gd_env){
        .flags = opts.flags,
        .timeout_ms = opts.timeout_ms ? opts.timeout_ms : DEFAULT_TIMEOUT_MS,
        .max_pause_ms = opts.max_pause_ms ? opts.max_pause_ms : usual_pause_ms,
        .max_pause_given = opts.max_pause_ms != 0,
        .memory_limit = gd_ledger_limit(&opts),
        .memory_limit_given = opts.memory_limit != 0,
        .threads = opts.threads ? (unsigned)opts.threads : MIN(cores, MOST_DEFAULT_THREADS),
        .tmpdir = opts.tmpdir,
        .token = opts.token,
        .exe = opts.exe,
        .process = opts.process,
        .types = opts.types,
        .symbols = opts.symbols,
        .given = opts,
        .strings = strings,
        .cancel = cancel,
        .owns_cancel = !opts.cancel,
        .progress = opts.progress,
        .notice = opts.notice,
        .context = opts.context,
    };
    if (env->types)
        gd_input_add(env, AT_FDCWD, env->types);
    if (env->symbols)
        gd_input_add(env, AT_FDCWD, env->symbols);
    return NULL;
}

struct ghcdebug_target_opts gd_env_opts(const struct gd_env *env)
{
    struct ghcdebug_target_opts opts = env->given;
    opts.size = sizeof opts;
    opts.cancel = env->cancel;
    opts.progress = env->progress;
    opts.notice = env->notice;
    opts.context = env->context;
    return opts;
}

void gd_env_deinit(struct gd_env *env)
{
    gd_inputs_forget(env);
    if (env->owns_cancel)
        ghcdebug_cancel_free(env->cancel);
    g_clear_pointer(&env->strings, g_string_chunk_free);
}

struct ghcdebug_error *gd_check_cancel(const struct gd_env *env)
{
    if (ghcdebug_cancel_triggered(env->cancel) || env->abandoned)
        return gd_error(GHCDEBUG_ERR_CANCELLED, "cancelled");
    return NULL;
}

int gd_cancel_fd(const struct gd_env *env)
{
    return env->cancel->fd;
}

struct ghcdebug_error *gd_sleep(const struct gd_env *env, uint64_t milliseconds, int fd,
                                bool *readable)
{
    struct pollfd polled[] = {{gd_cancel_fd(env), POLLIN, 0}, {fd, POLLIN, 0}};
    uint64_t start = gd_monotonic_ns(), slept = 0;
    do {
        if (poll(polled, 2, (int)MIN(milliseconds - slept, G_MAXINT)) < 0 && errno != EINTR)
            return gd_error_errno(errno, "cannot wait");
        GD_TRY(gd_check_cancel(env));
        slept = (gd_monotonic_ns() - start) / 1000000;
    } while (!polled[1].revents && slept < milliseconds);
    if (readable)
        *readable = polled[1].revents != 0;
    return NULL;
}

struct ghcdebug_error *gd_progress(const struct gd_env *env, const char *phase, uint64_t done,
                                   uint64_t total)
{
    if (env->progress)
        env->progress(env->context, phase, done, total ? MAX(done, total) : 0);
    return gd_check_cancel(env);
}

void gd_notice(const struct gd_env *env, const char *format, ...)
{
    if (!env->notice)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = gd_message(format, arguments);
    va_end(arguments);
    g_autofree char *safe = ghcdebug_escape(message, GHCDEBUG_SYNTAX_TERMINAL);
    if (!env->told || g_hash_table_add(env->told, g_strdup(safe)))
        env->notice(env->context, safe);
}

struct ghcdebug_error *gd_refuse_options(const struct gd_env *env, unsigned honoured,
                                         const char *what)
{
    g_autofree char *stoppable =
        g_strdup_printf("ghcdebug-stub, %s or a command", gd_option("`ghcdebug_target_open_pid`"));
    const struct {
        unsigned option;
        bool set;
        const char *name, *needs;
    } options[] = {
        {GD_OPTION_GC, env->flags & GHCDEBUG_TARGET_GC, "`GHCDEBUG_TARGET_GC`",
         "the socket of ghcdebug-stub"},
        {GD_OPTION_PAUSE, env->flags & GHCDEBUG_TARGET_PAUSE, "`GHCDEBUG_TARGET_PAUSE`",
         "a running program"},
        {GD_OPTION_MAX_PAUSE, env->max_pause_given, "`max_pause_ms`", stoppable},
        {GD_OPTION_EXE, env->exe != NULL, "`exe`", "a core file"},
        {GD_OPTION_PROCESS, env->process != NULL, "`process`",
         gd_option("`ghcdebug_target_launch(argv)`")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (options[i].set && !(honoured & options[i].option))
            return gd_error(GHCDEBUG_ERR_USAGE, "%s does not work on %s; it needs %s",
                            gd_option(options[i].name), what, options[i].needs);
    }
    return NULL;
}

uint64_t gd_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
