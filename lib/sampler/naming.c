#include "sampler/naming.h"

#include "heap/names/spelling.h"
#include "rts/live/procedure.h"
#include "source/symbols/ipe.h"
#include "source/symbols/modules.h"
#include "source/symbols/symbols.h"

#include <inttypes.h>

#define MOST_TABLE_BYTES 32

struct gd_naming {
    struct gd_source source; /* For the symbols and the IPE entries alone. */
    struct gd_env env;       /* A shallow copy that is never cancelled. */
    struct gd_program *program;
    struct ghcdebug_time_profile *profile;
    GArray *starts; /* Where each module lay when the next four were made. */
    struct gd_symbols *symbols;
    struct gd_ipe *ipe;
    GHashTable *haskell_code, *native_code; /* struct gd_function, by address. */
};

/* Once the program has ended, its files tell what its data began as. */
static struct ghcdebug_error *read_program(struct gd_source *source, struct gd_read *reads,
                                           size_t count)
{
    struct gd_program *program = ((struct gd_naming *)source)->program;
    for (struct gd_read *read = reads; read < reads + count; read++) {
        read->got = gd_program_peek(program, read->address, read->into, read->size);
        if (!read->got)
            read->got = gd_binaries_read(&program->binaries, read->address, read->into, read->size);
    }
    return NULL;
}

static struct ghcdebug_error *read_module(struct gd_source *source, size_t index,
                                          struct gd_read *read)
{
    return gd_binaries_read_module(&((struct gd_naming *)source)->program->binaries, index, read);
}

static struct ghcdebug_error *name_by_ipe(struct gd_source *source, uint64_t address,
                                          struct gd_name *out)
{
    return gd_ipe_name(((struct gd_naming *)source)->ipe, address, out);
}

static const struct gd_source_ops ops = {
    .read = read_program, .name = name_by_ipe, .read_module = read_module};

static void forget_modules(struct gd_naming *naming)
{
    g_clear_pointer(&naming->symbols, gd_symbols_free);
    g_clear_pointer(&naming->ipe, gd_ipe_free);
    g_hash_table_remove_all(naming->haskell_code);
    g_hash_table_remove_all(naming->native_code);
}

/* Notes where the modules lie, and returns whether that is news. */
static bool note_modules(struct gd_naming *naming)
{
    const GPtrArray *files = naming->program->binaries.files;
    bool changed = naming->starts->len != files->len;
    g_array_set_size(naming->starts, files->len);
    for (guint i = 0; i < files->len; i++) {
        uint64_t start = ((const struct gd_loaded *)files->pdata[i])->start;
        changed |= g_array_index(naming->starts, uint64_t, i) != start;
        g_array_index(naming->starts, uint64_t, i) = start;
    }
    return changed;
}

void gd_naming_update(struct gd_naming *naming)
{
    if (note_modules(naming))
        forget_modules(naming);
    const GArray *modules = naming->program->binaries.modules;
    naming->source.modules = (const void *)modules->data;
    naming->source.module_count = modules->len;
    if (!naming->symbols) {
        naming->symbols = gd_symbols_new(&naming->source);
        naming->ipe = gd_ipe_new(&naming->source);
    }
}

struct ghcdebug_error *gd_naming_new(struct gd_process *process,
                                     struct ghcdebug_time_profile *profile, struct gd_naming **out)
{
    struct ghcdebug_cancel *never;
    GD_TRY(ghcdebug_cancel_new(&never));
    struct gd_naming *naming = *out = g_new(struct gd_naming, 1);
    *naming = (struct gd_naming){
        .source = {.ops = &ops,
                   .env = &naming->env,
                   .facts.ghc_version = process->program.runtime.build.version,
                   .facts.ghc_patch = process->program.runtime.build.patch},
        .env = *process->env,
        .program = &process->program,
        .profile = profile,
        .starts = g_array_new(false, true, sizeof(uint64_t)),
        .haskell_code = g_hash_table_new(NULL, NULL),
        .native_code = g_hash_table_new(NULL, NULL),
    };
    /* Cancelling ends the sampling, and what was sampled until then still needs its names. */
    naming->env.cancel = never;
    gd_naming_update(naming);
    return NULL;
}

void gd_naming_free(struct gd_naming *naming)
{
    forget_modules(naming);
    ghcdebug_cancel_free(naming->env.cancel);
    g_hash_table_unref(naming->haskell_code);
    g_hash_table_unref(naming->native_code);
    g_array_unref(naming->starts);
    g_free(naming);
}

static bool is_sure(const struct gd_name *name)
{
    return name->label && !(name->flags & GHCDEBUG_NAME_GUESS);
}

static void append_file(const struct gd_naming *naming, uint64_t address, GString *out)
{
    const struct gd_mapping *mapping = gd_mapping_at(naming->program->binaries.mappings, address);
    g_autofree char *file = mapping && mapping->path ? g_path_get_basename(mapping->path) : NULL;
    g_string_append_printf(out, "in %s", file ? file : "memory");
}

static struct ghcdebug_error *name_native(struct gd_naming *naming, uint64_t address,
                                          struct gd_function **out)
{
    struct gd_name name = {0};
    GD_TRY(gd_symbols_name(naming->symbols, address, &name));
    g_autoptr(GString) text = g_string_new(is_sure(&name) ? name.label : NULL);
    if (!text->len)
        append_file(naming, address, text);
    gd_name_clear(&name);
    *out = gd_account_function(naming->profile, text->str, NULL);
    return NULL;
}

/* Code that the runtime's own linker has loaded is in no module. */
static uint64_t find_procedure(struct gd_naming *naming, uint64_t address)
{
    const struct gd_mapping *mapping = gd_mapping_at(naming->program->binaries.mappings, address);
    return mapping ? gd_find_procedure(&naming->program->memory, address, mapping->extent.start)
                   : 0;
}

static struct ghcdebug_error *has_symbol(struct gd_naming *naming, uint64_t address, bool *out)
{
    struct gd_name name = {0};
    GD_TRY(gd_symbols_name(naming->symbols, address, &name));
    *out = is_sure(&name) && name.module;
    gd_name_clear(&name);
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
    struct gd_name symbol = {0}, before = {0};
    struct ghcdebug_error *err = gd_symbols_name(naming->symbols, at - 1, &before);
    if (!err && here && !after)
        err = gd_symbols_name(naming->symbols, at, &symbol);
    if (is_sure(&before) && g_strcmp0(before.label, symbol.label) == 0)
        gd_name_clear(&symbol);
    gd_name_clear(&before);
    gd_name_merge(name, &symbol);
    return err;
}

/* An IPE entry is for the first address of a function or thunk alone. */
static struct ghcdebug_error *add_procedure(struct gd_naming *naming, uint64_t procedure,
                                            struct gd_name *name)
{
    struct gd_name entry = {0};
    GD_TRY(gd_symbols_best_name(naming->symbols, procedure, &entry));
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
    const struct gd_module *module = gd_module_at(&naming->source, procedure);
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
    struct gd_name name = {0};
    GD_TRY(gd_symbols_name(naming->symbols, address, &name));
    bool in_runtime = g_strcmp0(name.package, "rts") == 0;
    uint64_t procedure = in_runtime ? 0 : find_procedure(naming, address);
    struct ghcdebug_error *err = procedure ? add_procedure(naming, procedure, &name) : NULL;
    if (!err)
        *out = spell_haskell(naming, address, procedure, &name);
    gd_name_clear(&name);
    return err;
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

struct ghcdebug_error *gd_naming_add(struct gd_naming *naming, const struct gd_sample *sample)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new();
    struct gd_named_sample named = {sample->place, NULL, callers, sample->truncated};
    GD_TRY(function_at(naming, sample->pc, sample->place == GD_PLACE_HASKELL, &named.running));
    for (guint i = sample->callers->len; i--;) {
        struct gd_function *caller;
        GD_TRY(function_at(naming, g_array_index(sample->callers, uint64_t, i), true, &caller));
        if (!caller->in_runtime)
            g_ptr_array_add(callers, caller);
    }
    if ((named.place == GD_PLACE_RUNTIME || named.place == GD_PLACE_OTHER) &&
        gd_is_collector_function(named.running->public.name))
        named.place = GD_PLACE_COLLECTOR;
    gd_account_add(naming->profile, &named);
    return NULL;
}
