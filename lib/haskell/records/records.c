/* The records of a heap: where each is looked for, and which answer is believed. */
#include "haskell/records/records.h"

#include "haskell/records/atoms.h"
#include "haskell/records/shelf.h"
#include "haskell/records/types_file.h"

#include <inttypes.h>

#define MOST_NOTICES 3
/* A damaged heap could name every installed module. */
#define MOST_SEARCH_NS (UINT64_C(120) * 1000000000)

struct known {
    const struct gd_record *record;
    const char *recipe;
};

/* A folder or a types file. */
struct place {
    struct gd_folder *folder;
    struct gd_types_file *file;
    GHashTable *files_by_module;
    /* Of the one that the caller named. */
    int64_t linked_ns; /* Of the program's own binary, if that is there. */
    bool has_namesake; /* It has a binary of the program's name. */
};

struct records {
    GMutex lock;
    struct ghcdebug_heap *heap;
    struct gd_release release;
    GHashTable *by_info;
    GPtrArray *pool;
    bool is_open; /* The rest is set at the first search. */
    struct gd_shelf shelf;
    struct place named, found;
    char *program_folder; /* May be NULL. */
    GHashTable *verdicts; /* By digest and address. */
    GHashTable *told_of;  /* Modules. */
    uint64_t searched_ns;
};

/* One search. */
struct query {
    const struct ghcdebug_info *info;
    char *package, *module;
    const char *name;
    bool installed_too;
    struct known answer;
    char *problem; /* Why the first answer was refused. */
};

static void refuse(struct query *query, const char *format, ...) GD_PRINTF(2, 3);
static void refuse(struct query *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!query->problem)
        query->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static bool accept(struct records *records, struct query *query, const char *recipe)
{
    const struct gd_record *record =
        recipe ? gd_lay_out(records->pool, recipe, records->release.series, query->info) : NULL;
    if (record)
        query->answer = (struct known){record, gd_pooled(records->pool, g_strdup(recipe))};
    return record != NULL;
}

static void free_files(void *files)
{
    g_ptr_array_unref(files);
}

static void consider_binary(struct place *place, const struct gd_binary *binary,
                            const char *program, const char *build_id)
{
    if (strcmp(binary->build_id, build_id) == 0)
        place->linked_ns = MAX(place->linked_ns, binary->linked_ns);
    place->has_namesake |= g_strcmp0(binary->name, program) == 0;
}

static void find_program(struct place *place, const char *program, const char *build_id)
{
    struct gd_binary binary;
    for (size_t i = 0; place->file && i < place->file->binaries->len; i++)
        consider_binary(place, &g_array_index(place->file->binaries, struct gd_binary, i), program,
                        build_id);
    for (size_t i = 0; place->folder && i < place->folder->programs->len; i++)
        if (gd_binary_at(place->folder->programs->pdata[i], &binary))
            consider_binary(place, &binary, program, build_id);
}

static void open_places(struct records *records)
{
    const struct gd_env *env = gd_heap_env(records->heap);
    const struct gd_source *source = gd_heap_lock_source(records->heap);
    const char *binary = source->module_count ? source->modules->path : NULL;
    const char *build_id = gd_source_build_id(source);
    gd_heap_unlock_source(records->heap);
    gd_shelf_init(&records->shelf, env, source->facts.way & GHCDEBUG_WAY_PROFILED);
    records->is_open = true;
    records->program_folder = binary ? gd_pooled(records->pool, g_path_get_dirname(binary)) : NULL;
    records->found.folder = gd_folder_of_binary(binary);
    if (!env->types)
        return;
    struct place *named = &records->named;
    named->folder = gd_folder_named(env->types);
    struct ghcdebug_error *err =
        named->folder ? NULL : gd_types_file_read(env->types, &named->file);
    if (err)
        gd_notice(env, "%s", ghcdebug_error_message(err));
    else if (named->folder && !named->folder->files->len)
        gd_notice(env, "%s has no interface files (.hi)", env->types);
    if (build_id)
        find_program(named, source->facts.program, build_id);
    ghcdebug_error_free(err);
}

static void offers_of_folder(struct place *place, const struct query *query, GArray *offers)
{
    if (!place->files_by_module)
        place->files_by_module = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_files);
    GPtrArray *files = g_hash_table_lookup(place->files_by_module, query->module);
    if (!files)
        g_hash_table_insert(place->files_by_module, g_strdup(query->module),
                            files = gd_folder_files_of(place->folder, query->module));
    for (size_t i = 0; i < files->len; i++) {
        const struct gd_hi_file *file = files->pdata[i];
        const struct gd_object *object = file->object;
        void *anchor = NULL;
        if (object &&
            !g_hash_table_lookup_extended(object->anchors, query->info->key, NULL, &anchor))
            continue;
        struct gd_offer offer = {.path = file->path,
                                 .release = file->release,
                                 .digest = object ? object->digest : NULL,
                                 .anchor = GPOINTER_TO_SIZE(anchor),
                                 .has_object = object != NULL,
                                 .file = file};
        g_array_append_val(offers, offer);
    }
}

static void offers_of_file(const struct place *place, const struct query *query, GArray *offers)
{
    const char *key = query->info->key;
    const GArray *all = g_hash_table_lookup(place->file->offers, strchr(key, ':') + 1);
    for (size_t i = 0; all && i < all->len; i++) {
        const struct gd_offer *offer = &g_array_index(all, struct gd_offer, i);
        if (!offer->has_object || g_str_has_prefix(offer->recipe, key))
            g_array_append_vals(offers, offer, 1);
    }
}

static enum gd_verdict verdict_on(struct records *records, const struct query *query,
                                  const struct gd_offer *offer)
{
    uint64_t pointer = query->info->pointer;
    if (!gd_releases_agree(offer->release, records->release))
        return GD_CODE_DIFFERS;
    if (!offer->digest)
        return GD_CODE_UNKNOWN;
    g_autofree char *key =
        g_strdup_printf("%p %" PRIx64, (const void *)offer->digest, pointer - offer->anchor);
    void *verdict;
    if (!g_hash_table_lookup_extended(records->verdicts, key, NULL, &verdict)) {
        verdict =
            GINT_TO_POINTER(gd_code_compare(records->heap, offer->digest, pointer, offer->anchor));
        g_hash_table_insert(records->verdicts, g_steal_pointer(&key), verdict);
    }
    return (enum gd_verdict)GPOINTER_TO_INT(verdict);
}

static bool is_inside(const char *path, const char *folder)
{
    return folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* Whether the file lies where the compiler puts it when nothing says otherwise. */
static bool is_directly_in_folder(const struct query *query, const struct gd_hi_file *file)
{
    size_t depth = 0;
    for (const char *at = file->path + strlen(file->folder->path); *at; at++)
        depth += *at == '/';
    for (const char *at = query->module; *at; at++)
        depth -= *at == '.';
    return depth == 1;
}

/* How likely an offer is to be the program's, where its code cannot tell. 0 rules it out. */
static unsigned likelihood(const struct records *records, const struct query *query,
                           const struct gd_offer *offer)
{
    if (offer->file && offer->file->folder->kind == GD_FOLDER_BESIDE &&
        !is_directly_in_folder(query, offer->file))
        return 0;
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(records->heap);
    g_autofree char *own_folder = g_strdup_printf("/%s-tmp/", facts->program ? facts->program : "");
    bool is_profiled = g_str_has_suffix(offer->path, ".p_hi");
    return 1 + 8U * is_inside(offer->path, records->program_folder) +
           4U * (strstr(offer->path, own_folder) != NULL) +
           2U * (is_profiled == ((facts->way & GHCDEBUG_WAY_PROFILED) != 0)) +
           !g_str_has_suffix(offer->path, ".dyn_hi");
}

/* Leaves the offer whose code is the program's, and returns true, or else the likeliest ones. */
static bool narrow(struct records *records, struct query *query, GArray *offers)
{
    bool contradicted = false;
    unsigned best = 1;
    for (guint i = 0; i < offers->len; i++) {
        struct gd_offer offer = g_array_index(offers, struct gd_offer, i);
        enum gd_verdict verdict = verdict_on(records, query, &offer);
        if (verdict == GD_CODE_SAME) {
            g_array_append_val(g_array_set_size(offers, 0), offer);
            return true;
        }
        unsigned likely = likelihood(records, query, &offer);
        if (verdict == GD_CODE_DIFFERS && likely)
            refuse(query, "%s is stale: the program was built from other code", offer.path);
        if (gd_releases_agree(offer.release, records->release) && likely) {
            contradicted |= verdict == GD_CODE_DIFFERS;
            best = MAX(best, likely);
        }
    }
    for (guint i = offers->len; i-- > 0;) {
        const struct gd_offer *offer = &g_array_index(offers, struct gd_offer, i);
        if (contradicted || !gd_releases_agree(offer->release, records->release) ||
            likelihood(records, query, offer) < best)
            g_array_remove_index(offers, i);
    }
    return false;
}

/* A change can leave the code as it was, or lie in a module from which a field is unpacked, so the
 * times must agree too. Interface files that the caller copied out of a build have lost theirs. */
static bool is_current(struct records *records, struct query *query, const struct place *place,
                       const struct gd_offer *offer, bool same_code)
{
    bool is_named = place == &records->named;
    int64_t linked_ns = place->linked_ns;
    if (!linked_ns && place->has_namesake && !same_code) {
        refuse(query, "%s is stale: it belongs to another build of the program", offer->path);
        return false;
    }
    if (!linked_ns && (!is_named || offer->has_object))
        linked_ns = gd_linked_at(records->heap, query->info->pointer);
    if (linked_ns && MAX(offer->changed_ns, records->shelf.newest_ns) > linked_ns) {
        refuse(query, "%s is stale: it, or an interface that it uses, is newer than the program",
               offer->path);
        return false;
    }
    return linked_ns || same_code || is_named;
}

static char *recipe_in(struct records *records, struct query *query,
                       const struct gd_interface *interface)
{
    if (!interface || strcmp(interface->module, query->module) != 0)
        return NULL;
    struct gd_imports imports = gd_shelf_imports(&records->shelf, interface->release);
    return gd_recipe_named(&imports, interface, query->name);
}

static char *recipe_of_offer(struct records *records, struct query *query,
                             const struct gd_offer *offer)
{
    if (offer->recipe)
        return g_strdup(offer->recipe);
    char *recipe = recipe_in(records, query, gd_shelf_file(&records->shelf, offer->file));
    if (!recipe && records->shelf.failure)
        refuse(query, "%s", ghcdebug_error_message(records->shelf.failure));
    return recipe;
}

static bool search_place(struct records *records, struct query *query, struct place *place)
{
    g_autoptr(GArray) offers = g_array_new(FALSE, FALSE, sizeof(struct gd_offer));
    if (place->folder)
        offers_of_folder(place, query, offers);
    if (place->file)
        offers_of_file(place, query, offers);
    bool same_code = narrow(records, query, offers);
    g_autofree char *agreed = NULL;
    const char *path = NULL;
    for (size_t i = 0; i < offers->len; i++) {
        const struct gd_offer *offer = &g_array_index(offers, struct gd_offer, i);
        records->shelf.newest_ns = 0;
        g_autofree char *recipe = recipe_of_offer(records, query, offer);
        if (!recipe)
            continue;
        if (!is_current(records, query, place, offer, same_code))
            return false;
        if (agreed && strcmp(agreed, recipe) != 0) {
            refuse(query, "%s and %s disagree; give `types` the folder of one", path, offer->path);
            return false;
        }
        g_free(agreed);
        agreed = g_steal_pointer(&recipe);
        path = offer->path;
    }
    if (agreed && !accept(records, query, agreed))
        refuse(query, "%s is stale: its record has another size or number in the program", path);
    return query->answer.record != NULL;
}

static bool search_installed(struct records *records, struct query *query)
{
    if (!query->installed_too || !records->release.series || strcmp(query->package, "main") == 0)
        return false;
    g_autofree char *recipe = recipe_in(
        records, query,
        gd_shelf_installed(&records->shelf, records->release, query->package, query->module));
    if (recipe && !accept(records, query, recipe))
        refuse(query, "the installed package %s has another record of that name", query->package);
    return query->answer.record != NULL;
}

static bool search_wired_in(struct records *records, struct query *query)
{
    static const char *const packages[] = {"ghc-prim", "ghc-bignum", "ghc-internal", "base", NULL};
    if (!g_strv_contains(packages, query->package))
        return false;
    struct gd_imports imports = gd_shelf_imports(&records->shelf, records->release);
    g_autofree char *recipe = *query->name == '('
                                  ? gd_recipe_of_tuple(query->info->key, query->info->pointers)
                                  : gd_recipe_named(&imports, imports.wired_in, query->name);
    return accept(records, query, recipe);
}

static bool search_source(struct records *records, struct query *query)
{
    g_autofree char *recipe = NULL;
    struct gd_source *source = gd_heap_lock_source(records->heap);
    if (source->ops->recipe)
        ghcdebug_error_free(source->ops->recipe(source, query->info->pointer, &recipe));
    gd_heap_unlock_source(records->heap);
    return accept(records, query, recipe);
}

static void tell(struct records *records, const struct query *query)
{
    const struct gd_env *env = gd_heap_env(records->heap);
    if (ghcdebug_cancel_triggered(env->cancel) ||
        !g_hash_table_add(records->told_of, g_strdup(query->module)))
        return;
    guint count = g_hash_table_size(records->told_of);
    if (count <= MOST_NOTICES)
        gd_notice(env, "no field names for %s.%s: %s", query->module, query->name, query->problem);
    else if (count == MOST_NOTICES + 1)
        gd_notice(env, "no field names for more modules");
}

/* A compiler takes far longer than a program should stand still. */
static void search_files(struct records *records, struct query *query)
{
    struct gd_compilers *compilers = &records->shelf.compilers;
    uint64_t start = gd_monotonic_ns();
    bool is_held = gd_heap_lock_source(records->heap)->held_since_ns && !compilers->barred;
    gd_heap_unlock_source(records->heap);
    if (is_held)
        compilers->barred = "the program is held; take a snapshot, or give `types` a types file";
    g_clear_pointer(&records->shelf.failure, ghcdebug_error_free);
    bool found = search_place(records, query, &records->named) ||
                 search_place(records, query, &records->found) || search_installed(records, query);
    if (!found && query->problem)
        tell(records, query);
    if (is_held)
        compilers->barred = NULL;
    records->searched_ns += gd_monotonic_ns() - start;
    if (records->searched_ns > MOST_SEARCH_NS && !compilers->barred) {
        compilers->barred = "the search has taken two minutes";
        gd_notice(compilers->env, "gave up the search for field names; the next goes on from here");
    }
}

static struct known search(struct records *records, const struct ghcdebug_info *info,
                           bool installed_too)
{
    const char *colon = strchr(info->key, ':'), *module;
    if (!colon || !gd_info_of(info)->constructor)
        return (struct known){0};
    const char *name = gd_unqualified(colon + 1, &module);
    /* The interface of a class does not tell what its dictionary is like. */
    if (name == module || g_str_has_prefix(name, "C:"))
        return (struct known){0};
    struct query query = {.info = info,
                          .package = g_strndup(info->key, (size_t)(colon - info->key)),
                          .module = g_strndup(module, (size_t)(name - module) - 1),
                          .name = name,
                          .installed_too = installed_too};
    if (!search_source(records, &query)) {
        if (!records->is_open)
            open_places(records);
        if (!search_wired_in(records, &query))
            search_files(records, &query);
    }
    g_free(query.package);
    g_free(query.module);
    g_free(query.problem);
    return query.answer;
}

static void close_place(struct place *place)
{
    g_clear_pointer(&place->files_by_module, g_hash_table_destroy);
    gd_folder_free(place->folder);
    gd_types_file_free(place->file);
}

static void free_records(void *data)
{
    struct records *records = data;
    if (records->is_open)
        gd_shelf_clear(&records->shelf);
    close_place(&records->named);
    close_place(&records->found);
    g_hash_table_destroy(records->by_info);
    g_hash_table_destroy(records->verdicts);
    g_hash_table_destroy(records->told_of);
    g_ptr_array_unref(records->pool);
    g_mutex_clear(&records->lock);
    g_free(records);
}

static struct records *records_of(struct ghcdebug_heap *heap)
{
    struct gd_attachment *attachment = gd_heap_records(heap);
    if (g_once_init_enter(&attachment->data)) {
        const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
        struct records *records = g_new(struct records, 1);
        *records = (struct records){
            .heap = heap,
            .release = {facts->ghc_version, facts->ghc_patch},
            .by_info = g_hash_table_new_full(NULL, NULL, NULL, g_free),
            .pool = gd_pool_new(),
            .verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
            .told_of = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        };
        g_mutex_init(&records->lock);
        attachment->free = free_records;
        g_once_init_leave(&attachment->data, records);
    }
    return attachment->data;
}

static struct known know(struct ghcdebug_heap *heap, const struct ghcdebug_info *info,
                         bool installed_too)
{
    if (g_strcmp0(gd_heap_env(heap)->types, "none") == 0)
        return (struct known){0};
    struct records *records = records_of(heap);
    g_mutex_lock(&records->lock);
    const struct known *kept = g_hash_table_lookup(records->by_info, info);
    struct known known = kept ? *kept : search(records, info, installed_too);
    if (!kept && (known.record || installed_too))
        g_hash_table_insert(records->by_info, (void *)info, g_memdup2(&known, sizeof known));
    g_mutex_unlock(&records->lock);
    return known;
}

const struct gd_record *gd_record_of(struct ghcdebug_heap *heap, const struct ghcdebug_info *info)
{
    return know(heap, info, true).record;
}

const char *gd_record_recipe(struct ghcdebug_heap *heap, const struct ghcdebug_info *info,
                             bool worth_it)
{
    return know(heap, info, worth_it).recipe;
}
