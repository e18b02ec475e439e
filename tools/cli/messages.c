/* Messages, progress and untrusted text on the terminal. */
#include "cli.h"

#include <unistd.h>

#define PROGRESS_DELAY_US 700000
#define PROGRESS_PERIOD_US 100000

static bool progress_shown;

void cli_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool ends_line = g_str_has_suffix(format, "\n");
    text[strlen(text) - ends_line] = 0;
    g_autofree char *safe = ghcdebug_escape(text, GHCDEBUG_SYNTAX_TERMINAL);
    fprintf(out, ends_line ? "%s\n" : "%s", safe);
}

void cli_put_result(struct cli *cli, char *json)
{
    cli_clear_progress();
    fprintf(cli->out, "%s\n", json);
    ghcdebug_free(json);
}

void cli_clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

void cli_show_progress(void *context, const char *phase, uint64_t done, uint64_t total)
{
    (void)context;
    static gint64 last_call, next_drawing;
    gint64 now = g_get_monotonic_time();
    /* After a silence this is new work, which shows nothing unless it turns out to be long. */
    if (now - last_call > PROGRESS_DELAY_US / 2 && !progress_shown)
        next_drawing = now + PROGRESS_DELAY_US;
    last_call = now;
    if (total && done >= total) {
        cli_clear_progress();
        last_call = 0;
    } else if (now >= next_drawing && isatty(STDERR_FILENO)) {
        next_drawing = now + PROGRESS_PERIOD_US;
        fprintf(stderr, "\r\033[K%s", phase);
        if (total)
            fprintf(stderr, ": %.0f%%", 100.0 * (double)done / (double)total);
        progress_shown = true;
    }
}

void cli_show_notice(void *context, const char *message)
{
    (void)context;
    cli_say("%s", message);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cli_clear_progress();
    fflush(stdout);
    cli_print(stderr, "%s: %s\n", g_get_prgname(), message);
}

int cli_misused(struct ghcdebug_error *err)
{
    cli_say("%s (see '%s --help')", ghcdebug_error_message(err), g_get_prgname());
    ghcdebug_error_free(err);
    return CLI_USAGE;
}

struct ghcdebug_error *cli_error(enum ghcdebug_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ghcdebug_error_new(code, message);
}

struct ghcdebug_error *cli_blame(const char *option, struct ghcdebug_error *cause)
{
    struct ghcdebug_error *err =
        cause ? cli_usage_error("%s: %s", option, ghcdebug_error_message(cause)) : NULL;
    ghcdebug_error_free(cause);
    return err;
}

int cli_fail(struct ghcdebug_error *err)
{
    if (!err)
        return CLI_DONE;
    cli_say("%s", ghcdebug_error_message(err));
    int status = ghcdebug_error_code(err) == GHCDEBUG_ERR_USAGE ? CLI_USAGE : CLI_FAILED;
    ghcdebug_error_free(err);
    return status;
}
