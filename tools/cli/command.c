/* From a command line to a running command. */
#include "cli.h"

#include <errno.h>
#include <signal.h>

GSList *cli_commands;

static struct ghcdebug_target_opts opts = {
    .size = sizeof opts, .progress = cli_show_progress, .notice = cli_show_notice};
static uint64_t pid;
static const char *format;
static bool wants_version;

static const struct cli_option target_options[] = {
    {"pid", "Inspect this process, which needs no stub", "N", .count = &pid},
    {"gc", "Run a major collection first", .flags = &opts.flags, GHCDEBUG_TARGET_GC},
    {"pause", "Hold the program itself, not a forked copy", .flags = &opts.flags,
     GHCDEBUG_TARGET_PAUSE},
    {"max-pause", "Longest stop (2s, or no bound with --pause)", "TIME", .ms = &opts.max_pause_ms},
    {"timeout", "Longest wait for a reply (30s)", "TIME", .ms = &opts.timeout_ms},
    {"memory-limit", "Our own memory, 32M or more (128M)", "SIZE", .size = &opts.memory_limit},
    {"threads", "Walking threads (one per core that the program leaves idle, up to 4)", "N",
     .count = &opts.threads},
    {"tmpdir", "Where temporary files go (/var/tmp)", "FOLDER", .text = &opts.tmpdir},
    {"exe", "The binary of a core file, if it has moved", "FILE", .text = &opts.exe},
    {"types", "Field names from this build folder or types file, or none", "PATH",
     .text = &opts.types},
    {"symbols", "The debug file of a stripped program, or its folder", "PATH",
     .text = &opts.symbols},
    {"process", "Which descendant of COMMAND to inspect", "NAME", .text = &opts.process},
};
static const struct cli_option format_option = {"format", "", "FORMAT", .text = &format,
                                                .choices = "table (the default) or json"};
static const struct cli_option version_option = {"version", "Show the version",
                                                 .is_set = &wants_version};

/* Where GLib leaves an option that is still to be read. */
struct given {
    gboolean is_set;
    char *number;
};

static struct ghcdebug_cancel *interruption;

static void on_interrupt(int signal)
{
    (void)signal;
    ghcdebug_cancel_trigger(interruption);
}

static void on_broken_pipe(int signal)
{
    (void)signal;
}

/* Handlers and not SIG_IGN, which a launched command would inherit. */
static struct ghcdebug_error *catch_signals(void)
{
    CLI_TRY(ghcdebug_cancel_new(&interruption));
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    action.sa_handler = on_broken_pipe;
    sigaction(SIGPIPE, &action, NULL);
    return NULL;
}

const struct cli_command *cli_find_command(const char *name)
{
    for (GSList *link = cli_commands; link; link = link->next) {
        const struct cli_command *command = link->data;
        if (strcmp(command->name, name) == 0)
            return command;
    }
    return NULL;
}

GPtrArray *cli_options_of(const struct cli_command *command)
{
    GPtrArray *all = g_ptr_array_new();
    for (const struct cli_option *own = command->options; own && own->name; own++)
        g_ptr_array_add(all, (void *)own);
    if (command->traits & CLI_REPORTS)
        g_ptr_array_add(all, (void *)&format_option);
    for (size_t i = 0; cli_target_help(command) && i < G_N_ELEMENTS(target_options); i++)
        g_ptr_array_add(all, (void *)&target_options[i]);
    g_ptr_array_add(all, (void *)&version_option);
    return all;
}

const char *cli_target_help(const struct cli_command *command)
{
    if (command->traits & (CLI_NO_TARGET | CLI_PROCESS_ONLY))
        return command->traits & CLI_NO_TARGET ? NULL : "TARGET is --pid N, or -- COMMAND ARGS...";
    return "TARGET is a stub's socket, tcp://HOST:PORT, a snapshot or core file, --pid N,\n"
           "or -- COMMAND ARGS... TIME is like 500ms, 5s, 1m or 1h, or a number of seconds.";
}

const char *cli_option_choices(const struct cli_option *option)
{
    static const char *const uses[] = {"{census}", "{stacks}", "{export}"};
    g_autoptr(GString) choices = g_string_new(option->choices);
    for (size_t use = 0; option->choices && use < G_N_ELEMENTS(uses); use++) {
        g_autofree char *names = ghcdebug_format_names((enum ghcdebug_format_use)use);
        g_string_replace(choices, uses[use], names, 1);
    }
    return g_intern_string(choices->str);
}

const char *cli_option_help(const struct cli_option *option)
{
    g_autofree char *help = g_strconcat(option->help, cli_option_choices(option), NULL);
    return g_intern_string(help);
}

static void add_option(GOptionContext *context, const struct cli_option *option,
                       struct given *given)
{
    GOptionEntry entries[2] = {{option->name, option->letter, 0, G_OPTION_ARG_FILENAME,
                                option->text ? (void *)option->text : &given->number,
                                cli_option_help(option), option->argument}};
    if (option->texts || !option->argument) {
        entries->arg = option->texts ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE;
        entries->arg_data = option->texts ? (void *)option->texts : &given->is_set;
    }
    g_option_context_add_main_entries(context, entries, NULL);
}

static struct ghcdebug_error *read_option(const struct cli_option *option, struct given given)
{
    if (given.is_set && option->flags)
        *option->flags |= option->bit;
    else if (given.is_set)
        *option->is_set = true;
    g_autofree char *name = g_strconcat("--", option->name, NULL);
    return given.number ? cli_read_number(name, option, given.number) : NULL;
}

static struct ghcdebug_error *read_options(const struct cli_command *command, char ***arguments)
{
    g_autoptr(GPtrArray) options = cli_options_of(command);
    g_autofree struct given *given = g_new0(struct given, options->len);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_autofree char *summary = g_strjoin("\n\n", command->summary, cli_target_help(command), NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, command->examples);
    for (guint i = 0; i < options->len; i++)
        add_option(context, options->pdata[i], &given[i]);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse_strv(context, arguments, &failure))
        return cli_usage_error("%s", failure->message);
    struct ghcdebug_error *err = NULL;
    for (guint i = 0; i < options->len; i++) {
        err = err ? err : read_option(options->pdata[i], given[i]);
        g_free(given[i].number);
    }
    if (!err && format && strcmp(format, "json") != 0 && strcmp(format, "table") != 0)
        return cli_usage_error("--format takes table or json, not '%s'", format);
    return err;
}

/* Named targets come first: in `diff before.snapshot --pid 41` the process is the later heap. */
static struct ghcdebug_error *read_targets(const struct cli_command *command, char **words,
                                           char **launched, struct cli *cli)
{
    size_t most = command->traits & CLI_NO_TARGET ? 0 : command->traits & CLI_TWO_TARGETS ? 2 : 1;
    if (launched && !launched[0])
        return cli_usage_error("no command follows --");
    size_t unnamed = (pid != 0) + (launched != NULL);
    if (unnamed > most)
        return cli_usage_error("too many targets");
    while (*words && cli->target_count + unnamed < most)
        cli->targets[cli->target_count++].name = *words++;
    if (pid)
        cli->targets[cli->target_count++].pid = (int64_t)pid;
    if (launched)
        cli->targets[cli->target_count++].command = (const char *const *)launched;
    if (most && !cli->target_count)
        return cli_usage_error("give a target: a socket, a file, --pid N or -- COMMAND");
    if (*words && !(command->traits & CLI_TAKES_WORDS))
        return cli_usage_error("unexpected argument '%s'", *words);
    cli->words = words;
    cli->out = launched ? stderr : stdout;
    return NULL;
}

static struct ghcdebug_error *use_graph(struct cli *cli, struct ghcdebug_heap *heap)
{
    g_autoptr(ghcdebug_graph) graph = NULL;
    CLI_TRY(cli_graph_of(heap, &graph));
    return cli->command->on_graph(cli, graph);
}

static int run_parsed(const struct cli_command *command, struct cli *cli)
{
    int status = cli_fail(catch_signals());
    cli->opts.cancel = interruption;
    if (status == CLI_DONE && command->prepare)
        status = cli_fail(command->prepare(cli));
    if (status == CLI_DONE)
        status = command->run ? command->run(cli)
                              : cli_with_heap(cli, command->on_heap ? command->on_heap : use_graph);
    cli_clear_progress();
    /* A reader that has had enough, such as head, is no failure. */
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && status == CLI_DONE) {
        cli_say("cannot write standard output: %s", g_strerror(errno));
        status = CLI_FAILED;
    }
    return status;
}

int cli_run_command(const struct cli_command *command, int argc, char **argv)
{
    ghcdebug_set_option_names(cli_option_name);
    int ours = 1;
    while (ours < argc && strcmp(argv[ours], "--") != 0)
        ours++;
    g_auto(GStrv) arguments = g_new0(char *, (size_t)ours + 1);
    for (int i = 0; i < ours; i++)
        arguments[i] = g_strdup(argv[i]);

    struct ghcdebug_error *err = read_options(command, &arguments);
    if (!err && wants_version) {
        printf("ghcdebug %s\n", ghcdebug_version());
        return CLI_DONE;
    }
    struct cli cli = {command, opts, .json = g_strcmp0(format, "json") == 0};
    if (!err)
        err = read_targets(command, arguments + 1, ours < argc ? argv + ours + 1 : NULL, &cli);
    return err ? cli_misused(err) : run_parsed(command, &cli);
}
