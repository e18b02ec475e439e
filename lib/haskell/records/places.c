#include "haskell/records/places.h"

#include <inttypes.h>

void gd_refuse_record(struct gd_wanted *wanted, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!wanted->problem)
        wanted->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void consider_binary(struct gd_place *place, const struct gd_binary *binary,
                            const char *program, const char *build_id)
{
    bool is_namesake = g_strcmp0(binary->name, program) == 0;
    if (build_id ? strcmp(binary->build_id, build_id) == 0 : is_namesake)
        place->linked_ns = MAX(place->linked_ns, binary->linked_ns);
    place->has_namesake |= is_namesake;
}

static void find_program(struct gd_place *place, const char *program, const char *build_id)
{
    struct gd_binary binary;
    for (size_t i = 0; place->file && i < place->file->binaries->len; i++)
        consider_binary(place, &g_array_index(place->file->binaries, struct gd_binary, i), program,
                        build_id);
    for (size_t i = 0; place->folder && i < place->folder->programs->len; i++)
        if (gd_binary_at(place->folder->programs->pdata[i], &binary))
            consider_binary(place, &binary, program, build_id);
}

static void open_named(struct gd_place *place, const struct gd_env *env)
{
    place->folder = gd_folder_search(env->types, GD_FOLDER_NAMED);
    struct ghcdebug_error *err =
        place->folder ? NULL : gd_types_file_read(env->types, &place->file);
    if (err)
        gd_notice(env, "%s", ghcdebug_error_message(err));
    else if (place->folder && !place->folder->files->len)
        gd_notice(env, "%s has no interface files (.hi)", env->types);
    ghcdebug_error_free(err);
}

struct gd_places *gd_places_open(struct ghcdebug_heap *heap)
{
    const struct gd_source *source = gd_heap_lock_source(heap);
    const char *binary =
        source->module_count && !source->modules->saved ? source->modules->path : NULL;
    const char *build_id = gd_source_build_id(source);
    gd_heap_unlock_source(heap);
    struct gd_places *places = g_new(struct gd_places, 1);
    *places = (struct gd_places){
        .heap = heap,
        .release = {source->facts.ghc_version, source->facts.ghc_patch},
        .found.folder = gd_folder_of_binary(binary),
        .program_folder = binary ? g_path_get_dirname(binary) : NULL,
        .verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .link_times = g_hash_table_new(NULL, NULL),
    };
    gd_shelf_init(&places->shelf, source->env, source->facts.way & GHCDEBUG_WAY_PROFILED);
    if (source->env->types)
        open_named(&places->named, source->env);
    find_program(&places->named, source->facts.program, build_id);
    return places;
}

static void offers_of_folder(struct gd_place *place, const struct gd_wanted *wanted, GArray *offers)
{
    if (!place->files_by_module)
        place->files_by_module = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                       (GDestroyNotify)g_ptr_array_unref);
    GPtrArray *files = g_hash_table_lookup(place->files_by_module, wanted->module);
    if (!files)
        g_hash_table_insert(place->files_by_module, g_strdup(wanted->module),
                            files = gd_folder_files_of(place->folder, wanted->module));
    for (size_t i = 0; i < files->len; i++) {
        const struct gd_hi_file *file = files->pdata[i];
        const struct gd_object *object = file->object;
        void *anchor = NULL;
        if (object &&
            !g_hash_table_lookup_extended(object->anchors, wanted->info->key, NULL, &anchor))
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

static void offers_of_file(const struct gd_place *place, const struct gd_wanted *wanted,
                           GArray *offers)
{
    const char *key = wanted->info->key;
    const GArray *all = g_hash_table_lookup(place->file->offers, strchr(key, ':') + 1);
    for (size_t i = 0; all && i < all->len; i++) {
        const struct gd_offer *offer = &g_array_index(all, struct gd_offer, i);
        if (!offer->has_object || g_str_has_prefix(offer->recipe, key))
            g_array_append_vals(offers, offer, 1);
    }
}

static enum gd_verdict verdict_on(struct gd_places *places, const struct gd_wanted *wanted,
                                  const struct gd_offer *offer)
{
    uint64_t pointer = wanted->info->pointer;
    if (!gd_releases_agree(offer->release, places->release))
        return GD_CODE_DIFFERS;
    if (!offer->digest)
        return GD_CODE_UNKNOWN;
    g_autofree char *key =
        g_strdup_printf("%p %" PRIx64, (const void *)offer->digest, pointer - offer->anchor);
    void *verdict;
    if (!g_hash_table_lookup_extended(places->verdicts, key, NULL, &verdict)) {
        verdict =
            GINT_TO_POINTER(gd_code_compare(places->heap, offer->digest, pointer, offer->anchor));
        g_hash_table_insert(places->verdicts, g_steal_pointer(&key), verdict);
    }
    return (enum gd_verdict)GPOINTER_TO_INT(verdict);
}

static bool is_inside(const char *path, const char *folder)
{
    return folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* Whether the file lies where the compiler puts it when nothing says otherwise. */
static bool is_directly_in_folder(const struct gd_wanted *wanted, const struct gd_hi_file *file)
{
    size_t depth = 0;
    for (const char *at = file->path + strlen(file->folder->path); *at; at++)
        depth += *at == '/';
    for (const char *at = wanted->module; *at; at++)
        depth -= *at == '.';
    return depth == 1;
}

/* How likely an offer is to be the program's, where its code cannot tell. 0 rules it out. */
static unsigned likelihood(const struct gd_places *places, const struct gd_wanted *wanted,
                           const struct gd_offer *offer)
{
    if (offer->file && offer->file->folder->kind == GD_FOLDER_BESIDE &&
        !is_directly_in_folder(wanted, offer->file))
        return 0;
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(places->heap);
    g_autofree char *own_folder = g_strdup_printf("/%s-tmp/", facts->program ? facts->program : "");
    bool is_profiled = g_str_has_suffix(offer->path, ".p_hi");
    return 1 + 16U * gd_releases_agree(offer->release, places->release) +
           8U * is_inside(offer->path, places->program_folder) +
           4U * (strstr(offer->path, own_folder) != NULL) +
           2U * (is_profiled == ((facts->way & GHCDEBUG_WAY_PROFILED) != 0)) +
           !g_str_has_suffix(offer->path, ".dyn_hi");
}

/* -fdistinct-constructor-tables gives each use of a constructor a table in the code of its user, so
 * the pointer does not tell where the code that defines it lies. */
static bool may_be_table_of_use(struct gd_places *places, const struct gd_wanted *wanted)
{
    const struct ghcdebug_name *name;
    return gd_succeeded(ghcdebug_heap_name(places->heap, wanted->info->pointer, &name)) && name &&
           name->flags & GHCDEBUG_NAME_IPE;
}

static bool is_other_code(struct gd_places *places, const struct gd_wanted *wanted,
                          const struct gd_offer *offer)
{
    return !gd_releases_agree(offer->release, places->release) ||
           (verdict_on(places, wanted, offer) == GD_CODE_DIFFERS &&
            !may_be_table_of_use(places, wanted));
}

/* Leaves the offer whose code is the program's, and returns true. Otherwise it leaves the likeliest
 * ones, unless the code of one of those is known to differ. */
static bool narrow(struct gd_places *places, struct gd_wanted *wanted, GArray *offers)
{
    unsigned best = 1;
    for (guint i = 0; i < offers->len; i++) {
        struct gd_offer offer = g_array_index(offers, struct gd_offer, i);
        if (verdict_on(places, wanted, &offer) == GD_CODE_SAME) {
            g_array_append_val(g_array_set_size(offers, 0), offer);
            return true;
        }
        best = MAX(best, likelihood(places, wanted, &offer));
    }
    for (guint i = offers->len; i-- > 0;) {
        const struct gd_offer *offer = &g_array_index(offers, struct gd_offer, i);
        if (likelihood(places, wanted, offer) < best) {
            g_array_remove_index(offers, i);
        } else if (is_other_code(places, wanted, offer)) {
            gd_refuse_record(wanted, "%s is stale: the program was built from other code",
                             offer->path);
            g_array_set_size(offers, 0);
            break;
        }
    }
    return false;
}

static int64_t link_time(struct gd_places *places, const struct gd_wanted *wanted,
                         const struct gd_offer *offer)
{
    void *time;
    if (!g_hash_table_lookup_extended(places->link_times, offer->path, NULL, &time)) {
        time = GSIZE_TO_POINTER(gd_linked_at(places->heap, wanted->info->pointer));
        g_hash_table_insert(places->link_times, (char *)offer->path, time);
    }
    return (int64_t)GPOINTER_TO_SIZE(time);
}

/* A change can leave the code as it was, or lie in a module from which a field is unpacked, so the
 * times must agree too. Interface files that the caller copied out of a build have lost theirs. */
static bool is_current(struct gd_places *places, struct gd_wanted *wanted,
                       const struct gd_place *place, const struct gd_offer *offer, bool same_code)
{
    bool is_named = place == &places->named;
    int64_t linked_ns = place->linked_ns;
    if (!linked_ns && place->has_namesake && !same_code) {
        gd_refuse_record(wanted, "%s is stale: it belongs to another build of the program",
                         offer->path);
        return false;
    }
    if (!linked_ns && (!is_named || offer->has_object))
        linked_ns = link_time(places, wanted, offer);
    if (linked_ns && MAX(offer->changed_ns, places->shelf.newest_ns) > linked_ns) {
        gd_refuse_record(wanted,
                         "%s is stale: it, or an interface that it uses, is newer than the program",
                         offer->path);
        return false;
    }
    return linked_ns || same_code || is_named;
}

static char *recipe_in(struct gd_places *places, struct gd_wanted *wanted,
                       const struct gd_interface *interface)
{
    if (!interface || strcmp(interface->module, wanted->module) != 0)
        return NULL;
    struct gd_imports imports = gd_shelf_imports(&places->shelf, interface->release);
    return gd_recipe_named(&imports, interface, wanted->name);
}

static char *recipe_of_offer(struct gd_places *places, struct gd_wanted *wanted,
                             const struct gd_offer *offer)
{
    if (offer->recipe)
        return g_strdup(offer->recipe);
    char *recipe = recipe_in(places, wanted, gd_shelf_file(&places->shelf, offer->file));
    if (!recipe && places->shelf.failure)
        gd_refuse_record(wanted, "%s", ghcdebug_error_message(places->shelf.failure));
    else if (!recipe && offer->has_object)
        gd_refuse_record(wanted, "the type of an unpacked field was not found");
    return recipe;
}

char *gd_place_recipe(struct gd_places *places, struct gd_place *place, struct gd_wanted *wanted)
{
    g_autoptr(GArray) offers = g_array_new(FALSE, FALSE, sizeof(struct gd_offer));
    if (place->folder)
        offers_of_folder(place, wanted, offers);
    if (place->file)
        offers_of_file(place, wanted, offers);
    bool same_code = narrow(places, wanted, offers);
    g_autofree char *agreed = NULL;
    for (size_t i = 0; i < offers->len; i++) {
        const struct gd_offer *offer = &g_array_index(offers, struct gd_offer, i);
        places->shelf.newest_ns = 0;
        g_autofree char *recipe = recipe_of_offer(places, wanted, offer);
        if (!recipe)
            continue;
        if (!is_current(places, wanted, place, offer, same_code))
            return NULL;
        if (agreed && strcmp(agreed, recipe) != 0) {
            gd_refuse_record(wanted, "%s and %s disagree; give `types` the folder of one",
                             wanted->path, offer->path);
            return NULL;
        }
        g_free(agreed);
        agreed = g_steal_pointer(&recipe);
        wanted->path = offer->path;
    }
    return g_steal_pointer(&agreed);
}

static void close_place(struct gd_place *place)
{
    g_clear_pointer(&place->files_by_module, g_hash_table_destroy);
    gd_folder_free(place->folder);
    gd_types_file_free(place->file);
}

char *gd_installed_recipe(struct gd_places *places, struct gd_wanted *wanted)
{
    if (!places->release.series || strcmp(wanted->package, "main") == 0)
        return NULL;
    const struct gd_interface *interface =
        gd_shelf_installed(&places->shelf, places->release, wanted->package, wanted->module);
    wanted->path = wanted->package;
    return recipe_in(places, wanted, interface);
}

void gd_places_free(struct gd_places *places)
{
    if (!places)
        return;
    gd_shelf_clear(&places->shelf);
    close_place(&places->named);
    close_place(&places->found);
    g_hash_table_destroy(places->verdicts);
    g_hash_table_destroy(places->link_times);
    g_free(places->program_folder);
    g_free(places);
}
