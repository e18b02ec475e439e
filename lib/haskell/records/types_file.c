/* Reading and writing types files. */
#include "haskell/records/types_file.h"

#include "base/file.h"
#include "haskell/records/shelf.h"

#include <ghcdebug/types.h>
#include <inttypes.h>

#define MOST_FILE_BYTES (256 * GD_MIB)

static char *take_word(char **line)
{
    char *word = strsep(line, "\t");
    return word ? word : "";
}

static void take_binary(struct gd_types_file *file, char *line)
{
    struct gd_binary binary = {.name = take_word(&line)};
    g_strlcpy(binary.build_id, take_word(&line), sizeof binary.build_id);
    binary.linked_ns = strtoll(take_word(&line), NULL, 10);
    g_array_append_val(file->binaries, binary);
}

static void take_module(char *line, struct gd_offer *module)
{
    module->path = take_word(&line);
    module->release.series = (uint32_t)strtoul(take_word(&line), NULL, 10);
    module->release.patch = (uint32_t)strtoul(take_word(&line), NULL, 10);
    module->has_object = *take_word(&line) != '\0';
    const char *digest = take_word(&line);
    module->digest = *digest ? digest : NULL;
}

static bool take_record(struct gd_types_file *file, char *line, struct gd_offer offer)
{
    offer.anchor = strtoull(take_word(&line), NULL, 16);
    offer.changed_ns = strtoll(take_word(&line), NULL, 10);
    const char *colon = line ? strchr(line, ':') : NULL;
    if (!colon || !offer.path)
        return false;
    offer.recipe = line;
    g_autofree char *name = g_strndup(colon + 1, strcspn(colon + 1, "\t"));
    GArray *offers = g_hash_table_lookup(file->offers, name);
    if (!offers)
        g_hash_table_insert(file->offers, g_steal_pointer(&name),
                            offers = g_array_new(FALSE, FALSE, sizeof offer));
    g_array_append_val(offers, offer);
    return true;
}

/* Returns whether it reached the last line. It skips the kinds of line that it does not know. */
static bool take_lines(struct gd_types_file *file)
{
    struct gd_offer module = {0};
    for (char *rest = file->text, *line; (line = strsep(&rest, "\r\n"));) {
        const char *kind = take_word(&line);
        if (strcmp(kind, "end") == 0)
            return true;
        if (strcmp(kind, "binary") == 0)
            take_binary(file, line);
        if (strcmp(kind, "module") == 0)
            take_module(line, &module);
        if (strcmp(kind, "record") == 0 && !take_record(file, line, module))
            break;
    }
    return false;
}

struct ghcdebug_error *gd_types_file_parse(char *text, const char *name, struct gd_types_file **out)
{
    struct gd_types_file *file = g_new(struct gd_types_file, 1);
    *file = (struct gd_types_file){.text = text,
                                   .offers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                                   (GDestroyNotify)g_array_unref),
                                   .binaries = g_array_new(FALSE, FALSE, sizeof(struct gd_binary))};
    uint64_t version = g_str_has_prefix(text, GD_TYPES_MAGIC)
                           ? strtoull(text + strlen(GD_TYPES_MAGIC), NULL, 10)
                           : 0;
    if (version == GD_TYPES_VERSION && take_lines(file)) {
        *out = file;
        return NULL;
    }
    gd_types_file_free(file);
    return version > GD_TYPES_VERSION
               ? gd_error(GHCDEBUG_ERR_UNSUPPORTED, "%s is from a newer ghcdebug; upgrade", name)
               : gd_error(GHCDEBUG_ERR_BAD_FILE, "%s is damaged or cut short; write it again",
                          name);
}

struct ghcdebug_error *gd_types_file_read(const char *path, struct gd_types_file **out)
{
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size > MOST_FILE_BYTES)
        return gd_error(GHCDEBUG_ERR_LIMIT, "%s is over the limit of 256 MiB", path);
    char *text;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return gd_error(GHCDEBUG_ERR_IO, "%s", failure->message);
    return gd_types_file_parse(text, path, out);
}

void gd_types_file_free(struct gd_types_file *file)
{
    if (!file)
        return;
    g_hash_table_destroy(file->offers);
    g_array_unref(file->binaries);
    g_free(file->text);
    g_free(file);
}

struct writer {
    const struct gd_env *env;
    struct gd_shelf shelf;
    GString *out;
    uint64_t records;
};

static void write_binaries(GString *out, const struct gd_folder *folder)
{
    for (size_t i = 0; i < folder->programs->len; i++) {
        struct gd_binary binary;
        if (gd_binary_at(folder->programs->pdata[i], &binary) && !strpbrk(binary.name, "\t\r\n"))
            g_string_append_printf(out, "binary\t%s\t%s\t%" PRId64 "\n", binary.name,
                                   binary.build_id, binary.linked_ns);
    }
}

static void write_type(struct writer *writer, const struct gd_hi_declaration *type)
{
    const struct gd_interface *interface = type->interface;
    const struct gd_object *object = interface->file->object;
    struct gd_imports imports = gd_shelf_imports(&writer->shelf, interface->release);
    for (size_t tag = 0; tag < type->count; tag++) {
        writer->shelf.newest_ns = interface->file->modified_ns;
        g_autofree char *recipe = gd_recipe_of(&imports, type, tag);
        g_autofree char *key = g_strdup_printf("%s:%s.%s", interface->package, interface->module,
                                               type->constructors[tag].name);
        void *anchor = NULL;
        if (!recipe)
            gd_notice(writer->env, "left out %s: the type of an unpacked field was not found", key);
        if (!recipe ||
            (object && !g_hash_table_lookup_extended(object->anchors, key, NULL, &anchor)))
            continue;
        g_string_append_printf(writer->out, "record\t%zx\t%" PRId64 "\t%s\n",
                               GPOINTER_TO_SIZE(anchor), writer->shelf.newest_ns, recipe);
        writer->records++;
    }
}

static struct ghcdebug_error *write_module(struct writer *writer, struct gd_hi_file *file)
{
    gd_hi_file_open(file);
    const struct gd_object *object = file->object;
    if (!file->release.series || (object && !object->package))
        return NULL;
    const struct gd_interface *interface = gd_shelf_file(&writer->shelf, file);
    if (!interface)
        return g_steal_pointer(&writer->shelf.failure);
    g_autofree char *path =
        g_strdelimit(g_strdup(file->path + strlen(file->folder->path)), "\t\r\n", ' ');
    g_string_append_printf(writer->out, "module\t%s\t%u\t%u\t%s\t%s\n", path, file->release.series,
                           file->release.patch, object ? object->package : "",
                           object && object->digest ? object->digest : "");
    for (size_t i = 0; i < interface->declarations->len; i++)
        write_type(writer, &g_array_index(interface->declarations, struct gd_hi_declaration, i));
    return NULL;
}

/* An old build by a compiler that is gone must not spoil the rest. */
static struct ghcdebug_error *write_modules(struct writer *writer, const struct gd_folder *folder)
{
    g_autoptr(GHashTable) reasons = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < folder->files->len; i++) {
        GD_TRY(gd_progress(writer->env, "reading", i, folder->files->len));
        struct gd_hi_file *file = folder->files->pdata[i];
        struct ghcdebug_error *err = write_module(writer, file);
        if (err && g_hash_table_add(reasons, g_strdup(ghcdebug_error_message(err))))
            gd_notice(writer->env, "left out %s, and any like it: %s", file->path,
                      ghcdebug_error_message(err));
        ghcdebug_error_free(err);
    }
    GD_TRY(gd_check_cancel(writer->env));
    if (writer->shelf.compilers.barred)
        return gd_error(GHCDEBUG_ERR_TIMEOUT, "the compiler did not finish in time");
    if (!writer->records)
        return gd_error(GHCDEBUG_ERR_MISSING, "no constructor could be read from %s", folder->path);
    return NULL;
}

static struct ghcdebug_error *write_folder(const struct gd_env *env, const struct gd_folder *folder,
                                           const char *path, uint64_t *records)
{
    if (folder->cut_short)
        return gd_error(GHCDEBUG_ERR_LIMIT, "%s has too many files; name the build's own folder",
                        folder->path);
    if (!folder->files->len)
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "%s has no interface files (.hi); build the program first", folder->path);
    g_autoptr(GString) out = g_string_new(GD_TYPES_MAGIC G_STRINGIFY(GD_TYPES_VERSION) "\n");
    struct writer writer = {.env = env, .out = out};
    gd_shelf_init(&writer.shelf, env, false);
    write_binaries(out, folder);
    struct ghcdebug_error *err = write_modules(&writer, folder);
    gd_shelf_clear(&writer.shelf);
    GD_TRY(err);
    g_string_append(out, "end\n");
    if (records)
        *records = writer.records;
    return gd_replace_file(path, out->str, out->len, GD_SHARED);
}

struct ghcdebug_error *ghcdebug_write_types(const char *folder_path, const char *path,
                                            const struct ghcdebug_target_opts *opts,
                                            uint64_t *constructors)
{
    struct gd_env env;
    GD_TRY(gd_env_init(&env, opts));
    struct gd_folder *folder = gd_folder_search(folder_path, GD_FOLDER_NAMED);
    struct ghcdebug_error *err =
        folder ? write_folder(&env, folder, path, constructors)
               : gd_error(GHCDEBUG_ERR_USAGE,
                          "%s is no folder; name the one with the build's interface files, such as "
                          "dist-newstyle or .stack-work",
                          folder_path);
    gd_folder_free(folder);
    gd_env_deinit(&env);
    return err;
}
