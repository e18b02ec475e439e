/* The results of a query as a table, CSV or JSON. Rows are written as they come. */
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#include <ghcdebug/query.h>
#include <inttypes.h>

#define FLUSH_BYTES 65536
/* A table's columns are as wide as these first rows need, up to the widest. */
#define MEASURED_ROWS 200
#define WIDEST_COLUMN 72

struct writer {
    struct ghcdebug_query *query;
    int fd; /* Or -1, to leave it all in `out`. */
    GString *out;
    GPtrArray *names; /* Of the columns, which the query forgets after its last row. */
    bool has_row;
};

/* The last byte stays, as the JSON writer goes by it. */
static struct ghcdebug_error *flush(struct writer *writer, size_t kept)
{
    if (writer->fd < 0 || writer->out->len <= kept)
        return NULL;
    size_t size = writer->out->len - kept;
    GD_TRY(gd_write_all(writer->fd, writer->out->str, size, "the result"));
    g_string_erase(writer->out, 0, (gssize)size);
    return NULL;
}

static struct ghcdebug_error *next_row(struct writer *writer)
{
    GD_TRY(writer->out->len > FLUSH_BYTES ? flush(writer, 1) : NULL);
    return ghcdebug_query_next_row(writer->query, &writer->has_row);
}

static struct ghcdebug_error *write_json(struct writer *writer)
{
    GString *json = writer->out;
    g_string_append_c(json, '{');
    GD_JSON_ARRAY (json, "columns")
        for (guint i = 0; i < writer->names->len; i++)
            gd_json_text(json, NULL, writer->names->pdata[i]);
    GD_JSON_ARRAY (json, "rows") {
        while (writer->has_row) {
            GD_JSON_ARRAY (json, NULL) {
                for (guint i = 0; i < writer->names->len; i++) {
                    enum ghcdebug_cell_kind kind = ghcdebug_query_kind(writer->query, i);
                    bool is_number = kind != GHCDEBUG_CELL_TEXT && kind != GHCDEBUG_CELL_NULL;
                    (is_number ? gd_json_raw : gd_json_text)(json, NULL,
                                                             ghcdebug_query_text(writer->query, i));
                }
            }
            GD_TRY(next_row(writer));
        }
    }
    g_string_append(json, "}\n");
    return NULL;
}

static struct ghcdebug_error *write_csv(struct writer *writer)
{
    guint count = writer->names->len;
    for (guint i = 0; i < count; i++) {
        gd_append_escaped(writer->out, writer->names->pdata[i], GHCDEBUG_SYNTAX_CSV);
        g_string_append_c(writer->out, i + 1 < count ? ',' : '\n');
    }
    while (writer->has_row) {
        for (guint i = 0; i < count; i++) {
            bool is_text = ghcdebug_query_kind(writer->query, i) == GHCDEBUG_CELL_TEXT;
            gd_append_escaped(writer->out, ghcdebug_query_text(writer->query, i),
                              is_text ? GHCDEBUG_SYNTAX_CSV : GHCDEBUG_SYNTAX_TERMINAL);
            g_string_append_c(writer->out, i + 1 < count ? ',' : '\n');
        }
        GD_TRY(next_row(writer));
    }
    return NULL;
}

struct column {
    glong width;
    bool is_number;
};

static void add_cells(struct writer *writer, struct column *columns, GPtrArray *cells)
{
    struct ghcdebug_query *query = writer->query;
    for (guint i = 0; i < writer->names->len; i++) {
        enum ghcdebug_cell_kind kind = ghcdebug_query_kind(query, i);
        columns[i].is_number |= kind == GHCDEBUG_CELL_INTEGER || kind == GHCDEBUG_CELL_REAL;
        g_ptr_array_add(
            cells, kind == GHCDEBUG_CELL_ADDRESS
                       ? g_strdup_printf("0x%" PRIx64, (uint64_t)ghcdebug_query_integer(query, i))
                       : ghcdebug_escape(ghcdebug_query_text(query, i), GHCDEBUG_SYNTAX_TERMINAL));
    }
}

static void write_cells(struct writer *writer, const struct column *columns, GPtrArray *cells)
{
    guint count = writer->names->len;
    for (guint i = 0; i < cells->len; i++) {
        const struct column *column = &columns[i % count];
        const char *text = cells->pdata[i];
        bool is_last = (i + 1) % count == 0;
        int gap = (int)MAX(column->width - g_utf8_strlen(text, -1), 0);
        g_string_append_printf(writer->out, "%*s%s%*s%s", column->is_number ? gap : 0, "", text,
                               column->is_number || is_last ? 0 : gap, "", is_last ? "\n" : "  ");
    }
    g_ptr_array_set_size(cells, 0);
}

static struct ghcdebug_error *write_table(struct writer *writer)
{
    guint count = writer->names->len;
    g_autofree struct column *columns = g_new0(struct column, count);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(cells, ghcdebug_escape(writer->names->pdata[i], GHCDEBUG_SYNTAX_TERMINAL));
    struct ghcdebug_error *err = NULL;
    for (int row = 0; row < MEASURED_ROWS && writer->has_row; row++) {
        add_cells(writer, columns, cells);
        err = next_row(writer);
    }
    for (guint i = 0; i < cells->len; i++) {
        glong *width = &columns[i % count].width;
        *width = MAX(*width, MIN(g_utf8_strlen(cells->pdata[i], -1), WIDEST_COLUMN));
    }
    write_cells(writer, columns, cells);
    while (!err && writer->has_row) {
        add_cells(writer, columns, cells);
        write_cells(writer, columns, cells);
        err = next_row(writer);
    }
    return err;
}

typedef struct ghcdebug_error *write_fn(struct writer *writer);

/* A statement that fails before its first row writes nothing. */
static struct ghcdebug_error *write_result(struct writer *writer, write_fn *write)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = ghcdebug_query_column(writer->query, names->len));)
        g_ptr_array_add(names, g_strdup(name));
    writer->names = names;
    GD_TRY(next_row(writer));
    struct ghcdebug_error *err = write(writer);
    if (err && writer->out->len && writer->out->str[writer->out->len - 1] != '\n')
        g_string_append_c(writer->out, '\n');
    return gd_first_error(err, flush(writer, 0));
}

static struct ghcdebug_error *write_results(struct writer *writer, const char *sql, write_fn *write)
{
    ghcdebug_query_start(writer->query, sql);
    for (bool found, is_first = true;; is_first = false) {
        GD_TRY(ghcdebug_query_next_result(writer->query, &found));
        if (!found)
            return NULL;
        if (!is_first && write != write_json)
            g_string_append_c(writer->out, '\n');
        GD_TRY(write_result(writer, write));
    }
}

struct ghcdebug_error *ghcdebug_query_write(struct ghcdebug_query *query, const char *sql,
                                            const char *format, int fd)
{
    static const struct {
        const char *name;
        write_fn *write;
    } formats[] = {{"table", write_table}, {"csv", write_csv}, {"json", write_json}};
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(format, formats[i].name) == 0)
            return write_results(&(struct writer){.query = query, .fd = fd, .out = out}, sql,
                                 formats[i].write);
    }
    return gd_error(GHCDEBUG_ERR_USAGE, "`format` takes table, csv or json, not '%s'", format);
}

struct ghcdebug_error *ghcdebug_query_json(struct ghcdebug_query *query, const char *sql,
                                           char **out)
{
    g_autoptr(GString) json = g_string_new(NULL);
    GD_TRY(write_results(&(struct writer){.query = query, .fd = -1, .out = json}, sql, write_json));
    *out = g_strchomp(g_string_free(g_steal_pointer(&json), false));
    return NULL;
}
