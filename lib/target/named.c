#include "target/named.h"

#include "snapshot/read/source.h"
#include "source/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Files are read at random, so a pipe is first copied to a temporary file. */
static struct ghcdebug_error *copy_pipe(const struct gd_env *env, const char *name, int from,
                                        struct gd_temp *to)
{
    g_autofree char *buffer = g_malloc(GD_MIB);
    GD_TRY(gd_temp_open(to));
    for (uint64_t offset = 0;;) {
        GD_TRY(gd_sleep(env, UINT64_MAX, from, NULL));
        ssize_t got = read(from, buffer, GD_MIB);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return gd_error_errno(errno, "cannot read %s", name);
        if (got > 0) {
            GD_TRY(gd_temp_write(to, offset, buffer, (size_t)got));
            offset += (uint64_t)got;
        }
    }
}

static struct ghcdebug_error *open_seekable(const struct gd_env *env, const char *name, int *fd)
{
    *fd = strcmp(name, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                 : open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd < 0)
        return gd_error_errno(errno, "cannot open %s", name);
    if (lseek(*fd, 0, SEEK_CUR) >= 0)
        return NULL;
    struct gd_temp copy;
    gd_temp_init(&copy, env->tmpdir);
    struct ghcdebug_error *err = copy_pipe(env, name, *fd, &copy);
    close(*fd);
    *fd = copy.fd;
    return err;
}

static struct ghcdebug_error *unpack_if_read_at_random(struct gd_stream *stream,
                                                       struct gd_temp *plain)
{
    const uint8_t *head;
    size_t size = GD_FILE_HEAD_SIZE;
    GD_TRY(gd_stream_peek(stream, &head, &size));
    bool at_random = size && (gd_is_core(head, size) || gd_is_snapshot(head, size));
    return at_random ? gd_stream_save(stream, plain) : NULL;
}

/* Replaces a compressed core or snapshot of ours by its contents, of the same date. */
static struct ghcdebug_error *unpack(const struct gd_env *env, const char *name, int *fd)
{
    uint8_t head[GD_FILE_HEAD_SIZE];
    ssize_t size = gd_read_at(*fd, 0, head, sizeof head);
    struct stat status;
    if (size <= 0 || !gd_is_compressed(head, (size_t)size) || fstat(*fd, &status) != 0)
        return NULL;
    struct gd_stream *stream = gd_stream_new(env, name, *fd);
    struct gd_temp plain;
    gd_temp_init(&plain, env->tmpdir);
    struct ghcdebug_error *err = unpack_if_read_at_random(stream, &plain);
    gd_stream_free(stream);
    if (plain.fd >= 0) {
        close(*fd);
        *fd = plain.fd;
        futimens(*fd, (struct timespec[]){status.st_atim, status.st_mtim});
    }
    return err;
}

static struct ghcdebug_error *open_file(const struct gd_env *env, const char *name,
                                        struct gd_origin **out)
{
    const struct {
        gd_recognise_fn *recognise;
        gd_open_file_fn *open;
        unsigned options;
        const char *what;
    } kinds[] = {
        {gd_is_snapshot, gd_open_snapshot, 0, "a snapshot"},
        {gd_is_core, gd_open_core, GD_OPTION_EXE, "a core file"},
        {gd_is_ghc_debug_snapshot, gd_open_ghc_debug_snapshot, 0, "a snapshot"},
    };
    gd_autofd int fd = -1;
    GD_TRY(open_seekable(env, name, &fd));
    GD_TRY(unpack(env, name, &fd));
    uint8_t head[GD_FILE_HEAD_SIZE];
    ssize_t size = gd_read_at(fd, 0, head, sizeof head);
    if (size < 0)
        return gd_error_errno(errno, "cannot read %s", name);
    for (size_t i = 0; size && i < G_N_ELEMENTS(kinds); i++) {
        if (kinds[i].recognise(head, (size_t)size)) {
            GD_TRY(gd_refuse_options(env, kinds[i].options, kinds[i].what));
            int taken = fd;
            fd = -1;
            return kinds[i].open(env, name, taken, out);
        }
    }
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is %s; give a stub's socket, a snapshot or a core file, or run a program "
                    "with `ghcdebug_target_launch`",
                    name, size ? "not a heap" : "empty");
}

static struct ghcdebug_error *not_found(const char *name)
{
    const char *colon = strrchr(name, ':'), *number = colon ? colon + 1 : name;
    if (*number && !number[strspn(number, "0123456789")] && !strchr(name, '/'))
        return gd_error(
            GHCDEBUG_ERR_NOT_FOUND, "there is no socket or file at %s; did you mean %s%s%s?", name,
            colon ? "tcp://" : gd_option("`ghcdebug_target_open_pid`"), colon ? "" : " ", name);
    return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                    "there is no socket or file at %s; 'ghcdebug list' shows the running programs "
                    "and how to attach",
                    name);
}

struct ghcdebug_error *gd_open_named(const struct gd_env *env, const char *name,
                                     struct gd_origin **out)
{
    struct stat status;
    if (g_str_has_prefix(name, "tcp://"))
        return gd_open_socket(env, name, out);
    if (strcmp(name, "-") == 0)
        return open_file(env, name, out);
    if (stat(name, &status) == 0)
        return S_ISSOCK(status.st_mode) ? gd_open_socket(env, name, out)
                                        : open_file(env, name, out);
    if (errno == ENOENT)
        return not_found(name);
    if (errno == EACCES)
        return gd_error(GHCDEBUG_ERR_PERMISSION,
                        "no permission to reach %s; run as the program's user, or as root", name);
    return gd_error_errno(errno, "cannot open %s", name);
}
