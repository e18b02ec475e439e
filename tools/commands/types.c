/* ghcdebug types */
#include "cli.h"

static const char *output;

static const struct cli_option options[] = {
    {"output", "Write this file, or - for standard output", "FILE", 'o', .text = &output},
    {0},
};

static int run(struct cli *cli)
{
    if (!cli->words[0] || cli->words[1])
        return cli_usage("give one folder with the build's interface files, such as dist-newstyle");
    if (!output)
        return cli_usage("name the file to write with -o");
    uint64_t count;
    struct ghcdebug_error *err = ghcdebug_write_types(cli->words[0], output, &cli->opts, &count);
    cli_clear_progress();
    if (!err && strcmp(output, "-") != 0)
        cli_say("wrote %" PRIu64 " %s to %s", count, count == 1 ? "constructor" : "constructors",
                output);
    return cli_fail(err);
}

CLI_COMMAND(145) = {
    .name = "types",
    .arguments = "FOLDER -o FILE",
    .summary = "Save a build's field names, for a machine that has no compiler",
    .examples = "Examples:\n"
                "  ghcdebug types dist-newstyle -o server.types\n"
                "  ghcdebug leaks --pid 4242 --types server.types\n",
    .options = options,
    .traits = CLI_NO_TARGET | CLI_TAKES_WORDS,
    .run = run,
};
