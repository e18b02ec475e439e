#include "graph/graph.h"

#include <ghcdebug/describe.h>

void gd_classes_init(struct gd_classes *classes)
{
    classes->all = g_array_new(false, true, sizeof(struct gd_class));
    classes->labels = g_array_new(false, true, sizeof(struct gd_label));
    classes->names = g_string_chunk_new(4096);
    classes->by_size = g_hash_table_new(NULL, NULL);
    g_array_set_size(classes->all, 1);
    g_array_append_val(classes->labels, ((struct gd_label){.name = ""}));
}

void gd_classes_deinit(struct gd_classes *classes)
{
    g_array_unref(classes->all);
    g_array_unref(classes->labels);
    g_string_chunk_free(classes->names);
    g_hash_table_unref(classes->by_size);
}

static struct gd_class *class_at(struct gd_classes *classes, uint32_t number)
{
    return &g_array_index(classes->all, struct gd_class, number);
}

static uint8_t element_fields(const struct ghcdebug_info *info)
{
    struct gd_inside inside = gd_inside_of(gd_form_of(info));
    if (!inside.type || inside.type->kind != GD_KIND_CONTAINER)
        return 0;
    for (uint8_t pointer = 0; pointer < info->pointers; pointer++)
        if (gd_inside_step(&inside, pointer, info) == GD_ROLE_INSIDE)
            return pointer;
    return 0;
}

static bool is_positional(const struct ghcdebug_info *info)
{
    const struct gd_type *type = gd_type_of(info);
    return ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR ||
           (type && type->kind == GD_KIND_CELL);
}

static bool is_mutable(const struct ghcdebug_info *info)
{
    switch (info->type) {
    case GHCDEBUG_MUT_VAR_CLEAN:
    case GHCDEBUG_MUT_VAR_DIRTY:
    case GHCDEBUG_MVAR_CLEAN:
    case GHCDEBUG_MVAR_DIRTY:
    case GHCDEBUG_TVAR:
    case GHCDEBUG_MUT_ARR_PTRS_CLEAN:
    case GHCDEBUG_MUT_ARR_PTRS_DIRTY:
    case GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN:
    case GHCDEBUG_SMALL_MUT_ARR_PTRS_DIRTY:
        return true;
    default:
        return false;
    }
}

static uint32_t add(struct gd_classes *classes, struct gd_class class)
{
    g_array_append_val(classes->all, class);
    return classes->all->len - 1;
}

static uint32_t add_in_heap(struct gd_classes *classes, const struct ghcdebug_info *info,
                            uint64_t weight)
{
    struct gd_class class = {.info = info, .weight = weight, .is_indirection = !weight};
    class.element_fields = weight ? element_fields(info) : 0;
    class.is_positional = weight && is_positional(info);
    class.is_mutable = is_mutable(info);
    class.pointers = class.is_positional ? info->pointers : 0;
    class.is_data = class.is_positional || gd_class_family(&class) == GHCDEBUG_FAMILY_ARRAY;
    uint32_t number = add(classes, class);
    class.is_element = true;
    if (class.element_fields)
        add(classes, class);
    return number;
}

uint32_t gd_classes_intern(struct gd_classes *classes, const struct ghcdebug_closure *closure)
{
    const struct ghcdebug_info *info = closure->info;
    if (closure->flags & GHCDEBUG_CLOSURE_STATIC) {
        if (!(closure->flags & GHCDEBUG_CLOSURE_INDIRECTION))
            return 0;
        return add(classes,
                   (struct gd_class){.info = info, .caf = closure->address, .is_data = true});
    }
    uint64_t weight = closure->flags & GHCDEBUG_CLOSURE_INDIRECTION ? 0 : closure->size;
    /* Keys that collide are told apart by probing on. */
    for (uint64_t key = gd_hash_mix(info->pointer << 20, weight);; key++) {
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(classes->by_size, (void *)key));
        if (!number) {
            number = add_in_heap(classes, info, weight);
            g_hash_table_insert(classes->by_size, (void *)key, GUINT_TO_POINTER(number));
        }
        const struct gd_class *class = class_at(classes, number);
        if (class->info == info && class->weight == weight)
            return number;
    }
}

static struct ghcdebug_error *describe(struct ghcdebug_heap *heap, const struct gd_class *class,
                                       char **out)
{
    if (!class->caf)
        return ghcdebug_describe_info(heap, class->info, out);
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(heap);
    struct ghcdebug_closure closure;
    GD_TRY(ghcdebug_read_closure(reader, class->caf, &closure));
    return ghcdebug_describe_closure(reader, &closure, out);
}

/* Constructors of one name from two packages differ, and a clean IORef is like a dirty one. */
static char *identity(const struct gd_class *class, const char *name)
{
    enum ghcdebug_family family = gd_class_family(class);
    bool by_name = family == GHCDEBUG_FAMILY_OTHER || family == GHCDEBUG_FAMILY_ARRAY;
    return g_strconcat(by_name ? "" : class->info->key, " ", name, NULL);
}

static bool has_own_code(const struct ghcdebug_info *info)
{
    return info->type != GHCDEBUG_THUNK_SELECTOR && info->type != GHCDEBUG_AP &&
           info->type != GHCDEBUG_PAP && info->type != GHCDEBUG_BCO;
}

static uint32_t intern_label(struct gd_classes *classes, GHashTable *known,
                             const struct gd_class *class, const char *name)
{
    g_autofree char *text = identity(class, name);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(known, text));
    if (number)
        return number;
    struct gd_label label = {.name = g_string_chunk_insert(classes->names, name),
                             .info = class->info,
                             .hash = gd_hash_text(text)};
    label.is_record =
        gd_class_family(class) == GHCDEBUG_FAMILY_CONSTRUCTOR && !gd_is_from_library(class->info);
    label.tells_place = label.is_record || (gd_class_is_code(class) && has_own_code(class->info));
    number = classes->labels->len;
    g_array_append_val(classes->labels, label);
    g_hash_table_insert(known, g_steal_pointer(&text), GUINT_TO_POINTER(number));
    return number;
}

struct ghcdebug_error *gd_classes_label(struct gd_classes *classes, struct ghcdebug_heap *heap)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t number = 1; number < classes->all->len; number++) {
        struct gd_class *class = class_at(classes, number);
        if (class->is_indirection)
            continue;
        char *name = NULL;
        GD_TRY(gd_check_cancel(gd_heap_env(heap)));
        GD_TRY(gd_unless_local(describe(heap, class, &name)));
        class->label = intern_label(classes, known, class, name ? name : class->info->key);
        free(name);
    }
    return NULL;
}

bool gd_class_is_box(const struct gd_class *outer, const struct gd_class *inner)
{
    struct gd_inside inside = gd_inside_of(outer->weight ? gd_form_of(outer->info) : NULL);
    return inside.type && inside.type->kind == GD_KIND_CELL &&
           gd_inside_step(&inside, 0, inner->info) == GD_ROLE_INSIDE;
}
