/* write_manual TEMPLATE COMPLETION FOLDER: the build's maker of the completion and the man pages.
 * It is linked with the commands, so neither can go stale. */
#include "cli.h"

#define COMMON                                                                                     \
    ".SH EXIT STATUS\n.TP\n.B 0\nDone.\n"                                                          \
    ".TP\n.B 1\nFailed. Also: no sample was taken, or part of the heap could not be read.\n"       \
    ".TP\n.B 2\nWrong usage.\n.TP\n.B 3\nA budget was exceeded.\n"                                 \
    ".PP\nWith \\fB\\-\\-\\fR \\fICOMMAND\\fR, a command that fails gives its own status.\n"       \
    ".SH ENVIRONMENT\n.TP\n.B GHC_DEBUG_TOKEN\nThe token of a stub that listens on TCP.\n"         \
    ".TP\n.B TMPDIR\n"                                                                             \
    "Where temporary files go, if it is on disk and \\fB\\-\\-tmpdir\\fR is not given.\n"

static const struct cli_option help_option = {"help", "Show help options", .letter = 'h'};

static const char *roff(const char *plain)
{
    static const char *const escapes[][2] = {
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n.", "\n\\&."}};
    g_autoptr(GString) text = g_string_new(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(text, escapes[i][0], escapes[i][1], 0);
    return g_intern_string(g_strchomp(text->str));
}

/* Indented lines are examples, whose layout is kept. */
static void put_paragraphs(FILE *page, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text ? text : "", "\n\n", -1);
    for (char **each = paragraphs; *each && **each; each++) {
        bool is_laid_out = **each == ' ' || strstr(*each, "\n ");
        fprintf(page, is_laid_out ? ".PP\n.nf\n%s\n.fi\n" : ".PP\n%s\n", roff(*each));
    }
}

static FILE *open_page(const char *folder, const char *invoked_as, const char *summary,
                       const char *arguments)
{
    g_autofree char *name = g_strdelimit(g_strdup(invoked_as), " ", '-');
    g_autofree char *path = g_strdup_printf("%s/%s.1", folder, name),
                    *title = g_ascii_strup(name, -1);
    FILE *page = g_mkdir_with_parents(folder, 0777) == 0 ? fopen(path, "w") : NULL;
    if (!page)
        exit(cli_fail(cli_error(GHCDEBUG_ERR_IO, "cannot write %s", path)));
    fprintf(page, ".TH %s 1 \"\" \"ghcdebug %s\" \"libghcdebug\"\n.nh\n.ad l\n", roff(title),
            ghcdebug_version());
    fprintf(page, ".SH NAME\n%s \\- %c%s\n", roff(name), g_ascii_tolower(*summary),
            roff(summary + 1));
    fprintf(page, ".SH SYNOPSIS\n.B %s\n%s\n.SH DESCRIPTION\n", invoked_as, arguments);
    return page;
}

/* Adds the option to its command's page, and the values that it takes to the completion. */
static void put_option(FILE *page, GString *cases, const char *command,
                       const struct cli_option *option)
{
    fputs(".TP\n", page);
    if (option->letter)
        fprintf(page, "\\fB\\-%c\\fR, ", option->letter);
    fprintf(page, "\\fB\\-\\-%s\\fR \\fI%s\\fR\n%s\n", roff(option->name),
            option->argument ? roff(option->argument) : "", roff(cli_option_help(option)));
    if (!option->argument)
        return;
    g_auto(GStrv) choices =
        g_regex_split_simple(" \\(.*?\\)|,| or ", cli_option_choices(option), 0, 0);
    g_autofree char *values = g_strjoinv(" ", choices);
    const char *kind = strcmp(option->name, "pid") == 0 ? "PID" : option->argument;
    if (option->letter)
        g_string_append_printf(cases, "    '%s -%c') ;&\n", command, option->letter);
    g_string_append_printf(cases, "    '%s --%s') echo '%s' ;;\n", command, option->name,
                           *values ? values : kind);
}

static void write_command(const char *folder, const char *invoked_as,
                          const struct cli_command *command, GString *cases)
{
    g_autofree char *arguments =
        g_strconcat("[\\fIOPTION\\fR...] ", roff(command->arguments), NULL);
    FILE *page = open_page(folder, invoked_as, command->summary, arguments);
    g_auto(GStrv) notes = g_strsplit(command->examples, "Examples:\n", 2);
    fprintf(page, "%s.\n", roff(command->summary));
    put_paragraphs(page, cli_target_help(command));
    put_paragraphs(page, notes[0]);
    fputs(".SH OPTIONS\n", page);
    g_autoptr(GPtrArray) options = cli_options_of(command);
    g_autoptr(GString) names = g_string_new(NULL);
    g_ptr_array_add(options, (void *)&help_option);
    for (guint i = 0; i < options->len; i++) {
        const struct cli_option *option = options->pdata[i];
        put_option(page, cases, command->name, option);
        g_string_append_printf(names, " --%s", option->name);
    }
    g_string_append_printf(cases, "    %s) echo '%s' ;;\n", command->name, names->str + 1);
    fputs(".SH EXAMPLES\n", page);
    put_paragraphs(page, notes[1]);
    fputs(COMMON ".SH SEE ALSO\n.BR ghcdebug (1)\n", page);
    fclose(page);
}

int main(int argc, char **argv)
{
    g_autofree char *template = NULL;
    if (argc != 4 || !g_file_get_contents(argv[1], &template, NULL, NULL))
        return CLI_USAGE;
    g_autoptr(GString) completion = g_string_new(template), cases = g_string_new(NULL),
                       names = g_string_new(NULL);
    write_command(argv[3], "census", cli_find_command("census"), cases);
    g_string_truncate(cases, 0);
    FILE *page =
        open_page(argv[3], "ghcdebug", "Show what fills the heap of a running Haskell program",
                  "\\fICOMMAND\\fR [\\fIOPTION\\fR...] \\fITARGET\\fR");
    put_paragraphs(page, cli_target_help(cli_commands->data));
    fputs(".SH COMMANDS\n", page);
    for (GSList *link = cli_commands; link; link = link->next) {
        const struct cli_command *command = link->data;
        g_autofree char *invoked_as = g_strconcat("ghcdebug ", command->name, NULL);
        write_command(argv[3], invoked_as, command, cases);
        fprintf(page, ".TP\n.BR ghcdebug\\-%s (1)\n%s\n", command->name, roff(command->summary));
        g_string_append_printf(names, " %s", command->name);
    }
    fputs(COMMON ".SH SEE ALSO\n.BR census (1),\n.BR hp2ps (1)\n", page);
    g_string_append_printf(cases, "    commands) echo '%s' ;;\n", names->str + 1);
    g_string_replace(completion, "    # The build puts the cases here.\n", cases->str, 1);
    return fclose(page) || !g_file_set_contents(argv[2], completion->str, -1, NULL);
}
