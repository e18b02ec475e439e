/* From a command line to a running command. */
#include "cli.h"

#include <errno.h>
#include <signal.h>

static struct {
    char *pid, *timeout, *max_pause, *memory_limit, *threads, *tmpdir, *exe, *process, *types,
        *format;
    gboolean gc, pause, version;
} given;

#define TEXT G_OPTION_ARG_FILENAME
static const GOptionEntry target_options[] = {
    {"pid", 0, 0, TEXT, &given.pid, "Inspect this process, which needs no stub", "N"},
    {"gc", 0, 0, G_OPTION_ARG_NONE, &given.gc, "Run a major collection first", NULL},
    {"pause", 0, 0, G_OPTION_ARG_NONE, &given.pause, "Hold the program itself, not a forked copy",
     NULL},
    {"max-pause", 0, 0, TEXT, &given.max_pause, "Longest stop (2s, or no bound with --pause)",
     "TIME"},
    {"timeout", 0, 0, TEXT, &given.timeout, "Longest wait for a reply (30s)", "TIME"},
    {"memory-limit", 0, 0, TEXT, &given.memory_limit, "Our own memory, 32M or more (128M)", "SIZE"},
    {"threads", 0, 0, TEXT, &given.threads, "Walking threads (one per core, up to 4)", "N"},
    {"tmpdir", 0, 0, TEXT, &given.tmpdir, "Where temporary files go (/var/tmp)", "FOLDER"},
    {"exe", 0, 0, TEXT, &given.exe, "The binary of a core file, if it has moved", "FILE"},
    {"types", 0, 0, TEXT, &given.types, "Field names from this build folder or types file, or none",
     "PATH"},
    {"process", 0, 0, TEXT, &given.process, "Which descendant of COMMAND to inspect", "NAME"},
    {0},
};
static const GOptionEntry report_options[] = {
    {"format", 0, 0, TEXT, &given.format, "table (the default) or json", "FORMAT"},
    {0},
};
static const GOptionEntry version_option[] = {
    {"version", 0, 0, G_OPTION_ARG_NONE, &given.version, "Show the version", NULL},
    {0},
};

static const char target_help[] =
    "TARGET is a stub's socket, tcp://HOST:PORT, a snapshot or core file, --pid N,\n"
    "or -- COMMAND ARGS... TIME is like 500ms, 5s, 1m or 1h, or a number of seconds.";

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

/* The help of an option may end in "{census}", "{stacks}" or "{export}": the library's formats. */
static const char *list_formats(const char *help, void *context)
{
    (void)context;
    static const char *const uses[] = {"{census}", "{stacks}", "{export}"};
    for (size_t use = 0; use < G_N_ELEMENTS(uses); use++) {
        if (!g_str_has_suffix(help, uses[use]))
            continue;
        g_autofree char *names = ghcdebug_format_names((enum ghcdebug_format_use)use);
        g_autofree char *text =
            g_strdup_printf("%.*s%s", (int)(strlen(help) - strlen(uses[use])), help, names);
        return g_intern_string(text);
    }
    return help;
}

static struct ghcdebug_error *parse_options(const struct cli_command *command, char ***arguments)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    const char *targets = command->traits & CLI_PROCESS_ONLY
                              ? "TARGET is --pid N, or -- COMMAND ARGS..."
                              : target_help;
    g_autofree char *summary =
        g_strjoin("\n\n", command->summary, command->most_targets ? targets : NULL, NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, command->examples);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    if (command->traits & CLI_REPORTS)
        g_option_context_add_main_entries(context, report_options, NULL);
    if (command->most_targets)
        g_option_context_add_main_entries(context, target_options, NULL);
    g_option_context_add_main_entries(context, version_option, NULL);
    g_option_group_set_translate_func(g_option_context_get_main_group(context), list_formats, NULL,
                                      NULL);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse_strv(context, arguments, &failure))
        return cli_usage_error("%s", failure->message);
    return NULL;
}

static struct ghcdebug_error *read_shared_options(struct cli *cli)
{
    cli->opts = (struct ghcdebug_target_opts){
        .size = sizeof cli->opts,
        .flags = (given.gc ? GHCDEBUG_TARGET_GC : 0) | (given.pause ? GHCDEBUG_TARGET_PAUSE : 0),
        .tmpdir = given.tmpdir,
        .exe = given.exe,
        .process = given.process,
        .types = given.types,
        .progress = cli_show_progress,
        .notice = cli_show_notice,
    };
    CLI_TRY(cli_parse_seconds("--timeout", given.timeout, &cli->opts.timeout_ms));
    CLI_TRY(cli_parse_seconds("--max-pause", given.max_pause, &cli->opts.max_pause_ms));
    CLI_TRY(cli_parse_size("--memory-limit", given.memory_limit, &cli->opts.memory_limit));
    /* To the library 0 means the default; here it is a limit that is too low. */
    if (given.memory_limit && !cli->opts.memory_limit)
        cli->opts.memory_limit = 1;
    CLI_TRY(cli_parse_count("--threads", given.threads, 1, &cli->opts.threads));
    cli->json = g_strcmp0(given.format, "json") == 0;
    if (given.format && !cli->json && strcmp(given.format, "table") != 0)
        return cli_usage_error("--format takes table or json, not '%s'", given.format);
    return NULL;
}

/* Named targets come first: in `diff before.snapshot --pid 41` the process is the later heap. */
static struct ghcdebug_error *read_targets(const struct cli_command *command, char **words,
                                           char **launched, struct cli *cli)
{
    uint64_t pid = 0;
    CLI_TRY(cli_parse_count("--pid", given.pid, 1, &pid));
    if (launched && !launched[0])
        return cli_usage_error("no command follows --");
    size_t unnamed = (pid != 0) + (launched != NULL);
    if (unnamed > command->most_targets)
        return cli_usage_error("too many targets");
    while (*words && cli->target_count + unnamed < command->most_targets)
        cli->targets[cli->target_count++].name = *words++;
    if (pid)
        cli->targets[cli->target_count++].pid = (int64_t)pid;
    if (launched)
        cli->targets[cli->target_count++].command = (const char *const *)launched;
    if (cli->target_count < command->least_targets)
        return cli_usage_error("%s",
                               command->least_targets > 1
                                   ? "give two targets"
                                   : "give a target: a socket, a file, --pid N or -- COMMAND");
    if (*words && !(command->traits & CLI_TAKES_WORDS))
        return cli_usage_error("unexpected argument '%s'", *words);
    cli->words = words;
    cli->out = launched ? stderr : stdout;
    return NULL;
}

static int run_parsed(const struct cli_command *command, struct cli *cli)
{
    int status = cli_fail(catch_signals());
    cli->opts.cancel = interruption;
    if (status == CLI_DONE)
        status = command->run(cli);
    cli_clear_progress();
    /* A reader that has had enough, such as head, is no failure. */
    if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE && status == CLI_DONE) {
        cli_say("cannot write standard output: %s", g_strerror(errno));
        status = CLI_FAILED;
    }
    return status;
}

int cli_run_command(const struct cli_command *command, const char *invoked_as, int argc,
                    char **argv)
{
    cli_set_name(invoked_as);
    g_set_prgname(invoked_as);
    ghcdebug_set_option_names(cli_option_name);
    int ours = 1;
    while (ours < argc && strcmp(argv[ours], "--") != 0)
        ours++;
    g_auto(GStrv) arguments = g_new0(char *, (size_t)ours + 1);
    for (int i = 0; i < ours; i++)
        arguments[i] = g_strdup(argv[i]);

    struct cli cli = {0};
    struct ghcdebug_error *err = parse_options(command, &arguments);
    if (!err && given.version) {
        printf("ghcdebug %s\n", ghcdebug_version());
        return CLI_DONE;
    }
    if (!err)
        err = read_shared_options(&cli);
    if (!err)
        err = read_targets(command, arguments + 1, ours < argc ? argv + ours + 1 : NULL, &cli);
    if (!err)
        return run_parsed(command, &cli);
    int status = cli_usage("%s", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    return status;
}
