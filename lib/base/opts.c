#include "base/opts.h"

#include "base/error.h"

#include <glib.h>

/* The caller is given `words`, which is the struct itself. Each of its fields is one word. */
struct opts {
    const char *kind;
    GStringChunk *texts;
    GData *lists; /* A GArray for each list that has been added to, by its field's name. */
    uint64_t words[];
};

static struct opts *opts_of(void *words)
{
    return (struct opts *)((char *)words - offsetof(struct opts, words));
}

struct ghcdebug_error *ghcdebug_opts_new(const char *kind, void **out)
{
    const struct gd_opt_field *field = gd_opt_fields;
    while (field->kind && g_strcmp0(field->kind, kind) != 0)
        field++;
    if (!field->kind)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "there is no struct ghcdebug_%s_opts; give a kind such as 'target'",
                        kind ? kind : "");
    struct opts *opts = g_malloc0(sizeof *opts + field->struct_size);
    opts->kind = field->kind;
    opts->texts = g_string_chunk_new(256);
    opts->words[0] = field->struct_size;
    *out = opts->words;
    return NULL;
}

void ghcdebug_opts_free(void *opts)
{
    if (!opts)
        return;
    g_string_chunk_free(opts_of(opts)->texts);
    g_datalist_clear(&opts_of(opts)->lists);
    g_free(opts_of(opts));
}

static struct ghcdebug_error *find_field(const struct opts *opts, const char *name, bool by_pointer,
                                         const struct gd_opt_field **out)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct gd_opt_field *field = gd_opt_fields; field->kind; field++) {
        bool is_pointer = field->type == GD_OPT_POINTER || field->type == GD_OPT_POINTERS;
        if (strcmp(field->kind, opts->kind) != 0 || is_pointer != by_pointer)
            continue;
        if (g_strcmp0(field->name, name) == 0) {
            *out = field;
            return NULL;
        }
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", field->name);
    }
    return gd_error(GHCDEBUG_ERR_USAGE, "'%s' is no %s option that takes %s; those are: %s",
                    name ? name : "", opts->kind, by_pointer ? "a pointer" : "text",
                    known->len ? known->str : "none");
}

/* Sets a field to the one word at `value`, or adds `size` bytes to its list. */
static void put(struct opts *opts, const struct gd_opt_field *field, const void *value, guint size)
{
    uint64_t *word = &opts->words[field->offset / sizeof *word];
    if (field->type < GD_OPT_TEXTS) {
        uint64_t flags = strcmp(field->name, "flags") == 0 ? *word : 0;
        memcpy(word, value, sizeof *word);
        *word |= flags;
        return;
    }
    GArray *list = g_datalist_get_data(&opts->lists, field->name);
    if (!list) {
        list = g_array_new(TRUE, FALSE, size);
        g_datalist_set_data_full(&opts->lists, field->name, list, (GDestroyNotify)g_array_unref);
    }
    word[0] = (uintptr_t)g_array_append_vals(list, value, 1)->data;
    if (field->type >= GD_OPT_NUMBERS)
        word[1] = list->len;
}

static struct ghcdebug_error *read_number(const char *text, uint64_t *out)
{
    for (const struct gd_constant *constant = gd_constants; constant->name; constant++) {
        if (strcmp(constant->name, text) == 0) {
            *out = constant->value;
            return NULL;
        }
    }
    bool hex = g_str_has_prefix(text, "0x");
    if (g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, 0, UINT64_MAX, out, NULL))
        return NULL;
    return gd_error(GHCDEBUG_ERR_USAGE, "'%s' is neither a whole number nor a GHCDEBUG_ constant",
                    text);
}

static struct ghcdebug_error *add_filter(struct opts *opts, const struct gd_opt_field *field,
                                         const char *text)
{
    struct ghcdebug_filter filter = {.inverted = *text == '!'};
    g_auto(GStrv) parts = g_strsplit(text + filter.inverted, "=", 2);
    if (g_strv_length(parts) < 2)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "'%s' is no filter; write it like GHCDEBUG_FILTER_KEY=Main.Rec", text);
    GD_TRY(read_number(parts[0], &filter.kind));
    if (filter.kind == GHCDEBUG_FILTER_SIZE || filter.kind == GHCDEBUG_FILTER_ADDRESS)
        GD_TRY(read_number(parts[1], &filter.number));
    else
        filter.text = g_string_chunk_insert(opts->texts, parts[1]);
    put(opts, field, &filter, sizeof filter);
    return NULL;
}

struct ghcdebug_error *ghcdebug_opts_set(void *opts, const char *field, const char *value)
{
    struct opts *self = opts_of(opts);
    const struct gd_opt_field *found;
    GD_TRY(find_field(self, field, false, &found));
    if (!value)
        return gd_error(GHCDEBUG_ERR_USAGE, "the option '%s' was given no value", field);
    if (found->type == GD_OPT_FILTERS)
        return add_filter(self, found, value);
    uint64_t word;
    if (found->type == GD_OPT_TEXT || found->type == GD_OPT_TEXTS)
        word = (uintptr_t)g_string_chunk_insert(self->texts, value);
    else
        GD_TRY(read_number(value, &word));
    put(self, found, &word, sizeof word);
    return NULL;
}

struct ghcdebug_error *ghcdebug_opts_set_pointer(void *opts, const char *field, const void *pointer)
{
    const struct gd_opt_field *found;
    GD_TRY(find_field(opts_of(opts), field, true, &found));
    put(opts_of(opts), found, &pointer, sizeof pointer);
    return NULL;
}
