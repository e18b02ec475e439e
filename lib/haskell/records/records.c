/* The records of a heap: each is looked for once, at the first question about it. */
#include "haskell/records/records.h"

#include "haskell/records/places.h"
#include "haskell/types.h"

#define MOST_NOTICES 3
/* A damaged heap could name every installed module. */
#define MOST_SEARCH_NS (UINT64_C(120) * 1000000000)

struct known {
    const struct gd_record *record;
    const char *recipe;
};

struct records {
    GMutex lock;
    struct ghcdebug_heap *heap;
    GHashTable *by_info;
    GPtrArray *pool;
    struct gd_places *places; /* Opened at the first search. */
    GHashTable *told_of;      /* Modules. */
    uint64_t searched_ns;
};

/* Takes the recipe, which may be NULL. */
static bool accept(struct records *records, struct gd_wanted *wanted, char *recipe,
                   struct known *out)
{
    uint32_t series = ghcdebug_heap_facts(records->heap)->ghc_version;
    out->record = recipe ? gd_lay_out(records->pool, recipe, series, wanted->info) : NULL;
    if (recipe && !out->record && wanted->path)
        gd_refuse_record(wanted,
                         "%s is stale: its record has another size or number in the program",
                         wanted->path);
    if (out->record)
        out->recipe = gd_pooled(records->pool, recipe);
    else
        g_free(recipe);
    return out->record != NULL;
}

static char *saved_recipe(struct ghcdebug_heap *heap, uint64_t pointer)
{
    char *recipe = NULL;
    struct gd_source *source = gd_heap_lock_source(heap);
    if (source->ops->recipe)
        ghcdebug_error_free(source->ops->recipe(source, pointer, &recipe));
    gd_heap_unlock_source(heap);
    return recipe;
}

static char *wired_in_recipe(struct gd_places *places, const struct gd_wanted *wanted)
{
    struct gd_constructor constructor = gd_constructor_of(wanted->info->key);
    if (!gd_constructor_is_basic(&constructor))
        return NULL;
    struct gd_imports imports = gd_shelf_imports(&places->shelf, places->release);
    return *wanted->name == '(' ? gd_recipe_of_tuple(wanted->info->key, wanted->info->pointers)
                                : gd_recipe_named(&imports, imports.wired_in, wanted->name);
}

/* Where the program's own build is stale, an installed package of that name is no better. */
static bool search_places(struct records *records, struct gd_wanted *wanted, bool installed_too,
                          struct known *out)
{
    struct gd_places *places = records->places;
    g_clear_pointer(&places->shelf.failure, ghcdebug_error_free);
    return accept(records, wanted, wired_in_recipe(places, wanted), out) ||
           accept(records, wanted, gd_place_recipe(places, &places->named, wanted), out) ||
           accept(records, wanted, gd_place_recipe(places, &places->found, wanted), out) ||
           (installed_too && !wanted->problem &&
            accept(records, wanted, gd_installed_recipe(places, wanted), out));
}

static void tell(struct records *records, const struct gd_wanted *wanted)
{
    const struct gd_env *env = gd_heap_env(records->heap);
    if (!gd_succeeded(gd_check_cancel(env)) ||
        !g_hash_table_add(records->told_of, g_strdup(wanted->module)))
        return;
    guint count = g_hash_table_size(records->told_of);
    if (count <= MOST_NOTICES)
        gd_notice(env, "no field names for %s.%s: %s", wanted->module, wanted->name,
                  wanted->problem);
    else if (count == MOST_NOTICES + 1)
        gd_notice(env, "no field names for more modules");
}

/* A compiler takes far longer than a program should stand still. */
static void search_files(struct records *records, struct gd_wanted *wanted, bool installed_too,
                         struct known *out)
{
    if (!records->places)
        records->places = gd_places_open(records->heap);
    struct gd_compilers *compilers = &records->places->shelf.compilers;
    uint64_t start = gd_monotonic_ns();
    bool is_held = gd_heap_lock_source(records->heap)->held_since_ns && !compilers->barred;
    gd_heap_unlock_source(records->heap);
    if (is_held)
        compilers->barred = "the program is held; take a snapshot, or give `types` a types file";
    if (!search_places(records, wanted, installed_too, out) && wanted->problem)
        tell(records, wanted);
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
    struct gd_constructor parts = gd_constructor_of(info->key);
    /* The interface of a class does not tell what its dictionary is like. */
    if (!parts.module_length || !gd_info_of(info)->constructor ||
        g_str_has_prefix(parts.name, "C:"))
        return (struct known){0};
    g_autofree char *package = g_strndup(parts.package, parts.package_length);
    g_autofree char *module = g_strndup(parts.module, parts.module_length);
    struct gd_wanted wanted = {info, package, module, .name = parts.name};
    struct known known = {0};
    if (!accept(records, &wanted, saved_recipe(records->heap, info->pointer), &known))
        search_files(records, &wanted, installed_too, &known);
    g_free(wanted.problem);
    return known;
}

static void free_records(void *data)
{
    struct records *records = data;
    g_hash_table_destroy(records->by_info);
    gd_places_free(records->places);
    g_hash_table_destroy(records->told_of);
    g_ptr_array_unref(records->pool);
    g_mutex_clear(&records->lock);
    g_free(records);
}

static struct records *records_of(struct ghcdebug_heap *heap)
{
    struct gd_attachment *attachment = gd_heap_records(heap);
    if (g_once_init_enter(&attachment->data)) {
        struct records *records = g_new(struct records, 1);
        *records = (struct records){
            .heap = heap,
            .by_info = g_hash_table_new_full(NULL, NULL, NULL, g_free),
            .pool = gd_pool_new(),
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
