/* Gives made-up data to the public API, for the tests that open the results in real readers.
 *
 *   export_writer heap|time FILE     reads lines of   WEIGHT COUNT [NAME LOCATION]...
 *   export_writer chart|append FILE  reads lines of   TIME [KEY SIZE]...   and answers each
 *   export_writer crowd FILE SAMPLES KEYS
 *
 * Fields are parted by tabs and may hold C escapes. */
#include <ghcdebug/sink.h>
#include <ghcdebug/stacks.h>
#include <glib.h>
#include <stdio.h>

static void check(struct ghcdebug_error *err)
{
    if (!err)
        return;
    fprintf(stderr, "%s\n", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    exit(1);
}

static GStrv read_fields(void)
{
    g_autofree char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, stdin) < 0)
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    GStrv fields = g_strsplit(line, "\t", -1);
    for (char **field = fields; *field; field++) {
        g_autofree char *escaped = *field;
        *field = g_strcompress(escaped);
    }
    return fields;
}

static uint64_t number(const char *text)
{
    return g_ascii_strtoull(text, NULL, 10);
}

static void write_stacks(enum ghcdebug_stacks_kind kind, const char *path)
{
    enum ghcdebug_stacks_format format;
    check(ghcdebug_parse_stacks_format(NULL, path, &format));
    struct ghcdebug_stacks *stacks = ghcdebug_stacks_new(kind, "a \"title\"");
    for (GStrv fields; (fields = read_fields()); g_strfreev(fields)) {
        size_t depth = g_strv_length(fields) / 2 - 1;
        g_autofree struct ghcdebug_stack_frame *frames = g_new(struct ghcdebug_stack_frame, depth);
        for (size_t i = 0; i < depth; i++)
            frames[i] = (struct ghcdebug_stack_frame){fields[2 * i + 2], fields[2 * i + 3]};
        ghcdebug_stacks_add(
            stacks, &(struct ghcdebug_stack){frames, depth, number(fields[0]), number(fields[1])});
    }
    check(ghcdebug_stacks_write(stacks, format, path));
    ghcdebug_stacks_free(stacks);
}

static struct ghcdebug_sink *open_chart(const char *path, uint64_t flags)
{
    struct ghcdebug_output_opts opts = {.size = sizeof opts, .flags = flags, .format = "html"};
    struct ghcdebug_sink *sink;
    check(ghcdebug_sink_open(path, &opts, &sink));
    return sink;
}

static void write_chart(struct ghcdebug_sink *sink)
{
    for (GStrv fields; (fields = read_fields()); g_strfreev(fields)) {
        struct ghcdebug_census *census = ghcdebug_census_new();
        for (char **field = fields + 1; *field; field += 2)
            ghcdebug_census_add(census, field[0], ghcdebug_stats_of(number(field[1])));
        check(ghcdebug_sink_write(sink, g_ascii_strtod(fields[0], NULL), census));
        ghcdebug_census_free(census);
        fputs("written\n", stderr);
    }
    check(ghcdebug_sink_close(sink));
}

/* In the sample at second t, key k has k * (1000 + t) bytes. */
static void write_crowd(struct ghcdebug_sink *sink, uint64_t samples, uint64_t keys)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t key = 1; key <= keys; key++)
        g_ptr_array_add(names, g_strdup_printf("main:Crowd.Key%" G_GUINT64_FORMAT "x", key));
    for (uint64_t second = 0; second < samples; second++) {
        struct ghcdebug_census *census = ghcdebug_census_new();
        for (uint64_t key = keys; key >= 1; key--)
            ghcdebug_census_add(census, names->pdata[key - 1],
                                ghcdebug_stats_of(key * (1000 + second)));
        check(ghcdebug_sink_write(sink, (double)second, census));
        ghcdebug_census_free(census);
    }
    check(ghcdebug_sink_close(sink));
}

int main(int argc, char **argv)
{
    const char *job = argc > 2 ? argv[1] : "";
    if (strcmp(job, "heap") == 0 || strcmp(job, "time") == 0)
        write_stacks(*job == 'h' ? GHCDEBUG_STACKS_HEAP : GHCDEBUG_STACKS_TIME, argv[2]);
    else if (strcmp(job, "chart") == 0 || strcmp(job, "append") == 0)
        write_chart(open_chart(argv[2], *job == 'a' ? GHCDEBUG_OUTPUT_APPEND : 0));
    else if (strcmp(job, "crowd") == 0 && argc == 5)
        write_crowd(open_chart(argv[2], 0), number(argv[3]), number(argv[4]));
    else
        return 2;
    return 0;
}
