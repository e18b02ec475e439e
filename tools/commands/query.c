/* ghcdebug query */
#include "query/prompt.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define MOST_SCRIPT_BYTES (1 << 20)

static const char *given_format;
static bool expect_none;

struct opened {
    struct ghcdebug_target *targets[2];
    struct ghcdebug_heap *heaps[2];
    struct ghcdebug_query *query;
};

static bool is_script(const char *name)
{
    return g_regex_match_simple("^\\S+\\.sql$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* A statement has a space in it, and is no file. */
static const char *take_sql(struct cli *cli)
{
    for (size_t i = 0; i < cli->target_count && !*cli->words; i++) {
        const char *name = cli->targets[i].name;
        if (name && (!*name || is_script(name) ||
                     (strpbrk(name, " \t\n") && !g_file_test(name, G_FILE_TEST_EXISTS)))) {
            cli->targets[i] = cli->targets[--cli->target_count];
            return name;
        }
    }
    return *cli->words ? *cli->words++ : NULL;
}

/* From standard input, unless a file is named. */
static struct ghcdebug_error *read_script(const char *path, char **out)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    if (!file)
        return cli_usage_error("cannot read %s: %s", path, g_strerror(errno));
    g_autofree char *text = g_malloc(MOST_SCRIPT_BYTES + 1);
    size_t size = fread(text, 1, MOST_SCRIPT_BYTES + 1, file);
    if (path)
        fclose(file);
    if (size > MOST_SCRIPT_BYTES || !g_utf8_validate_len(text, size, NULL))
        return cli_usage_error("a script must be SQL in UTF-8, of up to 1 MiB");
    *out = g_strndup(text, size);
    return NULL;
}

/* Nobody should keep the program's frozen copy alive by thinking at a prompt. */
static struct ghcdebug_error *open_all(struct cli *cli, bool detach, struct opened *all)
{
    cli->opts.sharing_targets = cli->target_count;
    for (size_t i = 0; i < cli->target_count; i++) {
        CLI_TRY(cli_open(cli, i, &all->targets[i]));
        CLI_TRY(ghcdebug_target_freeze(all->targets[i], &all->heaps[i]));
        CLI_TRY(detach || cli->target_count > 1 ? ghcdebug_heap_detach(all->heaps[i]) : NULL);
    }
    if (cli->opts.tmpdir)
        g_setenv("SQLITE_TMPDIR", cli->opts.tmpdir, true);
    if (cli->target_count == 1)
        return ghcdebug_query_open(all->heaps[0], NULL, &all->query);
    int64_t second_ns = ghcdebug_heap_facts(all->heaps[1])->timestamp_ns;
    size_t earlier = second_ns && second_ns < ghcdebug_heap_facts(all->heaps[0])->timestamp_ns;
    return ghcdebug_query_open(all->heaps[!earlier], all->heaps[earlier], &all->query);
}

static int judge(struct ghcdebug_query *query, struct ghcdebug_error *err)
{
    uint64_t rows = ghcdebug_query_row_count(query);
    /* A reader that has had enough, such as head, is no failure. */
    if (rows && poll(&(struct pollfd){STDOUT_FILENO, 0, 0}, 1, 0) > 0)
        g_clear_pointer(&err, ghcdebug_error_free);
    int status = cli_fail(err);
    if (!expect_none || status == CLI_USAGE)
        return status;
    if (rows) {
        cli_say("expected no rows, but there are some");
        return CLI_OVER_BUDGET;
    }
    if (!status && !ghcdebug_query_result_count(query))
        return cli_usage("--expect-none needs a statement that could give rows");
    return status;
}

static int ask(struct cli *cli, const char *sql)
{
    const char *format = given_format ? given_format : "table";
    struct opened all = {0};
    int status = cli_fail(open_all(cli, !sql, &all));
    if (!status && sql)
        status = judge(all.query, ghcdebug_query_write(all.query, sql, format, fileno(cli->out)));
    else if (!status)
        cli_prompt(cli, all.query, format);
    ghcdebug_query_close(all.query);
    for (size_t i = 0; i < cli->target_count; i++) {
        ghcdebug_heap_close(all.heaps[i]);
        status = cli_close(all.targets[i], status);
    }
    return status;
}

static int run(struct cli *cli)
{
    static const char *const formats[] = {"table", "csv", "json", NULL};
    g_autofree char *script = NULL,
                    *format = g_ascii_strdown(given_format ? given_format : "table", -1);
    const char *sql = take_sql(cli);
    if (!cli->target_count)
        return cli_usage("give a target: a socket, a file, --pid N or -- COMMAND");
    if (*cli->words)
        return cli_usage("unexpected argument '%s'; put the SQL in quotes", *cli->words);
    if (!g_strv_contains(formats, format))
        return cli_usage("--format takes table, csv or json, not '%s'", given_format);
    bool has_script = sql ? is_script(sql) : !isatty(STDIN_FILENO);
    int status = has_script ? cli_fail(read_script(sql, &script)) : CLI_DONE;
    if (!status && !sql && !script && expect_none)
        return cli_usage("--expect-none needs SQL, as an argument or on standard input");
    return status ? status : ask(cli, script ? script : sql);
}

static const struct cli_option options[] = {
    {"format", "", "FORMAT", .text = &given_format, .choices = "table (the default), csv or json"},
    {"expect-none", "Exit with 3 if a row comes back", .is_set = &expect_none},
    {0},
};

CLI_COMMAND(125) = {
    .name = "query",
    .arguments = "[EARLIER] TARGET [SQL | FILE.sql]",
    .summary = "Ask your own questions of a heap, in SQL",
    .examples = "Without SQL it reads a script from standard input, or gives a prompt.\n\n"
                "Tables:\n"
                "  closure(address, key, name, type, size, retained, dominator, is_thunk)\n"
                "  edge(parent, child, field, is_data)\n"
                "  elements(ADDRESS), with the columns \"index\", key and value\n"
                "  slice(address, type, used, buffer, kept)\n"
                "  root(address, kind, name)\n"
                "  thread(address, id, label, state, blocked_on)\n"
                "  earlier.closure and so on, of the older of two targets\n\n"
                "Functions of an address:\n"
                "  field(a, name), value(a), value(a, name), show(a), count_of(a), is_thunk(a),\n"
                "  retained(a), path(a)\n\n"
                "Examples:\n"
                "  ghcdebug query --pid 41 'SELECT key, sum(size) FROM closure GROUP BY key'\n"
                "  ghcdebug query app.snapshot \"SELECT value(address, 'sesTenant'), count(*)\n"
                "      FROM closure WHERE name = 'Main.Session' GROUP BY 1\"\n",
    .options = options,
    .traits = CLI_TWO_TARGETS | CLI_TAKES_WORDS,
    .run = run,
};
