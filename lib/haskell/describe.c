#include "haskell/name_match.h"
#include "haskell/table.h"
#include "heap/names/thread_text.h"
#include "rts/provenance.h"

#include <ghcdebug/describe.h>
#include <inttypes.h>

/* What the runtime's own objects and frames are called. NULL for what has code of its own. */
static const char *fixed_description(enum ghcdebug_type type)
{
    static const char *const words[] = {
        [GHCDEBUG_THUNK_SELECTOR] = "selector thunk",
        [GHCDEBUG_BCO] = "byte code",
        [GHCDEBUG_AP] = "thunk (application)",
        [GHCDEBUG_PAP] = "partial application",
        [GHCDEBUG_AP_STACK] = "thunk (interrupted)",
        [GHCDEBUG_IND] = "indirection",
        [GHCDEBUG_IND_STATIC] = "CAF",
        [GHCDEBUG_RET_BCO] = "byte code frame",
        [GHCDEBUG_RET_FUN] = "function call frame",
        [GHCDEBUG_UPDATE_FRAME] = "update frame",
        [GHCDEBUG_CATCH_FRAME] = "catch frame",
        [GHCDEBUG_UNDERFLOW_FRAME] = "underflow frame",
        [GHCDEBUG_STOP_FRAME] = "stop frame",
        [GHCDEBUG_BLOCKING_QUEUE] = "blocking queue",
        [GHCDEBUG_BLACKHOLE] = "thunk under evaluation",
        [GHCDEBUG_ARR_WORDS] = "ByteArray#",
        [GHCDEBUG_WEAK] = "weak pointer",
        [GHCDEBUG_PRIM] = "runtime object",
        [GHCDEBUG_MUT_PRIM] = "runtime object",
        [GHCDEBUG_TSO] = "thread",
        [GHCDEBUG_STACK] = "stack",
        [GHCDEBUG_TREC_CHUNK] = "STM log",
        [GHCDEBUG_ATOMICALLY_FRAME] = "atomically frame",
        [GHCDEBUG_CATCH_RETRY_FRAME] = "orElse frame",
        [GHCDEBUG_CATCH_STM_FRAME] = "catchSTM frame",
        [GHCDEBUG_WHITEHOLE] = "locked closure",
        [GHCDEBUG_COMPACT_NFDATA] = "compact region",
        [GHCDEBUG_CONTINUATION] = "continuation",
        [GHCDEBUG_ANN_FRAME] = "annotation frame",
    };
    return (size_t)type < G_N_ELEMENTS(words) ? words[type] : NULL;
}

static const char *own_name(const struct gd_type *type, enum ghcdebug_type closure_type)
{
    return type && type->traits & GD_TRAIT_BY_NAME ? type->name : fixed_description(closure_type);
}

const char *gd_description_of_key(const char *key)
{
    for (enum ghcdebug_type type = 0; ghcdebug_type_name(type); type++)
        if (strcmp(key, ghcdebug_type_name(type)) == 0)
            return own_name(type < GD_PRIMITIVE_COUNT ? gd_primitives[type].type : NULL, type);
    return own_name(gd_type_of_key(key), GHCDEBUG_CONSTR);
}

/* `noun` may be empty. The address is for what has no name at all. */
static void append_named(GString *out, const char *noun, const struct ghcdebug_name *name,
                         uint64_t address)
{
    if (*noun)
        g_string_append_printf(out, "%s ", noun);
    if (!gd_append_binding(out, name))
        g_string_append_printf(out, "0x%" PRIx64, address);
    gd_append_line(out, name->location);
}

static struct ghcdebug_error *append_code(GString *out, struct ghcdebug_heap *heap,
                                          const struct gd_info *info)
{
    struct ghcdebug_name name;
    g_autofree char *storage = NULL;
    GD_TRY(gd_name_of_info(heap, info, &name, &storage));
    enum ghcdebug_family family = ghcdebug_type_family(info->public.type);
    const char *noun = name.label ? "" : "frame";
    if (info->public.type == GHCDEBUG_THUNK_STATIC)
        noun = "CAF";
    else if (family != GHCDEBUG_FAMILY_FRAME)
        noun = family == GHCDEBUG_FAMILY_THUNK ? "thunk" : "function";

    /* All thunks of the form `f x y` share the runtime's code. */
    if (family == GHCDEBUG_FAMILY_THUNK && name.label && g_str_has_prefix(name.label, "stg_ap_"))
        g_string_append(out, fixed_description(GHCDEBUG_AP));
    else
        append_named(out, noun, &name, info->public.pointer);
    return NULL;
}

static struct ghcdebug_error *append_info(GString *out, struct ghcdebug_heap *heap,
                                          const struct ghcdebug_info *info)
{
    const char *fixed = own_name(gd_type_of(info), info->type);
    if (fixed) {
        g_string_append(out, fixed);
    } else if (ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR) {
        struct gd_constructor constructor = gd_constructor_of(info->key);
        if (g_str_has_prefix(constructor.name, "SRT_") && !constructor.module_length)
            g_string_append(out, "static references");
        else
            gd_append_constructor(out, &constructor);
    } else {
        return append_code(out, heap, gd_info_of(info));
    }
    return NULL;
}

static struct ghcdebug_error *append_thread(GString *out, struct ghcdebug_reader *reader,
                                            uint64_t address)
{
    struct gd_thread thread;
    g_autofree char *label = NULL;
    GD_TRY(gd_decode_thread(gd_reader_access(reader), address, &thread));
    GD_TRY(gd_thread_label(reader, &thread, &label));
    g_string_append_printf(out, "thread %" PRIu64, thread.id);
    if (label)
        g_string_append_printf(out, " (%s)", label);
    g_string_append_printf(out, ", %s", gd_thread_state(&thread));
    return NULL;
}

static struct ghcdebug_error *append_caf(GString *out, struct ghcdebug_heap *heap,
                                         const struct ghcdebug_closure *closure)
{
    const struct ghcdebug_name *name;
    GD_TRY(ghcdebug_heap_name(heap, closure->address, &name));
    if (!name && closure->info->type == GHCDEBUG_THUNK_STATIC)
        return append_info(out, heap, closure->info);
    append_named(out, "CAF", name ? name : &(struct ghcdebug_name){0}, closure->address);
    return NULL;
}

/* In a profiled program, the cost centre says who made a thunk or function. */
static struct ghcdebug_error *append_maker(GString *out, struct ghcdebug_reader *reader,
                                           const struct ghcdebug_closure *closure)
{
    struct ghcdebug_heap *heap = ghcdebug_reader_heap(reader);
    enum ghcdebug_family family = ghcdebug_type_family(closure->info->type);
    if (!gd_is_profiled(gd_heap_layout(heap)) || closure->flags & GHCDEBUG_CLOSURE_STATIC ||
        (family != GHCDEBUG_FAMILY_THUNK && family != GHCDEBUG_FAMILY_FUNCTION))
        return NULL;
    uint64_t stack;
    const struct ghcdebug_cost_centre *centre;
    GD_TRY(gd_read_cost_centre_word(gd_reader_access(reader), closure->address, &stack));
    struct ghcdebug_error *err = ghcdebug_heap_cost_centre(heap, stack, &centre);
    if (!err) {
        g_string_append(out, ", from ");
        gd_append_cost_centre(out, centre);
    }
    return gd_unless_local(err);
}

static struct ghcdebug_error *append_closure(GString *out, struct ghcdebug_reader *reader,
                                             const struct ghcdebug_closure *closure)
{
    struct ghcdebug_heap *heap = ghcdebug_reader_heap(reader);
    enum ghcdebug_type type = closure->info->type;
    if (type == GHCDEBUG_TSO)
        return append_thread(out, reader, closure->address);
    if (type == GHCDEBUG_IND_STATIC || type == GHCDEBUG_THUNK_STATIC)
        return append_caf(out, heap, closure);
    if (closure->flags & GHCDEBUG_CLOSURE_INDIRECTION)
        g_string_append(out, fixed_description(GHCDEBUG_IND));
    else
        GD_TRY(append_info(out, heap, closure->info));
    return append_maker(out, reader, closure);
}

static struct ghcdebug_error *append_root(GString *out, struct ghcdebug_reader *reader,
                                          const struct ghcdebug_root *root)
{
    static const char *const words[] = {[GHCDEBUG_ROOT_STABLE_POINTER] = "stable pointer",
                                        [GHCDEBUG_ROOT_WEAK] = "weak pointer",
                                        [GHCDEBUG_ROOT_SAVED] = "saved object"};
    if (root->kind == GHCDEBUG_ROOT_THREAD || root->kind == GHCDEBUG_ROOT_CAF) {
        struct ghcdebug_closure closure;
        GD_TRY(ghcdebug_read_closure(reader, root->address, &closure));
        return append_closure(out, reader, &closure);
    }
    const char *word = (size_t)root->kind < G_N_ELEMENTS(words) ? words[root->kind] : NULL;
    g_string_append(out, word ? word : "the runtime");
    return NULL;
}

static struct ghcdebug_error *hand_over(GString *text, struct ghcdebug_error *err, char **out)
{
    char *result = g_string_free(text, err != NULL);
    if (!err)
        *out = result;
    return err;
}

struct ghcdebug_error *ghcdebug_describe_info(struct ghcdebug_heap *heap,
                                              const struct ghcdebug_info *info, char **out)
{
    GString *text = g_string_new(NULL);
    return hand_over(text, append_info(text, heap, info), out);
}

struct ghcdebug_error *ghcdebug_describe_closure(struct ghcdebug_reader *reader,
                                                 const struct ghcdebug_closure *closure, char **out)
{
    GString *text = g_string_new(NULL);
    return hand_over(text, append_closure(text, reader, closure), out);
}

struct ghcdebug_error *ghcdebug_describe_root(struct ghcdebug_reader *reader,
                                              const struct ghcdebug_root *root, char **out)
{
    GString *text = g_string_new(NULL);
    return hand_over(text, append_root(text, reader, root), out);
}
