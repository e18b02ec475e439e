/* Temporary files, whole reads and writes, and outputs that appear whole or not at all. */
#ifndef GD_BASE_FILE_H
#define GD_BASE_FILE_H

#include "base/error.h"

#include <ghcdebug/output.h>
#include <sys/types.h>

/* The first of $TMPDIR, /var/tmp, /tmp and . that is writable and on disk, as tmpfs is memory. */
const char *gd_default_tmpdir(void);

/* An unlinked file, made at its first write. Reads and writes are safe from several threads. */
struct gd_temp {
    const char *folder; /* Borrowed. */
    _Atomic uint64_t written;
    _Atomic int fd; /* -1 until it is made. */
};
void gd_temp_init(struct gd_temp *temp, const char *folder);
/* Makes it now, for a caller that needs `fd`. */
struct ghcdebug_error *gd_temp_open(struct gd_temp *temp);
/* The error for errno `number` from an operation on it, with the remedy. */
struct ghcdebug_error *gd_temp_error(const struct gd_temp *temp, int number);
/* Fails before the folder is so full that the program could suffer. */
struct ghcdebug_error *gd_temp_write(struct gd_temp *temp, uint64_t offset, const void *bytes,
                                     size_t size);
/* What was never written reads as zeros. */
struct ghcdebug_error *gd_temp_read(struct gd_temp *temp, uint64_t offset, void *into, size_t size);
void gd_temp_deinit(struct gd_temp *temp);

/* Closes it unless it is -1, which it then becomes. Keeps errno. */
void gd_close(int *fd);
#define gd_autofd __attribute__((cleanup(gd_close)))

/* Reads until `size` or the end of the file. Returns the count, or -1 with errno set. */
ssize_t gd_read_at(int fd, uint64_t offset, void *into, size_t size);
/* Writes it all, and raises neither SIGPIPE nor SIGXFSZ. `name` is for the error. Every output goes
 * through this or gd_output_open, which both refuse a file that is an input. */
struct ghcdebug_error *gd_write_all(int fd, const void *bytes, size_t size, const char *name);

/* A file that is written beside its path and renamed into place. "-" is standard output; that, a
 * device or a pipe is written directly. */
struct gd_output {
    int fd;
    char *path;
    char *scratch; /* NULL when written directly. */
};
/* The modes of a file that holds a heap's contents, and of any other. */
#define GD_PRIVATE 0600
#define GD_SHARED 0666
struct ghcdebug_error *gd_output_open(struct gd_output *output, const char *path, mode_t mode);
struct ghcdebug_error *gd_output_write(struct gd_output *output, const void *bytes, size_t size);
/* Each of these two ends the output, whatever comes of it. */
struct ghcdebug_error *gd_output_commit(struct gd_output *output);
void gd_output_abandon(struct gd_output *output);
/* Open, write and commit in one. */
struct ghcdebug_error *gd_replace_file(const char *path, const void *bytes, size_t size,
                                       mode_t mode);

#endif
