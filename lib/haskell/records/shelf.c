#include "haskell/records/shelf.h"

#include <unistd.h>

void gd_shelf_init(struct gd_shelf *shelf, const struct gd_env *env, bool profiled)
{
    *shelf = (struct gd_shelf){
        .profiled = profiled,
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)gd_interface_free),
        .by_release = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)gd_packages_free),
    };
    gd_compilers_init(&shelf->compilers, env);
}

void gd_shelf_clear(struct gd_shelf *shelf)
{
    g_hash_table_destroy(shelf->by_path);
    g_hash_table_destroy(shelf->by_release);
    gd_compilers_clear(&shelf->compilers);
    ghcdebug_error_free(shelf->failure);
}

static struct gd_packages *packages_of(struct gd_shelf *shelf, struct gd_release release)
{
    void *key = GSIZE_TO_POINTER((uint64_t)release.series << 32 | release.patch);
    if (!g_hash_table_contains(shelf->by_release, key))
        g_hash_table_insert(shelf->by_release, key, gd_packages_new(&shelf->compilers, release));
    return g_hash_table_lookup(shelf->by_release, key);
}

/* Root hands such a file to a compiler that runs as its owner. Others cannot, so they must ask. */
static struct ghcdebug_error *read_file(struct gd_shelf *shelf, const char *path, bool asked_for,
                                        struct gd_interface **out)
{
    g_autofree char *real = realpath(path, NULL);
    struct gd_release release = real ? gd_release_of_file(real) : (struct gd_release){0};
    if (!release.series)
        return gd_error(GHCDEBUG_ERR_BAD_FILE, "%s is no interface file", path);
    if (!asked_for && geteuid() != 0 && gd_path_controller(real) != geteuid())
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "another user can change %s; if you trust them, give `types` its folder",
                        path);
    return gd_compiler_read(&shelf->compilers, release, real, NULL, out);
}

/* Remembers a failure too, unless the compiler was only barred for the while. */
static struct gd_interface *put(struct gd_shelf *shelf, const char *path,
                                struct ghcdebug_error *err, struct gd_interface *interface)
{
    if (!err || !shelf->compilers.barred)
        g_hash_table_insert(shelf->by_path, g_strdup(path), interface);
    shelf->failure = gd_first_error(shelf->failure, err);
    return interface;
}

const struct gd_interface *gd_shelf_file(struct gd_shelf *shelf, const struct gd_hi_file *file)
{
    void *kept;
    shelf->newest_ns = MAX(shelf->newest_ns, file->modified_ns);
    if (g_hash_table_lookup_extended(shelf->by_path, file->path, NULL, &kept))
        return kept;
    struct gd_interface *interface = NULL;
    struct ghcdebug_error *err =
        read_file(shelf, file->path, file->folder->kind == GD_FOLDER_NAMED, &interface);
    if (interface) {
        interface->file = file;
        interface->package = file->object && file->object->package ? file->object->package : "main";
    }
    return put(shelf, file->path, err, interface);
}

/* All ways have the same records, but a package need not be installed in all. */
static char *path_in_package(const struct gd_shelf *shelf, const struct gd_package *package,
                             const char *module)
{
    g_autofree char *name = g_strdelimit(g_strdup(module), ".", '/');
    const char *const suffixes[] = {shelf->profiled ? "p_hi" : "hi", "hi", "dyn_hi"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.%s", package->folder, name, suffixes[i]);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    /* A compiler in a container sees files that we do not. */
    return g_strdup_printf("%s/%s.hi", package->folder, name);
}

static const struct gd_interface *from_package(struct gd_shelf *shelf,
                                               const struct gd_package *package, const char *module)
{
    g_autofree char *path = path_in_package(shelf, package, module);
    void *kept;
    if (g_hash_table_lookup_extended(shelf->by_path, path, NULL, &kept))
        return kept;
    struct gd_interface *interface = NULL;
    struct ghcdebug_error *err =
        package->abi
            ? gd_compiler_read(&shelf->compilers, package->release, path, package->abi, &interface)
            : read_file(shelf, path, true, &interface);
    if (interface)
        interface->package = package->key_name;
    return put(shelf, path, err, interface);
}

const struct gd_interface *gd_shelf_installed(struct gd_shelf *shelf, struct gd_release release,
                                              const char *name, const char *module)
{
    const struct gd_package *package = gd_package_named(packages_of(shelf, release), name);
    return package && gd_package_defines(package, module) ? from_package(shelf, package, module)
                                                          : NULL;
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* A project may have a module of one name in several packages, and in several builds of each. */
static const struct gd_hi_file *nearest_file(const struct gd_hi_file *to, const char *module)
{
    g_autoptr(GPtrArray) files = gd_folder_files_of(to->folder, module);
    const struct gd_hi_file *nearest = NULL;
    size_t best = 0;
    for (size_t i = 0; i < files->len; i++) {
        const struct gd_hi_file *file = files->pdata[i];
        size_t nearness =
            2 * common_length(file->path, to->path) + !strcmp(file->suffix, to->suffix);
        if (nearness > best && gd_releases_agree(file->release, to->release)) {
            nearest = file;
            best = nearness;
        }
    }
    return nearest;
}

static const struct gd_interface *find_import(void *context, const struct gd_interface *from,
                                              const char *module)
{
    struct gd_shelf *shelf = context;
    const struct gd_hi_file *file = from->file ? nearest_file(from->file, module) : NULL;
    const struct gd_interface *found =
        file         ? gd_shelf_file(shelf, file)
        : from->file ? NULL
                     : gd_shelf_installed(shelf, from->release, from->package, module);
    if (file || found)
        return found && strcmp(found->module, module) == 0 ? found : NULL;
    const struct gd_package *package =
        gd_package_with_module(packages_of(shelf, from->release), from->packages, module);
    return package ? from_package(shelf, package, module) : NULL;
}

struct gd_imports gd_shelf_imports(struct gd_shelf *shelf, struct gd_release release)
{
    return (struct gd_imports){find_import, shelf, packages_of(shelf, release)->wired_in};
}
