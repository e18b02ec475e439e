/* SQL's functions of a value. Each gives NULL for NULL, and where the question does not apply. */
#include "haskell/slice.h"
#include "heap/names/spelling.h"
#include "inspect/literals.h"
#include "inspect/show.h"
#include "query/reference.h"

#include <ghcdebug/dominators.h>
#include <ghcdebug/retainers.h>

#define MOST_CHARACTERS 1000000

/* `second` is NULL if there is no such argument. */
typedef struct ghcdebug_error *function_fn(struct gd_reference *value, sqlite3_value *second,
                                           sqlite3_context *result);

static const struct gd_field *find_field(const struct gd_record *record, sqlite3_value *which)
{
    const char *name = (const char *)sqlite3_value_text(which);
    for (uint32_t i = 0; i < record->field_count; i++) {
        if (g_strcmp0(record->fields[i].name, name) == 0 || sqlite3_value_int64(which) == i + 1)
            return &record->fields[i];
    }
    return NULL;
}

/* Without the declaration, a number counts the pointers. */
static struct ghcdebug_error *move_to_pointer(struct gd_reference *value, sqlite3_value *which)
{
    const struct ghcdebug_info *info = value->term.closure.info;
    uint64_t index = (uint64_t)sqlite3_value_int64(which) - 1;
    if (info && !value->field && index < info->pointers)
        return gd_term_field(&value->term, index, &value->term);
    *value = (struct gd_reference){0};
    return NULL;
}

static struct ghcdebug_error *move_to_field(struct gd_reference *value, sqlite3_value *which)
{
    GHashTable *asked = value->side->query->asked;
    const char *name = (const char *)sqlite3_value_text(which);
    const struct gd_record *record;
    GD_TRY(gd_reference_open(value));
    GD_TRY(gd_reference_record(value, &record));
    bool was_examined =
        value->side && value->term.closure.info &&
        ghcdebug_type_family(value->term.closure.info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR;
    const struct gd_field *field = record && name ? find_field(record, which) : NULL;
    if (field)
        GD_TRY(gd_reference_field(value, field, value));
    else if (record)
        *value = (struct gd_reference){0};
    else
        GD_TRY(move_to_pointer(value, which));
    if (was_examined && name && !g_hash_table_lookup(asked, name))
        g_hash_table_insert(asked, g_strdup(name), value->side);
    return NULL;
}

static struct ghcdebug_error *field(struct gd_reference *value, sqlite3_value *which,
                                    sqlite3_context *result)
{
    GD_TRY(move_to_field(value, which));
    gd_result_reference(result, value);
    return NULL;
}

/* What does not fit SQL's numbers comes as its digits. */
static struct ghcdebug_error *give_number(struct ghcdebug_reader *reader,
                                          const struct gd_number *number, sqlite3_context *result)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gint64 whole;
    if (number->kind == GD_FLOATING) {
        sqlite3_result_double(result, number->floating);
    } else if (number->kind == GD_CHARACTER) {
        gunichar character = g_unichar_validate((gunichar)number->word) ? number->word : 0xfffd;
        g_string_append_unichar(text, character);
        sqlite3_result_text(result, text->str, (int)text->len, SQLITE_TRANSIENT);
    } else if (number->kind <= GD_ADDRESS && !number->is_decimal &&
               (number->kind == GD_SIGNED || number->word <= INT64_MAX)) {
        sqlite3_result_int64(result, (int64_t)number->word);
    } else {
        GD_TRY(gd_append_number(text, reader, number));
        if (g_ascii_string_to_signed(text->str, 10, INT64_MIN, INT64_MAX, &whole, NULL))
            sqlite3_result_int64(result, whole);
        else if (number->is_decimal)
            sqlite3_result_double(result, g_ascii_strtod(text->str, NULL));
        else
            sqlite3_result_text(result, text->str, (int)text->len, SQLITE_TRANSIENT);
    }
    return NULL;
}

/* Bytes are text if they are UTF-8, and otherwise a blob. */
static struct ghcdebug_error *give_string(const struct gd_term *term, sqlite3_context *result,
                                          bool *is_string)
{
    g_autoptr(GArray) characters = g_array_new(false, false, sizeof(uint32_t));
    struct gd_string string = {.characters = characters, .most = MOST_CHARACTERS};
    GD_TRY(gd_term_string(term, &string, is_string));
    if (*is_string && string.is_cut)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "value() was given a string of over a million "
                        "characters; use show(), or leave it out by count_of()");
    if (!*is_string || string.has_rest || string.outside)
        return NULL;
    bool is_bytes = !term->form || term->form->encoding == GD_BYTES;
    g_autoptr(GString) text = g_string_sized_new(characters->len);
    for (guint i = 0; i < characters->len; i++) {
        gunichar character = g_array_index(characters, uint32_t, i);
        if (is_bytes)
            g_string_append_c(text, (char)character);
        else
            g_string_append_unichar(text, g_unichar_validate(character) ? character : 0xfffd);
    }
    if (is_bytes && !g_utf8_validate_len(text->str, text->len, NULL))
        sqlite3_result_blob(result, text->str, (int)text->len, SQLITE_TRANSIENT);
    else
        sqlite3_result_text(result, text->str, (int)text->len, SQLITE_TRANSIENT);
    return NULL;
}

static struct ghcdebug_error *give_nullary(const struct gd_reference *value,
                                           sqlite3_context *result)
{
    const struct ghcdebug_info *info = value->term.closure.info;
    const struct gd_record *record = NULL;
    bool is_nullary = false;
    if (value->field)
        GD_TRY(gd_reference_record(value, &record));
    else if (ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR)
        GD_TRY(gd_is_nullary(&value->term, &is_nullary));
    if (is_nullary || (record && !record->field_count))
        sqlite3_result_text(result, record ? record->name : gd_constructor_of(info->key).name, -1,
                            SQLITE_TRANSIENT);
    return NULL;
}

static struct ghcdebug_error *plain_value(struct gd_reference *value, sqlite3_value *which,
                                          sqlite3_context *result)
{
    GD_TRY(gd_need_payloads(value->side->heap, "given as values"));
    if (which)
        GD_TRY(move_to_field(value, which));
    GD_TRY(gd_reference_open(value));
    if (!value->side)
        return NULL;
    struct gd_number number = value->number;
    bool is_string = false;
    if (value->field)
        GD_TRY(gd_field_number(&value->term, value->field, &number));
    if (!number.kind)
        GD_TRY(gd_term_number(&value->term, &number));
    if (number.kind)
        return give_number(value->side->reader, &number, result);
    GD_TRY(give_string(&value->term, result, &is_string));
    return is_string ? NULL : give_nullary(value, result);
}

static struct ghcdebug_error *show(struct gd_reference *value, sqlite3_value *depth,
                                   sqlite3_context *result)
{
    struct ghcdebug_show_opts opts = {.size = sizeof opts,
                                      .depth = depth ? (uint64_t)sqlite3_value_int64(depth) : 0};
    struct gd_shown shown = {{value->term.closure.address, value->number, NULL}, value->field};
    char *text;
    GD_TRY(gd_show(value->side->reader, shown, &opts, &text));
    sqlite3_result_text(result, text, -1, g_free);
    return NULL;
}

static struct ghcdebug_error *count_of(struct gd_reference *value, sqlite3_value *unused,
                                       sqlite3_context *result)
{
    (void)unused;
    struct gd_length length;
    GD_TRY(gd_reference_open(value));
    if (!value->term.form ||
        !(gd_term_has_elements(&value->term) || gd_term_is(&value->term, GD_KIND_STRING)))
        return NULL;
    GD_TRY(gd_term_length(&value->term, UINT64_MAX, &length));
    sqlite3_result_int64(result, (int64_t)length.count);
    return NULL;
}

static struct ghcdebug_error *is_thunk(struct gd_reference *value, sqlite3_value *unused,
                                       sqlite3_context *result)
{
    (void)unused;
    sqlite3_result_int(result, gd_reference_has_closure(value) &&
                                   ghcdebug_type_family(value->term.closure.info->type) ==
                                       GHCDEBUG_FAMILY_THUNK);
    return NULL;
}

/* A static value such as Nothing is in no graph, and holds nothing. */
static struct ghcdebug_error *unless_static(const struct gd_reference *value,
                                            struct ghcdebug_error *err)
{
    if (ghcdebug_error_code(err) != GHCDEBUG_ERR_NOT_FOUND ||
        !(value->term.closure.flags & GHCDEBUG_CLOSURE_STATIC))
        return err;
    ghcdebug_error_free(err);
    return NULL;
}

static struct ghcdebug_error *retained(struct gd_reference *value, sqlite3_value *unused,
                                       sqlite3_context *result)
{
    (void)unused;
    struct ghcdebug_stats stats = {0};
    if (!gd_reference_has_closure(value))
        return NULL;
    GD_TRY(gd_side_graph(value->side));
    GD_TRY(unless_static(
        value, ghcdebug_graph_retained(value->side->graph, value->term.closure.address, &stats)));
    sqlite3_result_int64(result, (int64_t)stats.size);
    return NULL;
}

/* A string goes without its length, so that those of one field can be grouped by their path. */
static char *route_text(const struct ghcdebug_route *route, const struct gd_field *field)
{
    GString *text = g_string_new(NULL);
    for (uint64_t i = 0; i < route->step_count; i++) {
        const struct ghcdebug_route_step *step = route->steps[i];
        bool is_string = !step->via && strcmp(step->kind, "string") == 0;
        g_string_append_printf(text, "%s%s", i ? " -> " : "", is_string ? step->name : step->text);
    }
    if (field && field->name)
        g_string_append_printf(text, ".%s", field->name);
    return g_string_free(text, false);
}

static struct ghcdebug_error *path(struct gd_reference *value, sqlite3_value *unused,
                                   sqlite3_context *result)
{
    (void)unused;
    struct ghcdebug_retainers *paths = NULL;
    if (value->number.kind)
        return NULL;
    GD_TRY(gd_side_graph(value->side));
    GD_TRY(unless_static(
        value, ghcdebug_graph_path(value->side->graph, value->term.closure.address, &paths)));
    if (paths)
        sqlite3_result_text(
            result, route_text(ghcdebug_retainers_path(paths, 0)->route, value->field), -1, g_free);
    ghcdebug_retainers_free(paths);
    return NULL;
}

static const struct function {
    const char *name;
    int least, most; /* Arguments. */
    function_fn *run;
} functions[] = {
    {"field", 2, 2, field},       {"value", 1, 2, plain_value}, {"show", 1, 2, show},
    {"count_of", 1, 1, count_of}, {"is_thunk", 1, 1, is_thunk}, {"retained", 1, 1, retained},
    {"path", 1, 1, path},
};

struct binding {
    struct ghcdebug_query *query;
    function_fn *run;
};

static void call(sqlite3_context *result, int count, sqlite3_value **arguments)
{
    const struct binding *binding = sqlite3_user_data(result);
    struct gd_reference value;
    struct ghcdebug_error *err = gd_reference_read(binding->query, arguments[0], &value);
    if (!err && value.side)
        err = binding->run(&value, count > 1 ? arguments[1] : NULL, result);
    if (err)
        sqlite3_result_error_code(result, gd_query_fail(binding->query, err));
}

int gd_add_functions(struct ghcdebug_query *query)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        struct binding binding = {query, functions[i].run};
        for (int count = functions[i].least; count <= functions[i].most && !code; count++)
            code = sqlite3_create_function_v2(
                query->db, functions[i].name, count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                g_memdup2(&binding, sizeof binding), call, NULL, NULL, g_free);
    }
    return code;
}
