/* The prompt of `ghcdebug query`, with line editing and history. */
#include "prompt.h"

#include <editline/readline.h>
#include <signal.h>

#define MOST_HISTORY 1000

static const char greeting[] =
    "End each statement with ';'. Ctrl-C ends a query, 'help' lists the tables, 'quit' leaves.\n"
    "  SELECT name, count(*), sum(size) FROM closure GROUP BY name ORDER BY 3 DESC LIMIT 10;\n";

static char *history_path(void)
{
    const char *state = g_getenv("XDG_STATE_HOME");
    g_autofree char *folder =
        state && g_path_is_absolute(state)
            ? g_build_filename(state, "ghcdebug", NULL)
            : g_build_filename(g_get_home_dir(), ".local", "state", "ghcdebug", NULL);
    g_mkdir_with_parents(folder, 0700);
    return g_build_filename(folder, "query-history", NULL);
}

/* Ctrl-C must end the wait for a line, and no longer the command. Other signals must still. */
static void adapt_signals(void)
{
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    action.sa_flags &= ~SA_RESTART;
    sigaction(SIGINT, &action, NULL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
}

/* With or without the dot of SQLite's own shell. */
static bool is_word(const char *line, const char *words)
{
    g_autofree char *pattern = g_strdup_printf("^\\s*[.:\\\\]?(%s)\\s*;?\\s*$", words);
    return g_regex_match_simple(pattern, line, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* False at the end of input. Ctrl-C drops what has been typed. */
static bool read_statement(struct cli *cli, GString *sql)
{
    struct ghcdebug_cancel *cancel = cli->opts.cancel;
    for (g_string_truncate(sql, 0); !ghcdebug_query_is_whole(sql->str);) {
        ghcdebug_cancel_reset(cancel);
        g_autofree char *line = readline(sql->len ? "    ...> " : "ghcdebug> ");
        if (!line)
            fputc('\n', stderr);
        if (ghcdebug_cancel_triggered(cancel))
            g_string_truncate(sql, 0);
        else if (!line || (!sql->len && is_word(line, "q|quit|exit")))
            return false;
        else if (!sql->len && is_word(line, "h|help|\\?|tables|schema"))
            fputs(cli->command->examples, stderr);
        else if (sql->len || *g_strchug(line))
            g_string_append_printf(sql, "%s%s", sql->len ? "\n" : "", line);
    }
    return true;
}

void cli_prompt(struct cli *cli, struct ghcdebug_query *query, const char *format)
{
    g_autofree char *history = history_path();
    g_autoptr(GString) sql = g_string_new(NULL);
    adapt_signals();
    rl_outstream = stderr;
    fputs(greeting, stderr);
    using_history();
    stifle_history(MOST_HISTORY);
    read_history(history);
    while (read_statement(cli, sql)) {
        add_history(sql->str);
        write_history(history);
        cli_fail(ghcdebug_query_write(query, sql->str, format, fileno(cli->out)));
    }
}
