#include "heap/target.h"

#include "base/inputs.h"
#include "base/room.h"
#include "heap/parts.h"
#include "source/origins.h"

#include <unistd.h>

static struct ghcdebug_error *new_target(const struct ghcdebug_target_opts *opts,
                                         struct ghcdebug_target **out)
{
    g_autofree struct ghcdebug_target *target = g_new0(struct ghcdebug_target, 1);
    GD_TRY(gd_check_descriptors());
    GD_TRY(gd_env_init(&target->env, opts));
    gd_input_add(&target->env, -1, target->env.exe);
    *out = g_steal_pointer(&target);
    return NULL;
}

static void add_binary_of(const struct gd_env *env, int64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/exe", pid);
    gd_input_add(env, -1, path);
}

/* Hands the target over if its origin opened. */
static struct ghcdebug_error *opened(struct ghcdebug_error *err, struct ghcdebug_target *target,
                                     struct ghcdebug_target **out)
{
    if (err) {
        target->origin = NULL;
        ghcdebug_target_close(target);
    } else {
        *out = target;
    }
    return err;
}

struct ghcdebug_error *ghcdebug_target_open(const char *name,
                                            const struct ghcdebug_target_opts *opts,
                                            struct ghcdebug_target **out)
{
    if (!name || !*name)
        return gd_error(GHCDEBUG_ERR_USAGE, "the target has no name; give a socket or a file");
    struct ghcdebug_target *target;
    GD_TRY(new_target(opts, &target));
    gd_input_add(&target->env, STDIN_FILENO, strcmp(name, "-") == 0 ? "" : name);
    return opened(gd_open_named(&target->env, name, &target->origin), target, out);
}

struct ghcdebug_error *ghcdebug_target_open_pid(int64_t pid,
                                                const struct ghcdebug_target_opts *opts,
                                                struct ghcdebug_target **out)
{
    if (pid <= 0 || pid > G_MAXINT)
        return gd_error(GHCDEBUG_ERR_USAGE, "%" G_GINT64_FORMAT " is not a process id", pid);
    struct ghcdebug_target *target;
    GD_TRY(new_target(opts, &target));
    add_binary_of(&target->env, pid);
    return opened(gd_open_process(&target->env, pid, &target->origin), target, out);
}

struct ghcdebug_error *ghcdebug_target_launch(const char *const *argv,
                                              const struct ghcdebug_target_opts *opts,
                                              struct ghcdebug_target **out)
{
    if (!argv || !argv[0])
        return gd_error(GHCDEBUG_ERR_USAGE, "there is no command to launch");
    struct ghcdebug_target *target;
    GD_TRY(new_target(opts, &target));
    /* A command may read its standard input, and any file that an argument names. */
    g_autofree char *binary = g_find_program_in_path(argv[0]);
    gd_input_add(&target->env, -1, binary);
    gd_input_add(&target->env, STDIN_FILENO, "");
    for (const char *const *argument = argv + 1; *argument; argument++)
        gd_input_add(&target->env, -1, *argument);
    target->launched = true;
    return opened(gd_open_command(&target->env, argv, &target->origin), target, out);
}

bool ghcdebug_target_is_live(const struct ghcdebug_target *target)
{
    return target->origin->ops->wait != NULL;
}

struct ghcdebug_error *ghcdebug_target_freeze(struct ghcdebug_target *target,
                                              struct ghcdebug_heap **out)
{
    if (target->has_open_heap)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the target already has an open heap; close that first");
    struct gd_source *source;
    GD_TRY(gd_check_cancel(&target->env));
    GD_TRY(gd_check_descriptors());
    GD_TRY(target->origin->ops->freeze(target->origin, &source));
    if (ghcdebug_target_is_live(target))
        add_binary_of(&target->env, source->facts.pid);
    for (size_t i = 0; i < source->module_count; i++)
        gd_input_add(&target->env, -1, source->modules[i].path);
    GD_TRY(gd_heap_open(source, out));
    target->has_open_heap = true;
    (*out)->open_in_target = &target->has_open_heap;
    return NULL;
}

struct ghcdebug_error *ghcdebug_target_wait(struct ghcdebug_target *target, uint64_t milliseconds)
{
    if (!ghcdebug_target_is_live(target))
        return gd_error(GHCDEBUG_ERR_ENDED, "a file holds one heap, and no later one will come");
    return target->origin->ops->wait(target->origin, milliseconds);
}

int ghcdebug_target_finish(struct ghcdebug_target *target)
{
    return target->origin->ops->finish ? target->origin->ops->finish(target->origin) : 0;
}

void ghcdebug_target_close(struct ghcdebug_target *target)
{
    if (!target)
        return;
    if (target->origin)
        target->origin->ops->close(target->origin);
    gd_env_deinit(&target->env);
    g_free(target);
}
