/* ghcdebug resume */
#include "cli.h"

#include <ghcdebug/resume.h>

static int run_resume(struct cli *cli)
{
    const char *name = cli->targets[0].name;
    bool was_paused;
    if (!name)
        return cli_usage("give the socket of ghc-debug's stub, not a pid or a command");
    struct ghcdebug_error *err = ghcdebug_resume(name, &cli->opts, &was_paused);
    if (err)
        return cli_fail(err);
    if (cli->json)
        cli_put_result(cli, ghcdebug_resume_json(was_paused));
    else
        fputs(was_paused ? "The program runs again.\n" : "The program was not paused.\n", cli->out);
    return CLI_DONE;
}

CLI_COMMAND(160) = {
    .name = "resume",
    .arguments = "SOCKET",
    .summary = "Resume a program that a client of ghc-debug's stub has left paused",
    .examples = "Not for a program that called pause itself, which that stub cannot resume: the\n"
                "runtime would end it.\n\n"
                "Examples:\n"
                "  ghcdebug resume ~/.local/share/ghc-debug/debuggee/sockets/4321-server\n"
                "  ghcdebug resume tcp://127.0.0.1:1235\n",
    .traits = CLI_REPORTS,
    .run = run_resume,
};
