#include "census/named_keys.h"

#include "heap/names/spelling.h"

#include <ghcdebug/describe.h>
#include <inttypes.h>

#define RUNTIME "(runtime)"
#define UNKNOWN "(unknown)"

struct probe {
    GHashTable *seen;
    bool found;
};

static struct ghcdebug_error *stop_at_ipe(void *context, const struct ghcdebug_visit *visit)
{
    struct probe *probe = context;
    const struct ghcdebug_info *info = visit->closure.info;
    const struct ghcdebug_name *name = NULL;
    if (g_hash_table_add(probe->seen, GSIZE_TO_POINTER(info->pointer)))
        GD_TRY(ghcdebug_heap_name(ghcdebug_reader_heap(visit->reader), info->pointer, &name));
    probe->found |= name && name->flags & GHCDEBUG_NAME_IPE;
    return probe->found ? gd_error(GHCDEBUG_ERR_CANCELLED, "found") : NULL;
}

/* A source answers only for single addresses, so it takes a walk to know that there are none. */
static struct ghcdebug_error *has_ipe(struct ghcdebug_heap *heap, bool *out)
{
    struct probe probe = {.seen = g_hash_table_new(NULL, NULL)};
    struct ghcdebug_walk_opts opts = {.size = sizeof opts, .flags = GHCDEBUG_WALK_STATIC};
    struct ghcdebug_error *err = ghcdebug_walk(heap, &opts, stop_at_ipe, &probe);
    g_hash_table_destroy(probe.seen);
    if (err && (probe.found || gd_error_is_local(err)))
        g_clear_pointer(&err, ghcdebug_error_free);
    *out = probe.found;
    return err;
}

struct ghcdebug_error *gd_check_named_key(struct ghcdebug_heap *heap, enum ghcdebug_by by)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
    bool possible = facts->way & GHCDEBUG_WAY_PROFILED;
    if (by == GHCDEBUG_BY_COST_CENTRE && !possible)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`GHCDEBUG_BY_COST_CENTRE` needs a program built with -prof; "
                        "`GHCDEBUG_BY_SOURCE` works on any build");
    if (by != GHCDEBUG_BY_TYPE || possible)
        return NULL;
    if (facts->ghc_version >= 902)
        GD_TRY(has_ipe(heap, &possible));
    if (!possible)
        return gd_error(
            GHCDEBUG_ERR_USAGE,
            "`GHCDEBUG_BY_TYPE` needs a program built with -finfo-table-map (GHC 9.2 or later) "
            "or -prof; `GHCDEBUG_BY_CLOSURE_TYPE` works on any build");
    return NULL;
}

/* Whether the compiler made the record for some piece of the program. */
static bool has_own_code(const struct gd_info *info, const struct ghcdebug_name *name)
{
    enum ghcdebug_type type = info->public.type;
    return type >= GHCDEBUG_FUN && type <= GHCDEBUG_THUNK_STATIC &&
           g_strcmp0(name->package, "rts") != 0;
}

static char *place_key(const struct gd_info *info, const struct ghcdebug_name *name, bool package)
{
    if (info->constructor) {
        struct gd_constructor made = gd_constructor_of(info->public.key);
        if (made.module_length)
            return package ? g_strndup(made.package, made.package_length)
                           : g_strndup(made.module, made.module_length);
    }
    if (!has_own_code(info, name))
        return g_strdup(RUNTIME);
    const char *place = package ? name->package : name->module;
    return g_strdup(place ? place : UNKNOWN);
}

static char *source_key(const struct ghcdebug_name *name, const char *description)
{
    if (!name->location)
        return g_strdup(description);
    GString *key = g_string_new(name->location);
    if (name->label) {
        g_string_append(key, " (");
        gd_append_binding(key, name);
        g_string_append_c(key, ')');
    }
    return g_string_free(key, FALSE);
}

struct ghcdebug_error *gd_key_of_info(struct ghcdebug_heap *heap, enum ghcdebug_by by,
                                      const struct gd_info *info, char **out)
{
    struct ghcdebug_name name;
    g_autofree char *storage = NULL;
    g_autofree char *description = NULL;
    GD_TRY(gd_name_of_info(heap, info, &name, &storage));
    GD_TRY(ghcdebug_describe_info(heap, &info->public, &description));
    bool is_haskell = info->constructor || has_own_code(info, &name);
    if (by == GHCDEBUG_BY_MODULE || by == GHCDEBUG_BY_PACKAGE)
        *out = place_key(info, &name, by == GHCDEBUG_BY_PACKAGE);
    else if (by == GHCDEBUG_BY_SOURCE)
        *out = source_key(&name, description);
    else if (by == GHCDEBUG_BY_TYPE)
        *out = name.type && is_haskell ? g_strdup(name.type) : g_strdup_printf("<%s>", description);
    else
        *out = g_strdup_printf("%s @0x%" PRIx64, description, info->public.pointer);
    return NULL;
}

struct ghcdebug_error *gd_key_of_cost_centre(struct ghcdebug_heap *heap, uint64_t stack, char **out)
{
    const struct ghcdebug_cost_centre *centre = NULL;
    if (stack)
        GD_TRY(ghcdebug_heap_cost_centre(heap, stack, &centre));
    GString *key = g_string_new(centre ? "" : UNKNOWN);
    if (centre)
        gd_append_cost_centre(key, centre);
    *out = g_string_free(key, FALSE);
    return NULL;
}
