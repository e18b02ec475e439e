#include "sampler/naming.h"

#include "heap/names/spelling.h"
#include "rts/live/procedure.h"
#include "source/symbols/modules.h"

#include <inttypes.h>

#define MOST_TABLE_BYTES 32

struct gd_naming {
    struct gd_subject *subject;
    struct ghcdebug_time_profile *profile;
    uint64_t epoch;                         /* The subject's, for the next two. */
    GHashTable *haskell_code, *native_code; /* struct gd_function, by address. */
};

struct gd_naming *gd_naming_new(struct gd_subject *subject, struct ghcdebug_time_profile *profile)
{
    struct gd_naming *naming = g_new(struct gd_naming, 1);
    *naming = (struct gd_naming){subject, profile, subject->epoch, g_hash_table_new(NULL, NULL),
                                 g_hash_table_new(NULL, NULL)};
    return naming;
}

void gd_naming_free(struct gd_naming *naming)
{
    g_hash_table_unref(naming->haskell_code);
    g_hash_table_unref(naming->native_code);
    g_free(naming);
}

static bool is_sure(const struct gd_name *name)
{
    return name->label && !(name->flags & GHCDEBUG_NAME_GUESS);
}

static void append_file(const struct gd_naming *naming, uint64_t address, GString *out)
{
    const char *path;
    gd_subject_mapping(naming->subject, address, &path);
    g_autofree char *file = path ? g_path_get_basename(path) : NULL;
    g_string_append_printf(out, "in %s", file ? file : "memory");
}

static struct ghcdebug_error *name_native(struct gd_naming *naming, uint64_t address,
                                          struct gd_function **out)
{
    g_auto(gd_name) name = {0};
    GD_TRY(gd_symbols_name(naming->subject->symbols, address, &name));
    g_autoptr(GString) text = g_string_new(is_sure(&name) ? name.label : NULL);
    if (!text->len)
        append_file(naming, address, text);
    *out = gd_account_function(naming->profile, text->str, NULL);
    return NULL;
}

/* Code that the runtime's own linker has loaded is in no module. */
static uint64_t find_procedure(struct gd_naming *naming, uint64_t address)
{
    const char *path;
    uint64_t start = gd_subject_mapping(naming->subject, address, &path);
    return start ? gd_find_procedure(naming->subject->memory, address, start) : 0;
}

static struct ghcdebug_error *has_symbol(struct gd_naming *naming, uint64_t address, bool *out)
{
    g_auto(gd_name) name = {0};
    GD_TRY(gd_symbols_name(naming->subject->symbols, address, &name));
    *out = is_sure(&name) && name.module;
    return NULL;
}

/* A symbol of -fexpose-internal-symbols lies at the start of the info table. It has no size, which
 * tells it from that of the code before the table. */
static struct ghcdebug_error *add_table_symbol(struct gd_naming *naming, uint64_t procedure,
                                               struct gd_name *name)
{
    uint64_t at = procedure - GD_WORD;
    bool here = false, after;
    while (!here && procedure - at < MOST_TABLE_BYTES)
        GD_TRY(has_symbol(naming, at -= GD_WORD, &here));
    GD_TRY(has_symbol(naming, at + 1, &after));
    g_auto(gd_name) symbol = {0}, before = {0};
    GD_TRY(gd_symbols_name(naming->subject->symbols, at - 1, &before));
    if (here && !after)
        GD_TRY(gd_symbols_name(naming->subject->symbols, at, &symbol));
    if (!is_sure(&before) || g_strcmp0(before.label, symbol.label) != 0)
        gd_name_merge(name, &symbol);
    return NULL;
}

/* An IPE entry is for the first address of a function or thunk alone. */
static struct ghcdebug_error *add_procedure(struct gd_naming *naming, uint64_t procedure,
                                            struct gd_name *name)
{
    struct gd_name entry = {0};
    GD_TRY(gd_symbols_best_name(naming->subject->symbols, procedure, &entry));
    if (entry.flags & GHCDEBUG_NAME_IPE) {
        gd_name_merge(&entry, name);
        *name = entry;
    } else {
        gd_name_clear(&entry);
    }
    return is_sure(name) ? NULL : add_table_symbol(naming, procedure, name);
}

/* Many functions may share one guess, so each is told apart by its address in its file. */
static struct gd_function *spell_haskell(struct gd_naming *naming, uint64_t address,
                                         uint64_t procedure, const struct gd_name *name)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct ghcdebug_name borrowed = {
        .module = name->module, .label = name->label, .flags = name->flags};
    if (!gd_append_binding(text, &borrowed))
        append_file(naming, address, text);
    const struct gd_module *module = gd_module_at(&naming->subject->code, procedure);
    if (!is_sure(name) && procedure)
        g_string_append_printf(text, " [0x%" PRIx64 "]", procedure - (module ? module->bias : 0));
    struct gd_function *function = gd_account_function(naming->profile, text->str, name->location);
    function->public.guess = !is_sure(name);
    function->in_runtime = g_strcmp0(name->package, "rts") == 0;
    return function;
}

static struct ghcdebug_error *name_haskell(struct gd_naming *naming, uint64_t address,
                                           struct gd_function **out)
{
    g_auto(gd_name) name = {0};
    GD_TRY(gd_symbols_name(naming->subject->symbols, address, &name));
    bool in_runtime = g_strcmp0(name.package, "rts") == 0;
    uint64_t procedure = in_runtime ? 0 : find_procedure(naming, address);
    if (procedure)
        GD_TRY(add_procedure(naming, procedure, &name));
    *out = spell_haskell(naming, address, procedure, &name);
    return NULL;
}

static struct ghcdebug_error *function_at(struct gd_naming *naming, uint64_t address,
                                          bool is_haskell, struct gd_function **out)
{
    GHashTable *known = is_haskell ? naming->haskell_code : naming->native_code;
    *out = g_hash_table_lookup(known, GSIZE_TO_POINTER(address));
    if (*out)
        return NULL;
    GD_TRY((is_haskell ? name_haskell : name_native)(naming, address, out));
    g_hash_table_insert(known, GSIZE_TO_POINTER(address), *out);
    return NULL;
}

struct ghcdebug_error *gd_naming_add(struct gd_naming *naming, const struct gd_tick *tick)
{
    if (naming->epoch != naming->subject->epoch) {
        naming->epoch = naming->subject->epoch;
        g_hash_table_remove_all(naming->haskell_code);
        g_hash_table_remove_all(naming->native_code);
    }
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    struct gd_named_tick named = {tick->work, NULL, callers, tick->truncated};
    GD_TRY(function_at(naming, tick->pc, tick->work == GD_WORK_HASKELL, &named.running));
    for (guint i = tick->callers->len; i--;) {
        struct gd_function *caller;
        GD_TRY(function_at(naming, g_array_index(tick->callers, uint64_t, i), true, &caller));
        if (!caller->in_runtime)
            g_ptr_array_add(callers, caller);
    }
    if ((named.work == GD_WORK_RUNTIME || named.work == GD_WORK_OTHER) &&
        gd_is_collector_function(named.running->public.name))
        named.work = GD_WORK_COLLECTOR;
    gd_account_add(naming->profile, &named);
    return NULL;
}
