/* Opening and closing the targets of a command line. */
#include "cli.h"

static struct ghcdebug_error *open_target(struct cli *cli, size_t index,
                                          struct ghcdebug_target **out)
{
    const struct cli_target *target = &cli->targets[index];
    if (target->command)
        return ghcdebug_target_launch(target->command, &cli->opts, out);
    if (target->pid)
        return ghcdebug_target_open_pid(target->pid, &cli->opts, out);
    return ghcdebug_target_open(target->name, &cli->opts, out);
}

/* Against the open targets, and `command` unless that is NULL. */
static struct ghcdebug_error *check_outputs(const struct cli *cli, const char *const *command)
{
    for (const char *const *given = cli->outputs; given && *given; given++) {
        const char *path = strcmp(*given, "/dev/stdout") == 0 ? "-" : *given;
        CLI_TRY(command ? ghcdebug_output_check_launch(path, command, &cli->opts)
                        : ghcdebug_output_check(path));
    }
    /* After `>> TARGET`, whatever we print would spoil it. */
    return cli->out == stdout ? ghcdebug_output_check("-") : NULL;
}

struct ghcdebug_error *cli_open(struct cli *cli, size_t index, struct ghcdebug_target **out)
{
    const char *const *command = cli->targets[index].command;
    CLI_TRY(command ? check_outputs(cli, command) : NULL);
    CLI_TRY(open_target(cli, index, out));
    struct ghcdebug_error *err = command ? NULL : check_outputs(cli, NULL);
    if (err)
        g_clear_pointer(out, ghcdebug_target_close);
    return err;
}

int cli_close(struct ghcdebug_target *target, int status)
{
    cli_clear_progress();
    int command_status = target ? ghcdebug_target_finish(target) : 0;
    ghcdebug_target_close(target);
    return command_status ? command_status : status;
}

int cli_with_heap(struct cli *cli, cli_heap_fn *report)
{
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_heap *heap = NULL;
    struct ghcdebug_error *err = cli_open(cli, 0, &target);
    if (!err)
        err = ghcdebug_target_freeze(target, &heap);
    if (!err && cli->targets[0].command)
        cli_say("this is the heap just after the program's start; for a later one use --pid, or "
                "--interval with census, snapshot, diff or leaks");
    if (!err)
        err = report(cli, heap);
    ghcdebug_heap_close(heap);
    return cli_close(target, cli_fail(err));
}

struct ghcdebug_error *cli_graph_of(struct ghcdebug_heap *heap, struct ghcdebug_graph **out)
{
    CLI_TRY(ghcdebug_heap_detach(heap));
    return ghcdebug_heap_graph(heap, out);
}
