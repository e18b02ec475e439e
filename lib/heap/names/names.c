/* The cache of names and cost centres. */
#include "heap/heap.h"
#include "rts/provenance.h"
#include "source/symbols/modules.h"
#include "source/symbols/symbols.h"

#include <glib.h>

struct gd_names {
    GMutex lock;              /* Guards the next three. It is never held while the source is. */
    GHashTable *by_address;   /* To a ghcdebug_name, or NULL where there is none. */
    GHashTable *cost_centres; /* By the address of their stack. */
    GStringChunk *strings;
    struct gd_symbols *symbols; /* Guarded by the source's lock, as is the next. */
    struct ghcdebug_symbols of_program;
};

struct gd_names *gd_names_new(struct ghcdebug_heap *heap)
{
    (void)heap;
    struct gd_names *names = g_new0(struct gd_names, 1);
    g_mutex_init(&names->lock);
    names->by_address = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    names->cost_centres = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    names->strings = g_string_chunk_new(4096);
    return names;
}

void gd_names_free(struct gd_names *names)
{
    if (!names)
        return;
    gd_symbols_free(names->symbols);
    g_hash_table_destroy(names->by_address);
    g_hash_table_destroy(names->cost_centres);
    g_string_chunk_free(names->strings);
    g_mutex_clear(&names->lock);
    g_free(names);
}

static bool recall(struct gd_names *names, GHashTable *table, uint64_t address, void **out)
{
    g_mutex_lock(&names->lock);
    bool found = g_hash_table_lookup_extended(table, GSIZE_TO_POINTER(address), NULL, out);
    g_mutex_unlock(&names->lock);
    return found;
}

/* Takes `value`, and returns what is kept, since another thread may have been first. */
static void *remember(struct gd_names *names, GHashTable *table, uint64_t address, void *value)
{
    void *kept;
    g_mutex_lock(&names->lock);
    if (g_hash_table_lookup_extended(table, GSIZE_TO_POINTER(address), NULL, &kept))
        g_free(value);
    else
        g_hash_table_insert(table, GSIZE_TO_POINTER(address), kept = value);
    g_mutex_unlock(&names->lock);
    return kept;
}

static const char *intern(struct gd_names *names, const char *text)
{
    g_mutex_lock(&names->lock);
    const char *kept = text ? g_string_chunk_insert_const(names->strings, text) : NULL;
    g_mutex_unlock(&names->lock);
    return kept;
}

struct gd_symbols *gd_heap_lock_symbols(struct ghcdebug_heap *heap, struct gd_source **source)
{
    struct gd_names *names = gd_heap_names(heap);
    *source = gd_heap_lock_source(heap);
    if (!names->symbols)
        names->symbols = gd_symbols_new(*source);
    return names->symbols;
}

struct ghcdebug_error *ghcdebug_heap_symbols(struct ghcdebug_heap *heap,
                                             const struct ghcdebug_symbols **out)
{
    struct gd_source *source;
    struct gd_symbols *symbols = gd_heap_lock_symbols(heap, &source);
    struct ghcdebug_symbols *known = &gd_heap_names(heap)->of_program;
    const struct gd_debug_file *file = NULL;
    struct ghcdebug_error *err =
        source->module_count ? gd_symbols_debug_file(symbols, source->modules, &file) : NULL;
    known->build_id = gd_source_build_id(source);
    if (file) {
        known->missing = !file->stripping.has_symbols && !file->path;
        known->file = file->path;
        known->debug_link = *file->stripping.link ? file->stripping.link : NULL;
    }
    gd_heap_unlock_source(heap);
    if (!err)
        *out = known;
    return err;
}

static struct ghcdebug_error *ask_source(struct ghcdebug_heap *heap, uint64_t address,
                                         struct gd_name *out)
{
    struct gd_source *source;
    struct gd_symbols *symbols = gd_heap_lock_symbols(heap, &source);
    struct ghcdebug_error *err = gd_symbols_best_name(symbols, address, out);
    gd_heap_unlock_source(heap);
    return err;
}

/* An empty one if the address is in none. */
static struct gd_segment segment_at(struct ghcdebug_heap *heap, uint64_t address)
{
    const struct gd_module *module = gd_module_at(gd_heap_lock_source(heap), address);
    struct gd_segment segment = module ? *gd_segment_at(module, address) : (struct gd_segment){0};
    gd_heap_unlock_source(heap);
    return segment;
}

/* The info pointer of a static function or CAF, evaluated or not. Otherwise it leaves `*code`. */
static struct ghcdebug_error *find_code(struct ghcdebug_heap *heap, uint64_t address,
                                        uint64_t *code)
{
    struct gd_access *access = gd_heap_static_access(heap);
    uint64_t pointer;
    const struct gd_info *info;
    GD_TRY(gd_read_word(access, address, &pointer));
    if (!segment_at(heap, pointer).executable)
        return NULL;
    GD_TRY(gd_heap_info(heap, pointer, &info));
    if (info->public.type == GHCDEBUG_IND_STATIC)
        GD_TRY(gd_decode_caf_code(access, address, &pointer));
    else if (info->public.type != GHCDEBUG_THUNK_STATIC && info->public.type != GHCDEBUG_FUN_STATIC)
        return NULL;
    if (segment_at(heap, pointer).executable)
        *code = pointer;
    return NULL;
}

/* Only code has IPE entries, so a static closure also takes the name of its code. */
static struct ghcdebug_error *resolve(struct ghcdebug_heap *heap, uint64_t address,
                                      struct gd_name *out)
{
    GD_TRY(ask_source(heap, address, out));
    uint64_t code = 0;
    if (segment_at(heap, address).writable)
        GD_TRY(gd_unless_local(find_code(heap, address, &code)));
    struct gd_name of_code = {0};
    if (code)
        GD_TRY(ask_source(heap, code, &of_code));
    /* Since GHC 9.6 all string literals share the runtime's code, which names none of them. */
    if (g_strcmp0(of_code.package, "rts") == 0)
        gd_name_clear(&of_code);
    gd_name_merge(out, &of_code);
    return NULL;
}

static struct ghcdebug_name *publish(struct gd_names *names, const struct gd_name *name)
{
    if (!name->flags)
        return NULL;
    struct ghcdebug_name *public = g_new(struct ghcdebug_name, 1);
    *public = (struct ghcdebug_name){.package = intern(names, name->package),
                                     .module = intern(names, name->module),
                                     .label = intern(names, name->label),
                                     .type = intern(names, name->type),
                                     .location = intern(names, name->location),
                                     .flags = name->flags};
    return public;
}

struct ghcdebug_error *ghcdebug_heap_name(struct ghcdebug_heap *heap, uint64_t address,
                                          const struct ghcdebug_name **out)
{
    struct gd_names *names = gd_heap_names(heap);
    void *kept = NULL;
    bool is_static = gd_heap_window_of(heap, address) == GD_NO_WINDOW;
    if (is_static && !recall(names, names->by_address, address, &kept)) {
        g_auto(gd_name) name = {0};
        GD_TRY(resolve(heap, address, &name));
        kept = remember(names, names->by_address, address, publish(names, &name));
    }
    *out = kept;
    return NULL;
}

static struct ghcdebug_error *read_cost_centre(struct ghcdebug_heap *heap, uint64_t stack,
                                               struct gd_cost_centre *out)
{
    struct gd_source *source = gd_heap_lock_source(heap);
    bool supplied = source->ops->cost_centre;
    struct ghcdebug_error *err = supplied ? source->ops->cost_centre(source, stack, out) : NULL;
    gd_heap_unlock_source(heap);
    if (supplied)
        return err;

    struct gd_access *access = gd_heap_static_access(heap);
    struct gd_cost_centre_stack raw;
    GD_TRY(gd_decode_cost_centre_stack(access, stack, &raw));
    out->parent = raw.parent;
    GD_TRY(gd_read_string(access, raw.module, &out->module));
    GD_TRY(gd_read_string(access, raw.label, &out->label));
    return gd_read_string(access, raw.location, &out->location);
}

static struct ghcdebug_error *load_cost_centre(struct ghcdebug_heap *heap, uint64_t stack,
                                               void **out)
{
    struct gd_names *names = gd_heap_names(heap);
    struct gd_cost_centre read = {0};
    struct ghcdebug_error *err = read_cost_centre(heap, stack, &read);
    if (!err) {
        struct ghcdebug_cost_centre *public = g_new(struct ghcdebug_cost_centre, 1);
        *public = (struct ghcdebug_cost_centre){
            .parent = read.parent,
            .module = intern(names, read.module ? read.module : ""),
            .label = intern(names, read.label ? read.label : ""),
            .location = intern(names, read.location ? read.location : "")};
        *out = remember(names, names->cost_centres, stack, public);
    }
    g_free(read.module);
    g_free(read.label);
    g_free(read.location);
    return err;
}

struct ghcdebug_error *ghcdebug_heap_cost_centre(struct ghcdebug_heap *heap, uint64_t stack,
                                                 const struct ghcdebug_cost_centre **out)
{
    if (!gd_is_profiled(gd_heap_layout(heap)))
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "the program has no cost centres; build it with -prof");
    struct gd_names *names = gd_heap_names(heap);
    void *kept;
    if (!recall(names, names->cost_centres, stack, &kept))
        GD_TRY(load_cost_centre(heap, stack, &kept));
    *out = kept;
    return NULL;
}
