#include "source/process/sockets.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_FOLDER "ghc-debug/debuggee/sockets"
#define OUR_LISTENER "ghcdebug:"
#define THEIR_GREETING "Starting ghc-debug on "
#define ACCEPTS_CONNECTIONS 0x10000
#define TCP_LISTENS 10

/* The paths of the Unix sockets that listen in the network namespace of a process, by inode. */
static GHashTable *unix_listeners(const struct gd_proc *proc)
{
    GHashTable *paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GString) table = gd_proc_read(proc, "net/unix");
    g_auto(GStrv) lines = g_strsplit(table ? table->str : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        unsigned flags;
        uint64_t inode;
        int path = 0;
        if (sscanf(*line, "%*s %*s %*s %x %*s %*s %" SCNu64 " %n", &flags, &inode, &path) == 2 &&
            flags & ACCEPTS_CONNECTIONS && (*line)[path] && (*line)[path] != '@')
            g_hash_table_insert(paths, GSIZE_TO_POINTER(inode), g_strdup(*line + path));
    }
    return paths;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static bool is_socket(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

/* The path by which we reach what the process calls `path`, which may be in a container; or NULL.
 */
static char *our_path(const struct gd_proc *proc, const char *path)
{
    bool absolute = g_path_is_absolute(path);
    g_autofree char *through =
        g_strdup_printf("/proc/%" PRId64 "/%s%s", proc->pid, absolute ? "root" : "cwd/", path);
    g_autofree char *folder = absolute ? NULL : gd_proc_link(proc, "cwd");
    g_autofree char *plain = folder ? g_build_filename(folder, path, NULL) : g_strdup(path);
    if (!is_socket(through))
        return NULL;
    return is_same_file(plain, through) ? g_steal_pointer(&plain) : g_steal_pointer(&through);
}

/* The kernel prints an address as 32-bit numbers. For "any", loopback will do. */
static char *tcp_target(const char *hex, unsigned port)
{
    uint32_t words[4] = {0};
    size_t count = MIN(strlen(hex) / 8, G_N_ELEMENTS(words));
    for (size_t i = 0; i < count; i++)
        sscanf(hex + 8 * i, "%8" SCNx32, &words[i]);
    char host[INET6_ADDRSTRLEN];
    if (words[0] | words[1] | words[2] | words[3])
        inet_ntop(count == 1 ? AF_INET : AF_INET6, words, host, sizeof host);
    else
        g_strlcpy(host, count == 1 ? "127.0.0.1" : "::1", sizeof host);
    return g_strdup_printf(count == 1 ? "tcp://%s:%u" : "tcp://[%s]:%u", host, port);
}

static char *find_tcp_listener(const struct gd_proc *proc, uint64_t wanted)
{
    /* In another network namespace the same address is some other program's. */
    g_autofree char *theirs = g_strdup_printf("/proc/%" PRId64 "/ns/net", proc->pid);
    const char *const tables[] = {"net/tcp", "net/tcp6"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables) && is_same_file(theirs, "/proc/self/ns/net"); i++) {
        g_autoptr(GString) table = gd_proc_read(proc, tables[i]);
        g_auto(GStrv) lines = g_strsplit(table ? table->str : "", "\n", 0);
        for (char **line = lines; *line; line++) {
            char address[33];
            unsigned port, state;
            uint64_t inode;
            if (sscanf(*line, "%*s %32[0-9A-F]:%x %*s %x %*s %*s %*s %*s %*s %" SCNu64, address,
                       &port, &state, &inode) == 4 &&
                inode == wanted && state == TCP_LISTENS)
                return tcp_target(address, port);
        }
    }
    return NULL;
}

/* 0 if the descriptor is not a socket. */
static uint64_t socket_inode(const struct gd_proc *proc, int64_t fd)
{
    g_autofree char *name = g_strdup_printf("fd/%" PRId64, fd);
    g_autofree char *link = gd_proc_link(proc, name);
    uint64_t inode;
    return link && sscanf(link, "socket:[%" SCNu64 "]", &inode) == 1 ? inode : 0;
}

static bool has_their_stub(struct gd_program *program)
{
    const GPtrArray *files = program->binaries.files;
    for (guint i = 0; i < files->len; i++) {
        const struct gd_loaded *file = files->pdata[i];
        if (strstr(file->module.path, "/libHSghc-debug-stub"))
            return true;
    }
    return files->len && gd_program_has_text(program, files->pdata[0], THEIR_GREETING);
}

/* The descriptor on which this thread of a stub listens, or -1. Ours says so in its name. That of
 * ghc-debug blocks in accept, which Haskell's own sockets never do. */
static int64_t listening_fd(const struct gd_proc *proc, struct gd_program *program, int64_t thread)
{
    g_autofree char *name_file = g_strdup_printf("task/%" PRId64 "/comm", thread);
    g_autoptr(GString) name = gd_proc_read(proc, name_file);
    int fd, call;
    if (name && sscanf(name->str, OUR_LISTENER "%d", &fd) == 1)
        return fd;
    g_autofree char *call_file = g_strdup_printf("task/%" PRId64 "/syscall", thread);
    g_autoptr(GString) text = gd_proc_read(proc, call_file);
    unsigned argument;
    bool accepts = text && sscanf(text->str, "%d %x", &call, &argument) == 2 &&
                   (call == SYS_accept || call == SYS_accept4);
    return accepts && has_their_stub(program) ? (int64_t)argument : -1;
}

static GHashTable *stub_descriptors(const struct gd_proc *proc, struct gd_program *program)
{
    GHashTable *descriptors = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) threads = gd_proc_numbers(proc, "task");
    for (guint i = 0; i < threads->len; i++) {
        int64_t fd = listening_fd(proc, program, g_array_index(threads, int64_t, i));
        if (fd >= 0)
            g_hash_table_add(descriptors, GINT_TO_POINTER(fd));
    }
    return descriptors;
}

static char *named_socket(const struct gd_proc *proc)
{
    const char prefix[] = "GHC_DEBUG_SOCKET=";
    g_autoptr(GString) all = gd_proc_read(proc, "environ");
    for (size_t at = 0; all && at < all->len; at += strlen(all->str + at) + 1) {
        if (g_str_has_prefix(all->str + at, prefix))
            return g_strdup(all->str + at + strlen(prefix));
    }
    return NULL;
}

void gd_find_stub_sockets(const struct gd_proc *proc, struct gd_program *program, GPtrArray *into)
{
    g_autoptr(GHashTable) paths = unix_listeners(proc);
    g_autoptr(GHashTable) stubs = stub_descriptors(proc, program);
    g_autoptr(GArray) descriptors = gd_proc_numbers(proc, "fd");
    g_autofree char *named = named_socket(proc);
    for (guint i = 0; i < descriptors->len; i++) {
        int64_t fd = g_array_index(descriptors, int64_t, i);
        uint64_t inode = socket_inode(proc, fd);
        const char *path = g_hash_table_lookup(paths, GSIZE_TO_POINTER(inode));
        bool is_stub = g_hash_table_contains(stubs, GINT_TO_POINTER(fd));
        char *target = NULL;
        if (path &&
            (is_stub || g_strcmp0(path, named) == 0 || strstr(path, "/" DEFAULT_FOLDER "/")))
            target = our_path(proc, path);
        else if (is_stub && inode)
            target = find_tcp_listener(proc, inode);
        if (target)
            g_ptr_array_add(into, target);
    }
}

static gboolean is_path(void *inode, void *path, void *wanted)
{
    (void)inode;
    return is_same_file(path, wanted);
}

void gd_each_default_socket(gd_socket_fn *each, void *context)
{
    g_autofree char *folder = g_build_filename(g_get_user_data_dir(), DEFAULT_FOLDER, NULL);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    struct gd_proc self;
    if (!files || !gd_proc_open(&self, getpid()))
        return;
    g_autoptr(GHashTable) paths = unix_listeners(&self);
    gd_proc_close(&self);
    for (const char *file; (file = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        char *rest;
        int64_t pid = g_ascii_strtoll(file, &rest, 10);
        if (pid > 0 && *rest == '-' && g_hash_table_find(paths, is_path, path))
            each(context, path, pid, rest + 1);
    }
}
