#include "source/symbols/symbols.h"

#include "source/elf_file.h"
#include "source/symbols/demangle.h"
#include "source/symbols/modules.h"

#include <glib.h>

/* How far to look for a symbol, past those that have no name worth telling. */
#define MOST_STEPS 64
#define MOST_GUESS_DISTANCE GD_MIB

struct gd_symbols {
    struct gd_module_indexes indexes; /* First, for index_symbols. */
    struct gd_debug_file **files;     /* By module. NULL until it is looked for. */
};

/* One address among its module's symbols. */
struct search {
    struct gd_elf_file file;
    const struct gd_module *module;
    struct gd_sorted *table;
    uint64_t address;
    uint64_t rank; /* The number of the first symbol above it. */
};

/* Each record holds a symbol's address in memory, its size, and where its name is in the file. */
static struct ghcdebug_error *add_symbol(void *context, const struct gd_elf_symbol *symbol)
{
    const struct search *search = context;
    struct gd_triple record = {symbol->address + search->module->bias, symbol->size, symbol->name};
    return gd_sorted_add(search->table, record);
}

struct ghcdebug_error *gd_symbols_debug_file(struct gd_symbols *symbols,
                                             const struct gd_module *module,
                                             const struct gd_debug_file **out)
{
    struct gd_source *source = symbols->indexes.source;
    struct gd_debug_file **file = &symbols->files[module - source->modules];
    if (!*file)
        GD_TRY(gd_debug_file_find(source, module, file));
    *out = *file;
    return NULL;
}

bool gd_symbols_has_looked(const struct gd_symbols *symbols, const struct gd_module *module)
{
    return symbols->files[module - symbols->indexes.source->modules];
}

/* The file with the module's symbols. A saved heap may have none, which reads as empty. */
static struct ghcdebug_error *file_of(struct gd_symbols *symbols, const struct gd_module *module,
                                      struct gd_elf_file *out)
{
    struct gd_source *source = symbols->indexes.source;
    const struct gd_debug_file *file;
    GD_TRY(gd_symbols_debug_file(symbols, module, &file));
    *out = file->path ? (struct gd_elf_file){.fd = file->fd}
                      : (struct gd_elf_file){source->ops->read_module ? source : NULL, module, -1};
    return NULL;
}

static struct ghcdebug_error *index_symbols(struct gd_module_indexes *indexes,
                                            const struct gd_module *module, struct gd_sorted *into)
{
    struct search search = {.module = module, .table = into};
    GD_TRY(file_of((struct gd_symbols *)indexes, module, &search.file));
    return gd_elf_symbols(search.file, add_symbol, &search);
}

struct gd_symbols *gd_symbols_new(struct gd_source *source)
{
    struct gd_symbols *symbols = g_new0(struct gd_symbols, 1);
    symbols->indexes = (struct gd_module_indexes){.source = source, .fill = index_symbols};
    symbols->files = g_new0(struct gd_debug_file *, source->module_count);
    return symbols;
}

void gd_symbols_free(struct gd_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->indexes.source->module_count; i++)
        gd_debug_file_free(symbols->files[i]);
    g_free(symbols->files);
    gd_module_indexes_clear(&symbols->indexes);
    g_free(symbols);
}

void gd_name_clear(struct gd_name *name)
{
    g_free(name->package);
    g_free(name->module);
    g_free(name->label);
    g_free(name->type);
    g_free(name->location);
    *name = (struct gd_name){0};
}

/* The alias of a local label from -fllvm, such as sdng_info, looks like a C function. */
static struct ghcdebug_error *has_llvm_twin(const struct search *search, uint64_t number,
                                            uint64_t address, bool *out)
{
    *out = false;
    uint64_t end = MIN(gd_sorted_count(search->table), number + 2);
    for (uint64_t i = number - MIN(number, 1); i < end && !*out; i++) {
        struct gd_triple twin;
        char text[GD_MOST_NAME_BYTES] = "";
        GD_TRY(gd_sorted_get(search->table, i, &twin));
        if (i != number && twin.key == address)
            GD_TRY(gd_elf_name(search->file, twin.second, text));
        *out = g_str_has_suffix(text, GD_LLVM_ENDING);
    }
    return NULL;
}

/* `number` is the symbol's in the table. */
static struct ghcdebug_error *read_name(const struct search *search, uint64_t number,
                                        const struct gd_triple *symbol, struct gd_name *out,
                                        enum gd_symbol_kind *kind)
{
    char text[GD_MOST_NAME_BYTES];
    bool is_alias = false;
    GD_TRY(gd_elf_name(search->file, symbol->second, text));
    GD_TRY(has_llvm_twin(search, number, symbol->key, &is_alias));
    if (is_alias && !g_str_has_suffix(text, GD_LLVM_ENDING))
        g_strlcat(text, GD_LLVM_ENDING, sizeof text);
    *kind = gd_demangle(text, out);
    return NULL;
}

/* A function's symbol spans its return addresses. Of several at one address, Haskell's wins over
 * the linker's own labels. A binding that -fexpose-internal-symbols adds has no size, and runs from
 * its info table to the next symbol. */
static struct ghcdebug_error *find_spanning(const struct search *search, struct gd_name *out)
{
    enum gd_symbol_kind best = GD_SYMBOL_NAMELESS;
    bool is_code = gd_segment_at(search->module, search->address)->executable;
    for (uint64_t step = 1; step <= MIN(search->rank, MOST_STEPS); step++) {
        struct gd_triple symbol;
        GD_TRY(gd_sorted_get(search->table, search->rank - step, &symbol));
        bool spans = search->address - symbol.key < MAX(symbol.first, 1);
        if (spans || (is_code && step == 1 && !symbol.first)) {
            struct gd_name name = {.flags = GHCDEBUG_NAME_SYMBOL};
            enum gd_symbol_kind kind;
            GD_TRY(read_name(search, search->rank - step, &symbol, &name, &kind));
            if (!spans && kind != GD_SYMBOL_BINDING)
                kind = GD_SYMBOL_NAMELESS;
            gd_name_clear(kind > best ? out : &name);
            if (kind > best)
                *out = name;
            best = MAX(best, kind);
        } else if (symbol.first) {
            break;
        }
    }
    return NULL;
}

/* GHC writes the code of local thunks and functions just before that of their enclosing binding. In
 * data, and before the constructors that end a module, the next symbol tells only the module. */
static struct ghcdebug_error *guess_from_next(const struct search *search, struct gd_name *out)
{
    const struct gd_segment *segment = gd_segment_at(search->module, search->address);
    uint64_t end = MIN(gd_sorted_count(search->table), search->rank + MOST_STEPS);
    enum gd_symbol_kind kind = GD_SYMBOL_NAMELESS;
    for (uint64_t i = search->rank; i < end && kind == GD_SYMBOL_NAMELESS; i++) {
        struct gd_triple symbol;
        GD_TRY(gd_sorted_get(search->table, i, &symbol));
        if (symbol.key - search->address > MOST_GUESS_DISTANCE ||
            gd_segment_at(search->module, symbol.key) != segment)
            return NULL;
        GD_TRY(read_name(search, i, &symbol, out, &kind));
    }
    if (kind != GD_SYMBOL_BINDING || !segment->executable)
        g_clear_pointer(&out->label, g_free);
    if (out->module || out->label)
        out->flags = GHCDEBUG_NAME_SYMBOL | GHCDEBUG_NAME_GUESS;
    else
        gd_name_clear(out);
    return NULL;
}

struct ghcdebug_error *gd_symbols_name(struct gd_symbols *symbols, uint64_t address,
                                       struct gd_name *out)
{
    struct search search = {.address = address};
    search.module = gd_module_at(symbols->indexes.source, address);
    if (!search.module)
        return NULL;
    GD_TRY(file_of(symbols, search.module, &search.file));
    GD_TRY(gd_module_index(&symbols->indexes, search.module, &search.table));
    GD_TRY(gd_sorted_rank(search.table, address, &search.rank));
    struct ghcdebug_error *err = find_spanning(&search, out);
    if (!err && !out->flags)
        err = guess_from_next(&search, out);
    if (err)
        gd_name_clear(out);
    return err;
}

static void fill(char **field, char **other)
{
    if (!*field)
        *field = g_steal_pointer(other);
}

void gd_name_merge(struct gd_name *name, struct gd_name *other)
{
    bool other_is_sure = other->flags && !(other->flags & GHCDEBUG_NAME_GUESS);
    if (!name->flags || (name->flags & GHCDEBUG_NAME_GUESS && other_is_sure)) {
        struct gd_name weaker = *name;
        *name = *other;
        *other = weaker;
    }
    if (!name->module || !other->module || strcmp(name->module, other->module) == 0) {
        if (!name->label && other->label)
            name->flags |= other->flags;
        if (other->type || other->location)
            name->flags |= other->flags & GHCDEBUG_NAME_IPE;
        fill(&name->package, &other->package);
        fill(&name->module, &other->module);
        fill(&name->label, &other->label);
        fill(&name->type, &other->type);
        fill(&name->location, &other->location);
    }
    gd_name_clear(other);
}

/* An IPE entry has empty strings for what the compiler did not know. */
static void drop_empty_fields(struct gd_name *name)
{
    char **fields[] = {&name->package, &name->module, &name->label, &name->type, &name->location};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (*fields[i] && (!**fields[i] || (fields[i] == &name->location && **fields[i] == ':')))
            g_clear_pointer(fields[i], g_free);
}

struct ghcdebug_error *gd_symbols_best_name(struct gd_symbols *symbols, uint64_t address,
                                            struct gd_name *out)
{
    struct gd_source *source = symbols->indexes.source;
    struct gd_name symbol = {0};
    struct ghcdebug_error *err = source->ops->name ? source->ops->name(source, address, out) : NULL;
    if (!err)
        err = gd_symbols_name(symbols, address, &symbol);
    if (err) {
        gd_name_clear(out);
        return err;
    }
    /* A saved name may be a guess from the few symbols that stripping leaves. */
    if (symbol.flags && source->closures_only && !(out->flags & GHCDEBUG_NAME_IPE))
        gd_name_clear(out);
    drop_empty_fields(out);
    gd_name_merge(out, &symbol);
    return NULL;
}
