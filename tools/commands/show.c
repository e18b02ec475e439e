/* ghcdebug show */
#include "graphs.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/show.h>

#define MOST_EXAMPLES 100000

static struct {
    char *depth, *width, *length, *examples;
} given;
static struct ghcdebug_show_opts opts = {.size = sizeof opts};
static uint64_t example_count = 5;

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

static struct ghcdebug_error *find_named(struct ghcdebug_heap *heap, const char *word,
                                         GArray *addresses)
{
    if (g_str_has_prefix(word, "0x")) {
        uint64_t address;
        CLI_TRY(cli_parse_address("show", word, &address));
        g_array_append_val(addresses, address);
        return NULL;
    }
    g_autofree uint64_t *found = g_new(uint64_t, example_count);
    size_t count;
    CLI_TRY(ghcdebug_heap_examples(heap, word, found, example_count, &count));
    g_array_append_vals(addresses, found, count);
    g_autofree char *message =
        g_strdup_printf("no live closure matches '%s'; a census lists the keys", word);
    return count ? NULL : ghcdebug_error_new(GHCDEBUG_ERR_NOT_FOUND, message);
}

static void append_escaped(GString *out, const char *before, const char *text,
                           enum ghcdebug_syntax syntax)
{
    g_autofree char *escaped = ghcdebug_escape(text, syntax);
    g_string_append_printf(out, "%s%s", before, escaped);
}

static struct ghcdebug_error *append_value(GString *out, struct ghcdebug_reader *reader,
                                           uint64_t address, bool json)
{
    struct ghcdebug_closure closure;
    g_autofree char *name = NULL;
    g_autofree char *value = NULL;
    CLI_TRY(ghcdebug_show(reader, address, &opts, &value));
    CLI_TRY(ghcdebug_read_value(reader, address, &closure));
    CLI_TRY(ghcdebug_describe_closure(reader, &closure, &name));
    if (!json) {
        g_string_append_printf(out, "0x%" PRIx64, closure.address);
        append_escaped(out, "  ", value, GHCDEBUG_SYNTAX_TERMINAL);
        g_string_append_c(out, '\n');
        return NULL;
    }
    g_string_append_printf(out, "%s{\"address\":\"0x%" PRIx64 "\",\"size\":%" PRIu64,
                           out->len ? "," : "", closure.address, closure.size);
    append_escaped(out, ",\"key\":", ghcdebug_closure_key(&closure), GHCDEBUG_SYNTAX_JSON);
    append_escaped(out, ",\"name\":", name, GHCDEBUG_SYNTAX_JSON);
    append_escaped(out, ",\"value\":", value, GHCDEBUG_SYNTAX_JSON);
    g_string_append_c(out, '}');
    return NULL;
}

/* Nothing is printed before all is known, so that a failure leaves no half of a document. */
static struct ghcdebug_error *report(struct cli *cli, struct ghcdebug_heap *heap)
{
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GString) text = g_string_new(NULL);
    if (!cli->words[0])
        CLI_TRY(find_saved(heap, addresses));
    for (char **word = cli->words; *word; word++)
        CLI_TRY(find_named(heap, *word, addresses));
    for (size_t i = 0; i < addresses->len; i++)
        CLI_TRY(append_value(text, ghcdebug_heap_reader(heap),
                             g_array_index(addresses, uint64_t, i), cli->json));
    cli_clear_progress();
    fprintf(cli->out, cli->json ? "{\"values\":[%s]}\n" : "%s", text->str);
    return NULL;
}

static struct ghcdebug_error *read_options(const struct cli *cli)
{
    CLI_TRY(cli_parse_count("--depth", given.depth, 1, &opts.depth));
    CLI_TRY(cli_parse_count("--width", given.width, 1, &opts.width));
    CLI_TRY(cli_parse_count("--length", given.length, 1, &opts.length));
    CLI_TRY(cli_parse_count("--examples", given.examples, 1, &example_count));
    if (example_count > MOST_EXAMPLES)
        return cli_usage_error("--examples is at most %d", MOST_EXAMPLES);
    if (given.examples && !cli->words[0])
        return cli_usage_error("--examples needs a KEY");
    return NULL;
}

static int run(struct cli *cli)
{
    int status = cli_fail(read_options(cli));
    return status ? status : cli_with_heap(cli, report);
}

#define TEXT G_OPTION_ARG_FILENAME
static const GOptionEntry options[] = {
    {"depth", 0, 0, TEXT, &given.depth, "Levels of nesting (8)", "N"},
    {"width", 0, 0, TEXT, &given.width, "Elements of a list, and ten times as many characters (20)",
     "N"},
    {"length", 0, 0, TEXT, &given.length, "Bytes of text for each value (2000)", "N"},
    {"examples", 0, 0, TEXT, &given.examples, "Values for each KEY, largest first (5)", "N"},
    {0},
};

const struct cli_command cli_show_command = {
    .name = "show",
    .arguments = "TARGET [KEY | ADDRESS]...",
    .summary = "Print values as Haskell would, without forcing them",
    .examples = "Examples:\n"
                "  ghcdebug show app.sock                     the objects given to saveClosures\n"
                "  ghcdebug show --pid 41 Main.Session        five values of this constructor\n"
                "  ghcdebug show app.snapshot 0x42001ff010    the value at this address\n",
    .options = options,
    .least_targets = 1,
    .most_targets = 1,
    .traits = CLI_REPORTS | CLI_TAKES_WORDS,
    .run = run,
};
