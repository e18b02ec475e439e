/* `ghcdebug COMMAND`, and under the name `census` that one command. */
#include "cli.h"

#include <locale.h>

static void print_help(FILE *out)
{
    fputs("Usage: ghcdebug COMMAND [OPTION...] TARGET\n\n"
          "Shows what fills the heap of a running Haskell program, from outside it.\n\n",
          out);
    for (GSList *link = cli_commands; link; link = link->next) {
        const struct cli_command *command = link->data;
        fprintf(out, "  %-11s %s\n", command->name, command->summary);
    }
    fputs("\n'ghcdebug COMMAND --help' gives its options and examples. To begin:\n\n"
          "  ghcdebug list\n"
          "  ghcdebug census --interval 5 /tmp/ghc-debug.sock\n"
          "  ghcdebug leaks --pid 4100\n",
          out);
}

int main(int argc, char **argv)
{
    /* Numbers keep the C locale, so that JSON and CSV read the same everywhere. */
    setlocale(LC_CTYPE, "");
    g_autofree char *binary = g_path_get_basename(argv[0]);
    if (strcmp(binary, "census") == 0) {
        g_set_prgname(binary);
        return cli_run_command(cli_find_command(binary), argc, argv);
    }
    if (argc < 2) {
        print_help(stderr);
        return CLI_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return CLI_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("ghcdebug %s\n", ghcdebug_version());
        return CLI_DONE;
    }
    const struct cli_command *command = cli_find_command(argv[1]);
    g_autofree char *invoked_as = g_strjoin(" ", "ghcdebug", command ? argv[1] : NULL, NULL);
    g_set_prgname(invoked_as);
    return command ? cli_run_command(command, argc - 1, argv + 1)
                   : cli_usage("there is no command '%s'", argv[1]);
}
