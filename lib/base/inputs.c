#include "base/inputs.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>

/* The time of birth tells a file from a deleted one whose inode it was given. */
struct identity {
    uint64_t major, minor, inode, born_s, born_ns;
};

struct input {
    struct identity identity;
    const struct gd_env *env;
};

static GMutex lock;
static GSList *inputs;

static bool identify(int fd, const char *path, struct identity *out)
{
    struct statx file = {0};
    if (statx(*path ? AT_FDCWD : fd, path, AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME,
              &file))
        return false;
    *out = (struct identity){file.stx_dev_major, file.stx_dev_minor, file.stx_ino,
                             (uint64_t)file.stx_btime.tv_sec, file.stx_btime.tv_nsec};
    return S_ISREG(file.stx_mode);
}

/* A wanted input with no `env` matches that of any target. */
static int compare(const void *listed, const void *wanted)
{
    const struct input *a = listed, *b = wanted;
    return (b->env && a->env != b->env) ||
           memcmp(&a->identity, &b->identity, sizeof a->identity) != 0;
}

void gd_input_add(const struct gd_env *env, int fd, const char *path)
{
    struct input input = {.env = env};
    if (!path || !identify(fd, path, &input.identity))
        return;
    g_mutex_lock(&lock);
    if (!g_slist_find_custom(inputs, &input, compare))
        inputs = g_slist_prepend(inputs, g_memdup2(&input, sizeof input));
    g_mutex_unlock(&lock);
}

void gd_input_add_process(const struct gd_env *env, int64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/exe", pid);
    gd_input_add(env, -1, path);
}

struct ghcdebug_error *gd_refuse_input(int fd, const char *path, const char *name)
{
    struct input output = {0};
    if (!identify(fd, path, &output.identity))
        return NULL;
    g_mutex_lock(&lock);
    bool found = g_slist_find_custom(inputs, &output, compare) != NULL;
    g_mutex_unlock(&lock);
    if (!found)
        return NULL;
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "cannot write %s, because that file is also an input; name another file", name);
}

void gd_inputs_forget(const struct gd_env *env)
{
    g_mutex_lock(&lock);
    for (GSList *link = inputs; link; link = link->next) {
        if (((struct input *)link->data)->env == env)
            g_clear_pointer(&link->data, g_free);
    }
    inputs = g_slist_remove_all(inputs, NULL);
    g_mutex_unlock(&lock);
}
