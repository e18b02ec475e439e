/* The text of writeCensusByClosureType in ghc-debug 0.6. */
#include "report/format.h"

#include <inttypes.h>
#include <math.h>

struct row {
    const struct ghcdebug_entry *entry;
    char *key;
    char *rank; /* Orders the rows of one size. */
};

/* The length of the module that begins "Data.Map.Bin", where a dot and a name follow it. */
static size_t module_length(const char *text)
{
    size_t length = 0;
    for (const char *at = text;;) {
        const char *start = at;
        while (g_ascii_isalnum(*at) || *at == '_' || *at == '\'' || (*at & 0x80))
            at++;
        if (at == start || at[0] != '.' || !at[1])
            return length;
        length = (size_t)(at++ - text);
    }
}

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
    const char *colon = strchr(part, ':');
    int module = colon ? (int)module_length(colon + 1) : 0;
    if (module) {
        int package = (int)(colon - part);
        const char *name = colon + 1 + module + 1;
        g_string_append_printf(key, "%.*s:%.*s:%s", package, part, module, colon + 1, name);
        g_string_append_printf(rank, "0%s;%.*s;%.*s\1", name, module, colon + 1, package, part);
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

/* As Haskell shows a Double: the shortest digits that read back the same. */
static void append_shown(GString *out, double value)
{
    char format[16], text[G_ASCII_DTOSTR_BUF_SIZE];
    int decimals = 0;
    do {
        g_snprintf(format, sizeof format, "%%.%de", ++decimals);
        g_ascii_formatd(text, sizeof text, format, value);
    } while (decimals < 16 && g_ascii_strtod(text, NULL) != value);
    const char *e = strchr(text, 'e');
    int exponent = (int)g_ascii_strtoll(e + 1, NULL, 10);
    if (value == 0 || (fabs(value) >= 0.1 && exponent < 7))
        gd_append_decimal(out, value, decimals - exponent);
    else
        g_string_append_printf(out, "%.*se%d", (int)(e - text), text, exponent);
}

static void append_row(GString *out, const struct row *row)
{
    struct ghcdebug_stats stats = row->entry->stats;
    gd_append_escaped(out, row->key, GHCDEBUG_SYNTAX_TERMINAL);
    g_string_append_printf(out, "; %" PRId64 "; %" PRId64 "; %" PRId64 "; ", stats.size,
                           stats.count, stats.max);
    append_shown(out, stats.count ? (double)stats.size / (double)stats.count : 0);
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

const struct gd_format gd_ghc_debug_format = {.render = render};
