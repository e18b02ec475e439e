/* Opening a target, which is the one step that knows every kind of source. */
#include "base/inputs.h"
#include "base/room.h"
#include "heap/target.h"
#include "source/origins.h"
#include "target/named.h"

#include <ghcdebug/output.h>
#include <ghcdebug/resume.h>
#include <glib.h>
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

/* Hands the target over if its origin opened. */
static struct ghcdebug_error *opened(struct ghcdebug_error *err, struct ghcdebug_target *target,
                                     struct ghcdebug_target **out)
{
    if (err)
        ghcdebug_target_close(target);
    else
        *out = target;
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
    gd_input_add_process(&target->env, pid);
    return opened(gd_open_process(&target->env, pid, &target->origin), target, out);
}

static struct ghcdebug_error *new_command(const char *const *argv,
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
    *out = target;
    return NULL;
}

struct ghcdebug_error *ghcdebug_output_check_launch(const char *path, const char *const *argv,
                                                    const struct ghcdebug_target_opts *opts)
{
    struct ghcdebug_target *target = NULL;
    GD_TRY(new_command(argv, opts, &target));
    struct ghcdebug_error *err = ghcdebug_output_check(path);
    ghcdebug_target_close(target);
    return err;
}

struct ghcdebug_error *ghcdebug_target_launch(const char *const *argv,
                                              const struct ghcdebug_target_opts *opts,
                                              struct ghcdebug_target **out)
{
    struct ghcdebug_target *target = NULL;
    GD_TRY(new_command(argv, opts, &target));
    return opened(gd_open_command(&target->env, argv, &target->origin), target, out);
}

struct ghcdebug_error *ghcdebug_resume(const char *name, const struct ghcdebug_target_opts *opts,
                                       bool *was_paused)
{
    struct ghcdebug_target *target;
    GD_TRY(ghcdebug_target_open(name, opts, &target));
    struct ghcdebug_error *err = gd_resume_origin(target->origin, name, was_paused);
    ghcdebug_target_close(target);
    return err;
}
