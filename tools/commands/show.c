/* ghcdebug show */
#include "cli.h"

#include <ghcdebug/show.h>

#define DEFAULT_EXAMPLES 5
#define MOST_EXAMPLES 100000

static struct ghcdebug_show_opts opts = {.size = sizeof opts};
static uint64_t example_count;

static bool add_saved(void *context, const struct ghcdebug_root *root)
{
    if (root->kind == GHCDEBUG_ROOT_SAVED)
        g_array_append_val((GArray *)context, root->address);
    return true;
}

static struct ghcdebug_error *find_saved(struct ghcdebug_heap *heap, GArray *addresses)
{
    if (ghcdebug_heap_facts(heap)->lacks & GHCDEBUG_LACKS_SAVED)
        return ghcdebug_error_new(GHCDEBUG_ERR_MISSING,
                                  "this target does not tell the objects "
                                  "given to saveClosures; name a key or an address");
    CLI_TRY(ghcdebug_heap_roots(heap, add_saved, addresses));
    if (!addresses->len)
        return ghcdebug_error_new(GHCDEBUG_ERR_NOT_FOUND,
                                  "the program has not called saveClosures; "
                                  "name a key or an address");
    return NULL;
}

static struct ghcdebug_error *read_address(const char *word, uint64_t *out)
{
    return cli_read_number("show", &(struct cli_option){.address = out}, word);
}

static struct ghcdebug_error *find_named(struct ghcdebug_heap *heap, const char *word,
                                         GArray *addresses)
{
    if (g_str_has_prefix(word, "0x")) {
        uint64_t address;
        CLI_TRY(read_address(word, &address));
        g_array_append_val(addresses, address);
        return NULL;
    }
    g_autofree uint64_t *found = g_new(uint64_t, example_count);
    size_t count;
    CLI_TRY(ghcdebug_heap_examples(heap, word, found, example_count, &count));
    g_array_append_vals(addresses, found, count);
    return count ? NULL
                 : cli_error(GHCDEBUG_ERR_NOT_FOUND,
                             "no live closure matches '%s'; a census lists the keys", word);
}

/* Nothing is printed before all is known, so that a failure leaves no half of an answer. */
static struct ghcdebug_error *print_lines(struct cli *cli, struct ghcdebug_reader *reader,
                                          const uint64_t *addresses, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        struct ghcdebug_closure closure;
        g_autofree char *value = NULL;
        CLI_TRY(ghcdebug_show(reader, addresses[i], &opts, &value));
        CLI_TRY(ghcdebug_read_value(reader, addresses[i], &closure));
        g_autofree char *escaped = ghcdebug_escape(value, GHCDEBUG_SYNTAX_TERMINAL);
        g_string_append_printf(text, "0x%" PRIx64 "  %s\n", closure.address, escaped);
    }
    cli_clear_progress();
    fputs(text->str, cli->out);
    return NULL;
}

static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_heap *heap)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (!cli->words[0])
        CLI_TRY(find_saved(heap, found));
    for (char **word = cli->words; *word; word++)
        CLI_TRY(find_named(heap, *word, found));
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(heap);
    if (!cli->json)
        return print_lines(cli, reader, (void *)found->data, found->len);
    char *json;
    CLI_TRY(ghcdebug_show_json(reader, (void *)found->data, found->len, &opts, &json));
    cli_put_result(cli, json);
    return NULL;
}

static struct ghcdebug_error *prepare(struct cli *cli)
{
    for (char **word = cli->words; *word; word++)
        if (g_str_has_prefix(*word, "0x"))
            CLI_TRY(read_address(*word, &(uint64_t){0}));
    if (example_count && !cli->words[0])
        return cli_usage_error("--examples needs a KEY");
    example_count = example_count ? example_count : DEFAULT_EXAMPLES;
    return NULL;
}

static const struct cli_option options[] = {
    {"depth", "Levels of nesting (8)", "N", .count = &opts.depth, .most = GHCDEBUG_MAX_SHOW_DEPTH},
    {"width", "Elements of a list, and ten times as many characters (20)", "N",
     .count = &opts.width},
    {"length", "Bytes of text for each value (2000)", "N", .count = &opts.length,
     .most = GHCDEBUG_MAX_SHOW_LENGTH},
    {"examples", "Values for each KEY, largest first (5)", "N", .count = &example_count,
     .most = MOST_EXAMPLES},
    {0},
};

CLI_COMMAND(120) = {
    .name = "show",
    .arguments = "TARGET [KEY | ADDRESS]...",
    .summary = "Print values as Haskell would, without forcing them",
    .examples = "Examples:\n"
                "  ghcdebug show app.sock                     the objects given to saveClosures\n"
                "  ghcdebug show --pid 41 Main.Session        five values of this constructor\n"
                "  ghcdebug show app.snapshot 0x42001ff010    the value at this address\n",
    .options = options,
    .traits = CLI_REPORTS | CLI_TAKES_WORDS,
    .prepare = prepare,
    .on_heap = report,
};
