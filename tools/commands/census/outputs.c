/* Where the samples go: a standard stream, -o, --listen and the default files. */
#include "census.h"

#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_STEM 200

static const char *const default_extensions[] = {".hp", ".html"};

void census_notice(void *context, const char *message)
{
    const struct census_outputs *outputs = context;
    if (outputs->redrawn)
        fputs("\r\033[J", stderr);
    cli_say("%s", message);
}

static struct ghcdebug_error *open_file(const struct census_outputs *outputs, const char *path,
                                        GPtrArray *sinks)
{
    struct ghcdebug_output_opts opts = {
        .size = sizeof opts,
        .flags = outputs->append ? GHCDEBUG_OUTPUT_APPEND : 0,
        .format = ghcdebug_format_of_path(path) ? NULL : outputs->format,
    };
    struct ghcdebug_sink *sink;
    CLI_TRY(ghcdebug_sink_open(path, &opts, &sink));
    g_ptr_array_add(sinks, sink);
    return NULL;
}

static bool is_taken(const char *stem)
{
    for (size_t i = 0; i < G_N_ELEMENTS(default_extensions); i++) {
        g_autofree char *path = g_strconcat(stem, default_extensions[i], NULL);
        if (lstat(path, &(struct stat){0}) == 0)
            return true;
    }
    return false;
}

/* The program chooses its name, so it must not lead out of the folder or look like an option. */
static char *default_stem(const char *program, bool fresh)
{
    g_autofree char *short_name = g_strndup(program, LONGEST_STEM);
    g_autofree char *name = ghcdebug_escape(short_name, GHCDEBUG_SYNTAX_WORD);
    g_strdelimit(name, "/\\", '_');
    if (*name == '.' || *name == '-')
        *name = '_';
    char *stem = g_strdup(name);
    for (unsigned number = 2; fresh && is_taken(stem); number++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%u", name, number);
    }
    return stem;
}

static struct ghcdebug_error *open_default_files(struct census_outputs *outputs,
                                                 const char *program)
{
    g_autofree char *stem = default_stem(program, !outputs->append);
    g_autoptr(GString) opened = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(default_extensions); i++) {
        g_autofree char *path = g_strconcat(stem, default_extensions[i], NULL);
        struct ghcdebug_error *err = open_file(outputs, path, outputs->default_sinks);
        if (ghcdebug_error_code(err) == GHCDEBUG_ERR_BAD_FILE)
            return err;
        if (err) {
            g_autofree char *warning = g_strdup_printf("warning: %s; name a file elsewhere with -o",
                                                       ghcdebug_error_message(err));
            census_notice(outputs, warning);
            ghcdebug_error_free(err);
            break;
        }
        g_string_append_printf(opened, "%s %s", opened->len ? " and" : "writing", path);
    }
    if (opened->len)
        census_notice(outputs, opened->str);
    return NULL;
}

static struct ghcdebug_error *write_default_files(void *context,
                                                  const struct ghcdebug_sample *sample)
{
    struct census_outputs *outputs = context;
    if (sample->index == 0)
        CLI_TRY(open_default_files(outputs, sample->facts->program));
    for (guint i = 0; i < outputs->default_sinks->len; i++)
        CLI_TRY(
            ghcdebug_sink_write(outputs->default_sinks->pdata[i], sample->time, sample->census));
    return NULL;
}

static struct ghcdebug_error *clear_progress(void *context, const struct ghcdebug_sample *sample)
{
    (void)context, (void)sample;
    cli_clear_progress();
    return NULL;
}

static struct ghcdebug_error *add_own(struct census_outputs *outputs, ghcdebug_sample_fn *write)
{
    struct ghcdebug_sink_opts opts = {.size = sizeof opts, .write = write, .context = outputs};
    struct ghcdebug_sink *sink;
    CLI_TRY(ghcdebug_sink_new(&opts, &sink));
    g_ptr_array_add(outputs->sinks, sink);
    return NULL;
}

static struct ghcdebug_error *add_listener(struct census_outputs *outputs)
{
    uint16_t port;
    struct ghcdebug_sink *sink;
    CLI_TRY(ghcdebug_sink_listen(outputs->listen, &port, &sink));
    g_ptr_array_add(outputs->sinks, sink);
    const char *colon = strrchr(outputs->listen, ':');
    g_autofree char *host =
        g_strndup(outputs->listen, colon ? (gsize)(colon - outputs->listen) : 0);
    cli_say("serving http://%s:%u/metrics", *host ? host : "127.0.0.1", port);
    return NULL;
}

/* Redrawing would erase what a launched command prints. */
static struct ghcdebug_error *add_stream(struct census_outputs *outputs, int fd, bool launched)
{
    bool redraw = outputs->repeated && !launched && isatty(fd) &&
                  g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
                  (!outputs->format || strcmp(outputs->format, "table") == 0);
    struct ghcdebug_output_opts opts = {
        .size = sizeof opts,
        .flags = redraw ? GHCDEBUG_OUTPUT_REDRAW : 0,
        .format = outputs->format,
    };
    struct ghcdebug_sink *sink;
    CLI_TRY(ghcdebug_sink_open_fd(fd, &opts, &sink));
    g_ptr_array_add(outputs->sinks, sink);
    outputs->redrawn = redraw && isatty(STDERR_FILENO);
    return NULL;
}

/* `fd` is told if standard output is among them. */
static struct ghcdebug_error *add_files(struct census_outputs *outputs, int *fd)
{
    for (char **path = outputs->paths; path && *path; path++) {
        if (strcmp(*path, "-") == 0 || strcmp(*path, "/dev/stdout") == 0)
            *fd = STDOUT_FILENO;
        else if (!g_strv_contains((const char *const *)path + 1, *path))
            CLI_TRY(open_file(outputs, *path, outputs->sinks));
    }
    return NULL;
}

struct ghcdebug_error *census_open_outputs(struct census_outputs *outputs, const struct cli *cli)
{
    outputs->sinks = g_ptr_array_new();
    outputs->default_sinks = g_ptr_array_new();
    bool default_files = outputs->repeated && !outputs->paths && !outputs->format;
    if (outputs->append && !outputs->paths && !default_files)
        return cli_usage_error("--append needs a file to continue; name one with -o");
    int fd = fileno(cli->out);
    CLI_TRY(add_own(outputs, clear_progress));
    CLI_TRY(add_files(outputs, &fd));
    if (default_files)
        CLI_TRY(add_own(outputs, write_default_files));
    if (outputs->listen)
        CLI_TRY(add_listener(outputs));
    /* Last, so that whoever sees a sample there finds it in the files. */
    return add_stream(outputs, fd, cli->targets[0].command != NULL);
}

static int close_sinks(GPtrArray *sinks)
{
    int status = CLI_DONE;
    /* Backwards, so that the table is out of the way of any message. */
    for (guint i = sinks->len; i-- > 0;) {
        if (cli_fail(ghcdebug_sink_close(sinks->pdata[i])))
            status = CLI_FAILED;
    }
    g_ptr_array_unref(sinks);
    return status;
}

int census_close_outputs(struct census_outputs *outputs)
{
    cli_clear_progress();
    int status = close_sinks(outputs->sinks);
    outputs->redrawn = false;
    return close_sinks(outputs->default_sinks) ? CLI_FAILED : status;
}
