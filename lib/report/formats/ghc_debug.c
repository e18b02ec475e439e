/* The text of writeCensusByClosureType in ghc-debug 0.6. */
#include "heap/names/spelling.h"
#include "inspect/literals.h"
#include "report/format.h"

#include <inttypes.h>

struct row {
    const struct ghcdebug_entry *entry;
    char *key;
    char *rank; /* Orders the rows of one size. */
};

/* These have neither package nor module. */
static bool is_runtime_constructor(const char *key)
{
    static const char *const names[] = {
        "C_FINALIZER_LIST",
        "DEAD_WEAK",
        "DUMMY_RET",
        "END_STM_CHUNK_LIST",
        "END_STM_WATCH_QUEUE",
        "END_TSO_QUEUE",
        "GCD_CAF",
        "NO_FINALIZER",
        "NO_TREC",
        "STM_AWOKEN",
        NULL,
    };
    return g_str_has_prefix(key, "SRT_") || g_strv_contains(names, key);
}

/* Respells a key of -hT. Constructors rank first, by "name;module;package". */
static void append_part(GString *key, GString *rank, const char *part)
{
    struct gd_constructor of = gd_constructor_of(part);
    int package = (int)of.package_length, module = (int)of.module_length;
    if (module) {
        g_string_append_printf(key, "%.*s:%.*s:%s", package, part, module, of.module, of.name);
        g_string_append_printf(rank, "0%s;%.*s;%.*s\1", of.name, module, of.module, package, part);
    } else if (is_runtime_constructor(part)) {
        g_string_append_printf(key, "::%s", part);
        g_string_append_printf(rank, "0%s;;\1", part);
    } else {
        g_string_append(key, part);
        g_string_append_printf(rank, "1%s\1", part);
    }
}

static void append_children(GString *key, GString *rank, const struct ghcdebug_entry *entry)
{
    g_string_append_c(key, '[');
    g_string_append_c(rank, entry->repeats ? '0' : '1');
    for (size_t i = 1; i < entry->part_count; i++)
        append_part(g_string_append(key, i > 1 ? "," : ""), rank, entry->parts[i]);
    if (entry->repeats) {
        g_string_append_printf(key, ": %" PRIu64, entry->repeats);
        g_string_append_printf(rank, "%020" PRIu64, entry->repeats);
    }
    g_string_append_c(key, ']');
}

static struct row make_row(const struct ghcdebug_entry *entry)
{
    GString *key = g_string_new(NULL), *rank = g_string_new(NULL);
    append_part(key, rank, entry->part_count ? entry->parts[0] : entry->key);
    if (entry->part_count)
        append_children(key, rank, entry);
    return (struct row){entry, g_string_free(key, FALSE), g_string_free(rank, FALSE)};
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->entry->stats.size != b->entry->stats.size)
        return a->entry->stats.size > b->entry->stats.size ? -1 : 1;
    return strcmp(a->rank, b->rank);
}

static void append_row(GString *out, const struct row *row)
{
    struct ghcdebug_stats stats = row->entry->stats;
    gd_append_escaped(out, row->key, GHCDEBUG_SYNTAX_TERMINAL);
    g_string_append_printf(out, "; %" PRId64 "; %" PRId64 "; %" PRId64 "; ", stats.size,
                           stats.count, stats.max);
    gd_append_floating(out, stats.count ? (double)stats.size / (double)stats.count : 0, false);
    g_string_append_c(out, '\n');
}

static void render(GString *out, const struct ghcdebug_sample *sample,
                   struct gd_format_state *state)
{
    (void)state;
    size_t count = ghcdebug_census_length(sample->census);
    g_autofree struct row *rows = g_new(struct row, count + 1);
    for (size_t i = 0; i < count; i++)
        rows[i] = make_row(ghcdebug_census_entry(sample->census, i));
    qsort(rows, count, sizeof *rows, compare_rows);
    g_string_append(out, "key; total; count; max; avg\n");
    for (size_t i = 0; i < count; i++) {
        append_row(out, &rows[i]);
        g_free(rows[i].key);
        g_free(rows[i].rank);
    }
}

const struct gd_format gd_ghc_debug_format = {"ghc-debug", {NULL}, .render = render};
