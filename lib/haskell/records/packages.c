#include "haskell/records/packages.h"

struct gd_packages *gd_packages_new(struct gd_compilers *compilers, struct gd_release release)
{
    struct gd_packages *packages = g_new(struct gd_packages, 1);
    GPtrArray *stores = gd_pool_new();
    *packages = (struct gd_packages){
        .compilers = compilers,
        .release = release,
        .wired_in = gd_interface_wired_in(release),
        .pool = gd_pool_new(),
        .stores = stores,
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .by_version = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autofree char *version = gd_release_text(release);
    gd_add_matches(stores, g_getenv("CABAL_DIR"), "store/ghc-%s*/package.db", version);
    gd_add_matches(stores, g_getenv("XDG_STATE_HOME"), "cabal/store/ghc-%s*/package.db", version);
    gd_add_matches(stores, g_getenv("STACK_ROOT"), "snapshots/*/*/%s/pkgdb", version);
    for (char *const *home = compilers->homes; *home; home++) {
        gd_add_matches(stores, *home, ".cabal/store/ghc-%s*/package.db", version);
        gd_add_matches(stores, *home, ".local/state/cabal/store/ghc-%s*/package.db", version);
        gd_add_matches(stores, *home, ".stack/snapshots/*/*/%s/pkgdb", version);
    }
    return packages;
}

void gd_packages_free(struct gd_packages *packages)
{
    g_hash_table_destroy(packages->by_name);
    g_hash_table_destroy(packages->by_version);
    g_ptr_array_unref(packages->stores);
    g_ptr_array_unref(packages->pool);
    gd_interface_free(packages->wired_in);
    g_free(packages);
}

/* A value goes on through the indented lines. This puts one space between its words. */
static char *value_of(GPtrArray *pool, const char *description, const char *field)
{
    g_autofree char *label = g_strconcat("\n", field, ":", NULL);
    const char *at = strstr(description, label);
    GString *value = g_string_new(NULL);
    for (at = at ? at + strlen(label) : ""; *at && (at[0] != '\n' || at[1] == ' '); at++) {
        if (!strchr(" \n,", *at))
            g_string_append_c(value, *at);
        else if (value->len && value->str[value->len - 1] != ' ')
            g_string_append_c(value, ' ');
    }
    return gd_pooled(pool, g_strchomp(g_string_free(value, FALSE)));
}

static const char *first_path(char *paths)
{
    bool quoted = *paths == '"';
    paths[quoted + strcspn(paths + quoted, quoted ? "\"" : " ")] = '\0';
    return paths + quoted;
}

static void add_package(struct gd_packages *packages, const char *description, bool in_store)
{
    /* The compiler may call these by their name alone. */
    static const char *const wired_in[] = {
        "base", "ghc", "ghc-bignum", "ghc-internal", "ghc-prim", "template-haskell", NULL};
    GPtrArray *pool = packages->pool;
    const char *name = value_of(pool, description, "name"), *id = value_of(pool, description, "id");
    struct gd_package *package = GD_POOLED(pool, struct gd_package, 1);
    *package = (struct gd_package){
        .id = id,
        .key_name = g_strv_contains(wired_in, name) ? name : id,
        .abi = in_store ? NULL : value_of(pool, description, "abi"),
        .folder = first_path(value_of(pool, description, "import-dirs")),
        .modules =
            gd_pooled(pool, g_strjoin(" ", "", value_of(pool, description, "exposed-modules"),
                                      value_of(pool, description, "hidden-modules"), "", NULL)),
        .depends = value_of(pool, description, "depends"),
        .release = packages->release,
    };
    if (*package->folder != '/')
        return;
    g_hash_table_insert(packages->by_name, (char *)package->id, package);
    g_hash_table_insert(packages->by_name, (char *)package->key_name, package);
    if (!in_store)
        g_hash_table_insert(packages->by_version,
                            g_strjoin("-", name, value_of(pool, description, "version"), NULL),
                            package);
}

/* Takes the text, which may be NULL. */
static void add_dumped(struct gd_packages *packages, char *text)
{
    g_auto(GStrv) descriptions = g_strsplit(text ? text : "", "\n---", -1);
    for (char **description = descriptions; *description; description++)
        add_package(packages, *description, false);
    g_free(text);
}

/* A distribution rebuilds a library under a new id, and leaves the programs that have the old one.
 * The source of one version is the same, and the info table shows up any other unpacking. */
static const struct gd_package *known_as(const struct gd_packages *packages, const char *name)
{
    const struct gd_package *package = g_hash_table_lookup(packages->by_name, name);
    const char *hash = strrchr(name, '-');
    if (package || !hash || strstr(name, "-inplace"))
        return package;
    g_autofree char *version = g_strndup(name, (size_t)(hash - name));
    return g_hash_table_lookup(packages->by_version, version);
}

/* An id stays true once listed, so only one that is missing makes us ask again. */
static void search_compiler(struct gd_packages *packages, const char *name)
{
    if (!packages->read_cache)
        add_dumped(packages, gd_cached_packages(packages->release));
    packages->read_cache = true;
    if (known_as(packages, name) || packages->asked_compiler || packages->compilers->barred ||
        !*name || strstr(name, "-inplace"))
        return;
    char *text = NULL;
    packages->asked_compiler = true;
    ghcdebug_error_free(gd_compiler_packages(packages->compilers, packages->release, &text));
    add_dumped(packages, text);
}

static void search_stores(struct gd_packages *packages, const char *name)
{
    g_hash_table_insert(packages->by_name, gd_pooled(packages->pool, g_strdup(name)), NULL);
    for (size_t i = 0; i < packages->stores->len && !strchr(name, '/'); i++) {
        g_autofree char *path = g_strconcat(packages->stores->pdata[i], "/", name, ".conf", NULL);
        g_autofree char *text = NULL;
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(path, &text, NULL, NULL))
            continue;
        g_autofree char *description = g_strconcat("\n", text, NULL);
        add_package(packages, description, true);
        return;
    }
}

const struct gd_package *gd_package_named(struct gd_packages *packages, const char *name)
{
    if (!g_hash_table_contains(packages->by_name, name))
        search_stores(packages, name);
    if (!g_hash_table_lookup(packages->by_name, name))
        search_compiler(packages, name);
    return known_as(packages, name);
}

/* One that it only passes on is listed as "Module from package:Module". */
bool gd_package_defines(const struct gd_package *package, const char *module)
{
    g_autofree char *word = g_strconcat(" ", module, " ", NULL);
    const char *found = strstr(package->modules, word);
    return found && !g_str_has_prefix(found + strlen(word), "from ");
}

const struct gd_package *gd_package_with_module(struct gd_packages *packages, char *const *names,
                                                const char *module)
{
    g_autoptr(GPtrArray) queue = gd_pool_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (; names && *names; names++)
        g_ptr_array_add(queue, g_strdup(*names));
    for (size_t i = 0; i < queue->len; i++) {
        const struct gd_package *package = gd_package_named(packages, queue->pdata[i]);
        if (!package || !g_hash_table_add(seen, (void *)package))
            continue;
        if (gd_package_defines(package, module))
            return package;
        g_autofree char **depends = g_strsplit(package->depends, " ", -1);
        for (char **name = depends; *name; name++)
            g_ptr_array_add(queue, *name);
    }
    return NULL;
}
