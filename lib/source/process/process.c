#include "source/process/process.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_START_MS 5000
#define START_POLL_MS 2
#define EXIT_POLL_MS 50

/* Not process_vm_readv, which gives the program its own copy of each page that it shares with a
 * fork. */
size_t gd_process_read(const struct gd_process *process, uint64_t address, void *into, size_t size)
{
    ssize_t got = address < GD_ADDRESS_LIMIT
                      ? TEMP_FAILURE_RETRY(pread(process->memory_fd, into, size, (off_t)address))
                      : 0;
    return got < 0 ? 0 : (size_t)got;
}

static size_t peek(void *process, uint64_t address, void *into, size_t size)
{
    return gd_process_read(process, address, into, size);
}

static int open_mapped(void *context, const struct gd_mapping *mapping, bool is_program)
{
    (void)is_program;
    struct gd_process *process = context;
    int fd = gd_proc_open_mapped(&process->proc, mapping);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        process->shortage = errno;
    return fd;
}

struct ghcdebug_error *gd_attach_error(int64_t pid, int number)
{
    if (gd_is_gone(number))
        return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                        "there is no process %" PRId64 "; 'ghcdebug list' shows the running "
                        "Haskell programs",
                        pid);
    if (number != EACCES && number != EPERM)
        return gd_error_errno(number, "cannot attach to process %" PRId64, pid);
    g_autofree char *scope = NULL, *folder = g_strdup_printf("/proc/%" PRId64, pid);
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    struct stat owner;
    g_autofree char *cause =
        stat(folder, &owner) == 0 && owner.st_uid != geteuid()
            ? g_strdup_printf("it belongs to user %u, so run as that user", owner.st_uid)
        : scope && *scope != '0'
            ? g_strdup_printf("kernel.yama.ptrace_scope is %c, so start the program with "
                              "`ghcdebug_target_launch` if that is 1",
                              *scope)
            : g_strdup("a sandbox may forbid it, so run outside that");
    return gd_error(GHCDEBUG_ERR_PERMISSION,
                    "no permission to attach to process %" PRId64 ": %s, or get CAP_SYS_PTRACE "
                    "(sudo, or docker's --cap-add SYS_PTRACE), or use ghcdebug-stub",
                    pid, cause);
}

static struct ghcdebug_error *ended(const struct gd_process *process)
{
    return gd_error(GHCDEBUG_ERR_ENDED, "%s has ended", process->title);
}

/* The descriptor is tied to one address space. While that lives, reading its page 0 is an error;
 * after an exit or an exec, it is the end of the file. */
struct ghcdebug_error *gd_process_check(const struct gd_process *process)
{
    char byte;
    return pread(process->memory_fd, &byte, 1, 0) == 0 || gd_proc_has_ended(&process->proc)
               ? ended(process)
               : NULL;
}

struct ghcdebug_error *gd_process_refresh(struct gd_process *process)
{
    GArray *mappings = gd_proc_mappings(&process->proc);
    int failure = errno;
    struct ghcdebug_error *err = gd_process_check(process);
    if (!err && !mappings)
        err = gd_attach_error(process->proc.pid, failure);
    if (!err && !mappings->len)
        err = ended(process);
    if (!err)
        gd_program_update(&process->program, mappings, process->entry);
    else if (mappings)
        g_array_unref(mappings);
    if (!err && process->shortage)
        err = gd_error_errno(process->shortage, "cannot open the libraries of %s", process->title);
    return err;
}

static struct ghcdebug_error *open_memory(struct gd_process *process)
{
    int64_t pid = process->proc.pid;
    int64_t group = (int64_t)gd_proc_field(&process->proc, "status", "Tgid");
    if (group && group != pid)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "%" PRId64
                        " is one thread of a process; give `ghcdebug_target_open_pid` %" PRId64,
                        pid, group);
    if (gd_proc_has_ended(&process->proc))
        return ended(process);
    process->memory_fd = openat(process->proc.folder, "mem", O_RDONLY | O_CLOEXEC);
    if (process->memory_fd < 0)
        return gd_attach_error(pid, errno);
    process->exit_fd = gd_open_exit_fd(pid);
    process->entry = gd_proc_entry(&process->proc);
    return gd_process_refresh(process);
}

static struct ghcdebug_error *find_runtime(struct gd_process *process)
{
    struct gd_build build;
    const struct gd_loaded *file = gd_program_identify(&process->program, &build);
    if (file && process->proc.pid == getpid())
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "a process cannot stop itself to be read; use ghcdebug-stub");
    if (file)
        return gd_program_adopt(&process->program, file, &build);
    GD_TRY(gd_process_check(process));
    return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                    "%s is not a Haskell program for %s; 'ghcdebug list' shows those that are",
                    process->title, GD_NATIVE_ARCH->name);
}

struct ghcdebug_error *gd_process_open(const struct gd_env *env, int64_t pid,
                                       struct gd_process **out)
{
    struct gd_proc proc;
    if (!gd_proc_open(&proc, pid))
        return gd_attach_error(pid, errno);
    struct gd_process *process = g_new(struct gd_process, 1);
    *process = (struct gd_process){
        .env = env, .proc = proc, .name = gd_proc_name(&proc), .memory_fd = -1, .exit_fd = -1};
    process->title = g_strdup_printf("%s (pid %" PRId64 ")", process->name, pid);
    gd_program_init(&process->program, &(struct gd_binaries_access){peek, open_mapped, process, env,
                                                                    gd_this_machine()});
    struct ghcdebug_error *err = open_memory(process);
    if (!err)
        err = find_runtime(process);
    if (err)
        gd_process_close(process);
    else
        *out = process;
    return err;
}

void gd_process_close(struct gd_process *process)
{
    if (!process)
        return;
    gd_program_deinit(&process->program);
    gd_proc_close(&process->proc);
    gd_close(&process->memory_fd);
    gd_close(&process->exit_fd);
    g_free(process->name);
    g_free(process->title);
    g_free(process);
}

struct ghcdebug_error *gd_process_locate(struct gd_process *process)
{
    uint64_t start = gd_monotonic_ns();
    for (;;) {
        GD_TRY(gd_process_refresh(process));
        if (gd_program_locate(&process->program))
            return NULL;
        GD_TRY(gd_process_wait(process, START_POLL_MS));
        if ((gd_monotonic_ns() - start) / 1000000 > MIN(MOST_START_MS, process->env->timeout_ms))
            return gd_program_misfit(&process->program, process->title);
    }
}

struct ghcdebug_error *gd_process_wait(const struct gd_process *process, uint64_t milliseconds)
{
    uint64_t start = gd_monotonic_ns(), slept = 0;
    do {
        uint64_t step = process->exit_fd < 0 ? EXIT_POLL_MS : UINT64_MAX;
        bool exited;
        GD_TRY(gd_sleep(process->env, MIN(step, milliseconds - slept), process->exit_fd, &exited));
        /* /proc also shows a zombie while another thread than the first calls exec. */
        if (process->exit_fd < 0 ? gd_proc_has_ended(&process->proc) : exited)
            return ended(process);
        slept = (gd_monotonic_ns() - start) / 1000000;
    } while (slept < milliseconds);
    return NULL;
}
