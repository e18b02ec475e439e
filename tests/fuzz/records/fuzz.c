/* The input is what a compiler printed of an interface, and also a types file. */
#include "../fuzz.h"
#include "haskell/records/recipe.h"
#include "haskell/records/types_file.h"

#define MOST_WORDS 4

static void check_places(const struct gd_record *record, const struct ghcdebug_info *info)
{
    for (uint32_t i = 0; i < record->field_count; i++) {
        const struct gd_field *field = &record->fields[i];
        g_assert(field->pointer + field->pointers <= info->pointers);
        g_assert(field->offset + field->width <= info->non_pointers * GD_WORD);
        for (uint32_t j = 0; j < field->inner_count; j++)
            check_places(&field->inner[j], info);
    }
}

static void lay_out(const char *recipe)
{
    g_autoptr(GPtrArray) pool = gd_pool_new();
    for (uint32_t i = 0; recipe && i < MOST_WORDS * MOST_WORDS; i++) {
        struct ghcdebug_info info = {
            .key = "", .pointers = i / MOST_WORDS, .non_pointers = i % MOST_WORDS};
        const struct gd_record *record = gd_lay_out(pool, recipe, 912, &info);
        if (record)
            check_places(record, &info);
    }
}

static const struct gd_interface *import_itself(void *context, const struct gd_interface *from,
                                                const char *module)
{
    (void)context;
    (void)module;
    return from;
}

static void read_as_interface(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    struct gd_interface_filter filter = {.kept = kept};
    for (char **line = lines; *line; line++)
        gd_interface_filter_line(&filter, *line);
    struct gd_interface *interface = gd_interface_parse(kept->str);
    if (!interface)
        return;
    interface->package = "main";
    struct gd_interface *wired_in = gd_interface_wired_in((struct gd_release){912, 1});
    struct gd_imports imports = {.find = import_itself, .wired_in = wired_in};
    for (size_t i = 0; i < interface->declarations->len; i++) {
        const struct gd_hi_declaration *type =
            &g_array_index(interface->declarations, struct gd_hi_declaration, i);
        g_autofree char *recipe = type->count ? gd_recipe_of(&imports, type, 0) : NULL;
        lay_out(recipe);
    }
    gd_interface_free(wired_in);
    gd_interface_free(interface);
}

static void read_as_types_file(const char *text)
{
    struct gd_types_file *file;
    if (!gd_succeeded(gd_types_file_parse(g_strdup(text), "input", &file)))
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, file->offers);
    for (GArray *offers; g_hash_table_iter_next(&iterator, NULL, (void **)&offers);)
        lay_out(g_array_index(offers, struct gd_offer, 0).recipe);
    gd_types_file_free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    read_as_interface(text);
    read_as_types_file(text);
    return 0;
}
