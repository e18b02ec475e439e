/* ghcdebug list */
#include "cli.h"

#include <ghcdebug/programs.h>

#define MOST_NAME_COLUMNS 32

static struct ghcdebug_figure format_version(const struct ghcdebug_program *program)
{
    struct ghcdebug_figure figure = {"?"};
    if (program->ghc_version)
        g_snprintf(figure.text, sizeof figure.text, "%u.%u.%u", program->ghc_version / 100,
                   program->ghc_version % 100, program->ghc_patch);
    return figure;
}

/* A stub comes first, as it stops the program for less time. */
static void put_targets(FILE *out, const struct ghcdebug_program *program)
{
    for (uint64_t i = 0; i < program->socket_count; i++)
        cli_print(out, "%s%s", i ? " or " : "", program->sockets[i]);
    if (program->by_pid)
        fprintf(out, "%s--pid %" PRId64, program->socket_count ? " or " : "", program->pid);
    else if (!program->socket_count)
        fputs("none: build it with ghcdebug-stub", out);
}

static int name_columns(const struct ghcdebug_program *program)
{
    g_autofree char *name = ghcdebug_escape(program->name, GHCDEBUG_SYNTAX_TERMINAL);
    return (int)MIN(g_utf8_strlen(name, -1), MOST_NAME_COLUMNS);
}

static void put_table(FILE *out, const struct ghcdebug_programs *programs)
{
    size_t count = ghcdebug_programs_length(programs);
    int width = (int)strlen("NAME");
    for (size_t i = 0; i < count; i++)
        width = MAX(width, name_columns(ghcdebug_programs_entry(programs, i)));
    fprintf(out, "%7s  %-*s  %-7s  %10s  TARGET\n", "PID", width, "NAME", "GHC", "RSS");
    for (size_t i = 0; i < count; i++) {
        const struct ghcdebug_program *program = ghcdebug_programs_entry(programs, i);
        cli_print(out, "%7" PRId64 "  %s%*s  %-7s  %10s  ", program->pid, program->name,
                  width - name_columns(program), "", format_version(program).text,
                  program->rss ? CLI_SIZE(program->rss) : "?");
        put_targets(out, program);
        fputc('\n', out);
    }
}

static int run(struct cli *cli)
{
    struct ghcdebug_programs *programs;
    struct ghcdebug_error *err = ghcdebug_programs_list(&programs);
    if (err)
        return cli_fail(err);
    if (cli->json)
        cli_put_result(cli, ghcdebug_programs_json(programs));
    else if (ghcdebug_programs_length(programs))
        put_table(cli->out, programs);
    else
        cli_say("no Haskell program is running; those of other users show only to root");
    ghcdebug_programs_free(programs);
    return CLI_DONE;
}

CLI_COMMAND(30) = {
    .name = "list",
    .arguments = "",
    .summary = "Show the running Haskell programs, and how to attach to each",
    .examples = "Examples:\n"
                "  ghcdebug list\n"
                "  ghcdebug list --format json | jq '.programs[].pid'\n",
    .traits = CLI_NO_TARGET | CLI_REPORTS,
    .run = run,
};
