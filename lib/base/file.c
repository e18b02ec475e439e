#include "base/file.h"

#include "base/inputs.h"
#include "base/room.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define BYTES_PER_ROOM_CHECK (4 << 20)

const char *gd_default_tmpdir(void)
{
    const char *folders[] = {g_getenv("TMPDIR"), "/var/tmp", "/tmp", "."};
    const char *in_memory = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        struct statfs filesystem;
        if (!folders[i] || access(folders[i], W_OK | X_OK) || statfs(folders[i], &filesystem))
            continue;
        if (filesystem.f_type != TMPFS_MAGIC && filesystem.f_type != RAMFS_MAGIC)
            return folders[i];
        in_memory = in_memory ? in_memory : folders[i];
    }
    return in_memory ? in_memory : "/var/tmp";
}

void gd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

ssize_t gd_read_at(int fd, uint64_t offset, void *into, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)into + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

/* Writes at `offset`, or at the file's position if that is negative. Returns 0 or an errno. */
static int write_quietly(int fd, off_t offset, const char *bytes, size_t size)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int failure = 0;
    for (size_t done = 0; done < size && !failure;) {
        ssize_t put = offset < 0 ? write(fd, bytes + done, size - done)
                                 : pwrite(fd, bytes + done, size - done, offset + (off_t)done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            failure = errno;
    }
    if (failure == EPIPE || failure == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

struct ghcdebug_error *gd_write_all(int fd, const void *bytes, size_t size, const char *name)
{
    GD_TRY(gd_refuse_input(fd, "", name));
    int failure = write_quietly(fd, -1, bytes, size);
    return failure ? gd_error_errno(failure, "cannot write %s", name) : NULL;
}

void gd_temp_init(struct gd_temp *temp, const char *folder)
{
    temp->folder = folder;
    atomic_init(&temp->written, 0);
    atomic_init(&temp->fd, -1);
}

struct ghcdebug_error *gd_temp_error(const struct gd_temp *temp, int number)
{
    if (number == EMFILE || number == ENFILE)
        return gd_error_errno(number, "cannot make a temporary file");
    bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    return gd_error(GHCDEBUG_ERR_IO,
                    "%s a temporary file in %s: %s; name another folder with `tmpdir`",
                    full ? "no room for" : "cannot use", temp->folder, g_strerror(number));
}

struct ghcdebug_error *gd_temp_open(struct gd_temp *temp)
{
    if (temp->fd >= 0)
        return NULL;
    int fd = open(temp->folder, O_TMPFILE | O_RDWR | O_CLOEXEC | O_NOATIME, 0600);
    if (fd < 0) {
        g_autofree char *path = g_build_filename(temp->folder, "ghcdebug-XXXXXX", NULL);
        fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (fd < 0)
            return gd_temp_error(temp, errno);
        unlink(path);
    }
    int none = -1;
    if (!atomic_compare_exchange_strong(&temp->fd, &none, fd))
        close(fd);
    return NULL;
}

struct ghcdebug_error *gd_temp_write(struct gd_temp *temp, uint64_t offset, const void *bytes,
                                     size_t size)
{
    GD_TRY(gd_temp_open(temp));
    if (atomic_fetch_add(&temp->written, size) % BYTES_PER_ROOM_CHECK + size >=
            BYTES_PER_ROOM_CHECK &&
        !gd_may_grow(temp->fd, temp->folder, size))
        return gd_temp_error(temp, ENOSPC);
    int failure = write_quietly(temp->fd, (off_t)offset, bytes, size);
    return failure ? gd_temp_error(temp, failure) : NULL;
}

struct ghcdebug_error *gd_temp_read(struct gd_temp *temp, uint64_t offset, void *into, size_t size)
{
    ssize_t got = temp->fd < 0 ? 0 : gd_read_at(temp->fd, offset, into, size);
    if (got < 0)
        return gd_temp_error(temp, errno);
    memset((char *)into + got, 0, size - (size_t)got);
    return NULL;
}

void gd_temp_deinit(struct gd_temp *temp)
{
    gd_close(&(int){atomic_exchange(&temp->fd, -1)});
}

static struct ghcdebug_error *refuse_input(const char *path)
{
    return strcmp(path, "-") == 0 ? gd_refuse_input(STDOUT_FILENO, "", "standard output")
                                  : gd_refuse_input(-1, path, path);
}

struct ghcdebug_error *ghcdebug_output_check(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return refuse_input(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return gd_error_errno(EISDIR, "cannot write %s", path);
    /* Opening a pipe would wait for its reader, and closing it would end that reader. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return access(path, W_OK) ? gd_error_errno(errno, "cannot write %s", path) : NULL;
    struct gd_output output;
    GD_TRY(gd_output_open(&output, path, GD_SHARED));
    gd_output_abandon(&output);
    return NULL;
}

struct ghcdebug_error *gd_output_open(struct gd_output *output, const char *path, mode_t mode)
{
    struct stat status;
    *output = (struct gd_output){.fd = -1};
    GD_TRY(refuse_input(path));
    if (strcmp(path, "-") == 0) {
        /* The shell made this file, for all to read. */
        if (mode == GD_PRIVATE && fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
            fchmod(STDOUT_FILENO, GD_PRIVATE))
            return gd_error_errno(errno, "cannot keep others from reading standard output");
        output->path = g_strdup("standard output");
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    } else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->path = g_strdup(path);
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        /* Renaming over a symbolic link would replace the link and not its file. */
        char *linked = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL;
        output->path = linked ? linked : g_strdup(path);
        g_autofree char *folder = g_path_get_dirname(output->path);
        output->scratch = g_build_filename(folder, ".ghcdebug-XXXXXX", NULL);
        output->fd = g_mkstemp_full(output->scratch, O_RDWR | O_CLOEXEC, (int)mode);
    }
    if (output->fd >= 0)
        return NULL;
    struct ghcdebug_error *err =
        gd_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
    g_clear_pointer(&output->scratch, g_free);
    gd_output_abandon(output);
    return err;
}

struct ghcdebug_error *gd_output_write(struct gd_output *output, const void *bytes, size_t size)
{
    return gd_write_all(output->fd, bytes, size, output->path);
}

struct ghcdebug_error *gd_output_commit(struct gd_output *output)
{
    struct ghcdebug_error *err = NULL;
    if (close(output->fd) || (output->scratch && rename(output->scratch, output->path)))
        err = gd_error_errno(errno, "cannot write %s", output->path);
    else
        g_clear_pointer(&output->scratch, g_free);
    output->fd = -1;
    gd_output_abandon(output);
    return err;
}

void gd_output_abandon(struct gd_output *output)
{
    gd_close(&output->fd);
    if (output->scratch)
        unlink(output->scratch);
    g_free(output->scratch);
    g_free(output->path);
    *output = (struct gd_output){.fd = -1};
}

struct ghcdebug_error *gd_replace_file(const char *path, const void *bytes, size_t size,
                                       mode_t mode)
{
    struct gd_output output;
    GD_TRY(gd_output_open(&output, path, mode));
    struct ghcdebug_error *err = gd_output_write(&output, bytes, size);
    if (!err)
        return gd_output_commit(&output);
    gd_output_abandon(&output);
    return err;
}
