#include "haskell/records/folder.h"

#include "haskell/records/compiler.h"

#include <dirent.h>

/* Directory entries. A binary may lie in a home folder, whose search must go unnoticed. */
#define MOST_ENTRIES 500000
#define MOST_ENTRIES_BESIDE 5000
#define MOST_FILES_TO_SEARCH_FOR_MAIN 200

static void free_file(void *data)
{
    struct gd_hi_file *file = data;
    gd_object_free(file->object);
    g_free(file->path);
    g_free(file);
}

static void add_entry(struct gd_folder *folder, const char *parent, const struct dirent *entry,
                      GPtrArray *queue)
{
    const char *name = entry->d_name, *suffix = strrchr(name, '.');
    g_autofree char *path = g_build_filename(parent, name, NULL);
    struct stat status;
    if (entry->d_type == DT_DIR ||
        (entry->d_type == DT_UNKNOWN && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))) {
        if (*name != '.' || strcmp(name, ".stack-work") == 0)
            g_ptr_array_add(queue, g_steal_pointer(&path));
    } else if (!suffix) {
        g_ptr_array_add(folder->programs, g_steal_pointer(&path));
    } else if (strcmp(suffix, ".hi") == 0 || g_str_has_suffix(suffix, "_hi")) {
        struct gd_hi_file file = {.folder = folder, .suffix = strrchr(path, '.')};
        file.path = g_steal_pointer(&path);
        g_ptr_array_add(folder->files, g_memdup2(&file, sizeof file));
    }
}

struct gd_folder *gd_folder_search(const char *path, enum gd_folder_kind kind)
{
    char *real = g_file_test(path, G_FILE_TEST_IS_DIR) ? realpath(path, NULL) : NULL;
    if (!real)
        return NULL;
    struct gd_folder *folder = g_new(struct gd_folder, 1);
    *folder = (struct gd_folder){.path = real,
                                 .kind = kind,
                                 .files = g_ptr_array_new_with_free_func(free_file),
                                 .programs = gd_pool_new()};
    g_autoptr(GPtrArray) queue = gd_pool_new();
    g_ptr_array_add(queue, g_strdup(real));
    size_t left = kind == GD_FOLDER_BESIDE ? MOST_ENTRIES_BESIDE : MOST_ENTRIES;
    for (size_t i = 0; left && i < queue->len; i++) {
        DIR *listing = opendir(queue->pdata[i]);
        for (const struct dirent *entry; listing && left && (entry = readdir(listing)); left--)
            add_entry(folder, queue->pdata[i], entry, queue);
        if (listing)
            closedir(listing);
    }
    folder->cut_short = !left;
    return folder;
}

/* Each package of a stack project has a .stack-work of its own. */
static char *stack_project_of(const char *package)
{
    g_autofree char *folder = g_strdup(package);
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        g_autofree char *settings = g_build_filename(folder, "stack.yaml", NULL);
        if (g_file_test(settings, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&folder);
    }
    return g_build_filename(package, ".stack-work", NULL);
}

/* Cabal builds in ROOT/build/PLATFORM/ghc-VERSION/..., whatever ROOT is called, or in dist/build.
 */
static char *build_tree_of(const char *binary)
{
    g_autofree char *path = g_strdup(binary);
    char *part = g_strrstr(path, "/.stack-work/");
    if (part) {
        *part = '\0';
        return stack_project_of(path);
    }
    for (part = path; (part = strstr(part, "/build/")); part++) {
        char *compiler = strchr(part + strlen("/build/"), '/');
        if (compiler && g_str_has_prefix(compiler, "/ghc-") && strchr(compiler + 1, '/'))
            return g_strndup(path, (size_t)(strchr(compiler + 1, '/') - path));
    }
    part = g_strrstr(path, "/dist/build/");
    return part ? g_strndup(path, (size_t)(part - path) + strlen("/dist/build")) : NULL;
}

struct gd_folder *gd_folder_of_binary(const char *binary)
{
    if (!binary || *binary != '/')
        return NULL;
    g_autofree char *tree = build_tree_of(binary), *parent = g_path_get_dirname(binary);
    return tree ? gd_folder_search(tree, GD_FOLDER_BUILD_TREE)
                : gd_folder_search(parent, GD_FOLDER_BESIDE);
}

void gd_folder_free(struct gd_folder *folder)
{
    if (!folder)
        return;
    g_ptr_array_unref(folder->files);
    g_ptr_array_unref(folder->programs);
    g_free(folder->path);
    g_free(folder);
}

void gd_hi_file_open(struct gd_hi_file *file)
{
    struct stat status;
    if (file->opened || stat(file->path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    file->opened = true;
    file->release = gd_release_of_file(file->path);
    file->modified_ns = gd_modified_at(&status);
    g_autofree char *object =
        g_strdup_printf("%.*so", (int)(strlen(file->path) - strlen("hi")), file->path);
    file->object = gd_object_read(object);
}

/* Outside a build tree the interface of Main is named after its source file, whatever that is. Its
 * table of strings then has the module's name, after the length. */
static bool mentions_main(const struct gd_hi_file *file)
{
    struct stat status;
    g_autofree char *bytes = NULL;
    gsize size;
    return stat(file->path, &status) == 0 && S_ISREG(status.st_mode) &&
           (uint64_t)status.st_size < 16 * GD_MIB &&
           g_file_get_contents(file->path, &bytes, &size, NULL) && memmem(bytes, size, "\4Main", 5);
}

GPtrArray *gd_folder_files_of(const struct gd_folder *folder, const char *module)
{
    GPtrArray *found = g_ptr_array_new();
    g_autofree char *ending = g_strdelimit(g_strconcat("/", module, NULL), ".", '/');
    size_t length = strlen(ending);
    bool any_name = strcmp(module, "Main") == 0 && folder->kind != GD_FOLDER_BUILD_TREE;
    for (size_t i = 0; i < folder->files->len; i++) {
        struct gd_hi_file *file = folder->files->pdata[i];
        if (((size_t)(file->suffix - file->path) < length ||
             memcmp(file->suffix - length, ending, length) != 0) &&
            !(any_name && i < MOST_FILES_TO_SEARCH_FOR_MAIN && mentions_main(file)))
            continue;
        gd_hi_file_open(file);
        if (file->release.series)
            g_ptr_array_add(found, file);
    }
    return found;
}
