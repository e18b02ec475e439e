/* From a declaration to its recipe, as dataConArgRep in GHC.Types.Id.Make unpacks fields. */
#include "haskell/records/recipe.h"

/* Synonyms and newtypes can be circular, or double in size at each step. */
#define MOST_STEPS 100000
#define MOST_UNWRAPPINGS 64
#define MOST_TYPE_DEPTH 200

struct unpacker {
    const struct gd_imports *imports;
    GPtrArray *pool;
    GString *out;
    const char **instance_modules; /* Of the field in hand. */
    unsigned steps, type_depth, nesting;
};

static bool is_primitive(const struct gd_hi_type *type)
{
    return g_str_has_prefix(type->module, "GHC.") && g_str_has_suffix(type->module, ".Prim");
}

static bool may_descend(struct unpacker *unpacker)
{
    if (unpacker->type_depth == MOST_TYPE_DEPTH)
        unpacker->steps = MOST_STEPS;
    return ++unpacker->steps < MOST_STEPS;
}

/* A copy of `type`, applied to the arguments of `source` from `first` on. */
static const struct gd_hi_type *apply(struct unpacker *unpacker, const struct gd_hi_type *type,
                                      const struct gd_hi_type *source, size_t first)
{
    size_t count = type->count + source->count - first;
    unpacker->steps += (unsigned)count;
    struct gd_hi_type *applied = GD_POOLED(unpacker->pool, struct gd_hi_type, 1);
    *applied = *type;
    applied->arguments = GD_POOLED(unpacker->pool, const struct gd_hi_type *, count);
    for (applied->count = 0; applied->count < count; applied->count++) {
        size_t i = applied->count;
        applied->arguments[i] =
            i < type->count ? type->arguments[i] : source->arguments[i - type->count + first];
    }
    return applied;
}

static const struct gd_hi_type *substitute(struct unpacker *unpacker, const struct gd_hi_type *type,
                                           GHashTable *bound)
{
    if (!may_descend(unpacker))
        return type;
    const struct gd_hi_type *copy = apply(unpacker, type, type, type->count);
    unpacker->type_depth++;
    for (size_t i = 0; i < type->count; i++)
        copy->arguments[i] = substitute(unpacker, type->arguments[i], bound);
    unpacker->type_depth--;
    const struct gd_hi_type *value =
        type->sort == GD_HI_VARIABLE ? g_hash_table_lookup(bound, type->name) : NULL;
    return value ? apply(unpacker, value, copy, 0) : copy;
}

static const struct gd_hi_declaration *unwrap(struct unpacker *unpacker,
                                              const struct gd_hi_type **type);

static const struct gd_hi_type *without_synonyms(struct unpacker *unpacker,
                                                 const struct gd_hi_type *type)
{
    for (const struct gd_hi_type *next = type; may_descend(unpacker); type = next) {
        const struct gd_hi_declaration *declaration = unwrap(unpacker, &next);
        if (!declaration || !declaration->is_synonym)
            break;
    }
    return type;
}

static bool same_head(const struct gd_hi_type *a, const struct gd_hi_type *b)
{
    return a->sort == b->sort && strcmp(a->name, b->name) == 0 &&
           (strcmp(a->module, b->module) == 0 || a->wired_in || b->wired_in);
}

/* Binds the variables of the pattern's arguments. The type may have more arguments. */
static bool match_arguments(struct unpacker *unpacker, const struct gd_hi_type *pattern,
                            const struct gd_hi_type *type, GHashTable *bound)
{
    bool matches = pattern->count <= type->count && may_descend(unpacker);
    unpacker->type_depth++;
    for (size_t i = 0; matches && i < pattern->count; i++) {
        const struct gd_hi_type *wanted = pattern->arguments[i], *given = type->arguments[i];
        if (wanted->sort == GD_HI_VARIABLE) {
            g_hash_table_insert(bound, (char *)wanted->name, (void *)given);
            continue;
        }
        if (!same_head(wanted, given)) {
            wanted = without_synonyms(unpacker, wanted);
            given = without_synonyms(unpacker, given);
        }
        /* Function types are not kept, so two of them cannot be told apart. */
        matches = same_head(wanted, given) && wanted->count == given->count &&
                  (wanted->sort != GD_HI_OTHER || *wanted->name) &&
                  match_arguments(unpacker, wanted, given, bound);
    }
    unpacker->type_depth--;
    return matches;
}

static const struct gd_hi_declaration *unwrap_in(struct unpacker *unpacker,
                                                 const struct gd_interface *interface,
                                                 const struct gd_hi_type **type)
{
    for (size_t i = 0; interface && i < interface->declarations->len; i++) {
        const struct gd_hi_declaration *declaration =
            &g_array_index(interface->declarations, struct gd_hi_declaration, i);
        if (!same_head(declaration->head, *type))
            continue;
        g_autoptr(GHashTable) bound = g_hash_table_new(g_str_hash, g_str_equal);
        if (!match_arguments(unpacker, declaration->head, *type, bound))
            continue;
        if (declaration->stands_for)
            *type = apply(unpacker, substitute(unpacker, declaration->stands_for, bound), *type,
                          declaration->head->count);
        return declaration;
    }
    return NULL;
}

static const struct gd_interface *import(const struct unpacker *unpacker,
                                         const struct gd_interface *from, const char *module)
{
    return strcmp(from->module, module) == 0
               ? from
               : unpacker->imports->find(unpacker->imports->context, from, module);
}

/* Finds the type's declaration. If that makes it stand for another, `*type` becomes the other. */
static const struct gd_hi_declaration *unwrap(struct unpacker *unpacker,
                                              const struct gd_hi_type **type)
{
    const struct gd_hi_type *given = *type;
    if (given->sort != GD_HI_NAME || is_primitive(given))
        return NULL;
    if (given->wired_in)
        return unwrap_in(unpacker, unpacker->imports->wired_in, type);
    const struct gd_hi_declaration *found =
        unwrap_in(unpacker, import(unpacker, given->seen_in, given->module), type);
    for (const char **module = unpacker->instance_modules; !found && module && *module; module++)
        found = unwrap_in(unpacker, import(unpacker, given->seen_in, *module), type);
    return found;
}

static void put_key(struct unpacker *unpacker, const char *package, const char *module,
                    const char *name)
{
    g_string_append_printf(unpacker->out, "\t%s:%s.%s", package, module, name);
}

static bool put_field(struct unpacker *unpacker, const struct gd_hi_field *field);

static bool put_elements(struct unpacker *unpacker, const struct gd_hi_type *const *types,
                         size_t count)
{
    g_string_append_printf(unpacker->out, "\t\t0\t0\t%zu", count);
    bool known = true;
    for (size_t i = 0; known && i < count; i++)
        known = put_field(unpacker, &(struct gd_hi_field){.name = "", .type = types[i]});
    return known;
}

static bool put_tuple(struct unpacker *unpacker, const struct gd_hi_type *tuple, size_t count)
{
    g_autofree char *commas = g_strnfill(count ? count - 1 : 0, ',');
    g_autofree char *name = g_strdup_printf(tuple->sort == GD_HI_TUPLE ? "(%s)" : "(#%s#)", commas);
    g_string_append(unpacker->out, "\tunpacked");
    put_key(unpacker, "ghc-prim", tuple->sort == GD_HI_TUPLE ? "GHC.Tuple" : "GHC.Prim", name);
    return put_elements(unpacker, tuple->arguments, count);
}

static bool put_unboxed_sum(struct unpacker *unpacker, const struct gd_hi_type *sum)
{
    g_string_append_printf(unpacker->out, "\tsum\t%zu", sum->count);
    bool known = true;
    for (size_t i = 0; known && i < sum->count; i++) {
        g_autofree char *before = g_strnfill(i, '|'), *after = g_strnfill(sum->count - i - 1, '|');
        g_autofree char *name = g_strdup_printf("(#%s_%s#)", before, after);
        put_key(unpacker, "ghc-prim", "GHC.Prim", name);
        known = put_elements(unpacker, sum->arguments + i, 1);
    }
    return known;
}

static const char *package_of_wired_in(const char *module)
{
    return g_str_has_prefix(module, "GHC.Internal.") ? "ghc-internal"
           : g_str_has_prefix(module, "GHC.Num.")    ? "ghc-bignum"
           : strcmp(module, "GHC.Types") == 0        ? "ghc-prim"
                                                     : "base";
}

/* `mention` is the type by which a declaration was reached, which for one that is wired in is all
 * that tells its module. */
static bool put_constructor(struct unpacker *unpacker, const struct gd_hi_declaration *type,
                            const struct gd_hi_type *mention, size_t tag)
{
    const struct gd_hi_constructor *constructor = &type->constructors[tag];
    if (type->interface == unpacker->imports->wired_in)
        put_key(unpacker, package_of_wired_in(mention->module), mention->module, constructor->name);
    else
        put_key(unpacker, type->interface->package, type->interface->module, constructor->name);
    g_string_append_printf(unpacker->out, "\t%s\t%zu\t%u\t%zu", type->head->name, tag,
                           constructor->dictionaries, constructor->count);
    bool known = true;
    for (size_t i = 0; known && i < constructor->count; i++)
        known = put_field(unpacker, &constructor->fields[i]);
    return known;
}

static bool put_unpacked(struct unpacker *unpacker, const struct gd_hi_type *type)
{
    const struct gd_hi_declaration *declaration = NULL;
    for (unsigned i = 0; i < MOST_UNWRAPPINGS && (!i || (declaration && declaration->stands_for));
         i++)
        declaration = unwrap(unpacker, &type);
    if (type->sort == GD_HI_TUPLE)
        return put_tuple(unpacker, type, type->count);
    if (!declaration || !declaration->count)
        return false;
    if (declaration->count == 1)
        g_string_append(unpacker->out, "\tunpacked");
    else
        g_string_append_printf(unpacker->out, "\tsum\t%zu", declaration->count);
    bool known = true;
    for (size_t tag = 0; known && tag < declaration->count; tag++)
        known = put_constructor(unpacker, declaration, type, tag);
    return known;
}

/* To open the module of every field's type would be slow, so a type from another module is taken
 * for a pointer unless its name has a hash. If it is none, the info table will disagree. */
static bool may_be_unboxed(const struct gd_hi_type *type)
{
    return g_str_has_suffix(type->name, "#") || strcmp(type->module, type->seen_in->module) == 0;
}

static bool put_as_it_is(struct unpacker *unpacker, const struct gd_hi_type *type)
{
    static const char *const empty[] = {"State#", "Proxy#", "Void#", NULL};
    for (unsigned i = 0; i < MOST_UNWRAPPINGS && may_be_unboxed(type); i++) {
        const struct gd_hi_declaration *declaration = unwrap(unpacker, &type);
        if (!declaration || !declaration->stands_for)
            break;
    }
    if (type->sort == GD_HI_UNBOXED_TUPLE)
        return put_tuple(unpacker, type, type->count);
    if (type->sort == GD_HI_UNBOXED_SUM)
        return put_unboxed_sum(unpacker, type);
    bool is_unlifted = is_primitive(type) && g_str_has_suffix(type->name, "#");
    if (is_unlifted && g_strv_contains(empty, type->name))
        return put_tuple(unpacker, type, 0);
    g_string_append_printf(unpacker->out, "\t%s",
                           !is_unlifted                    ? "pointer"
                           : gd_is_number_type(type->name) ? type->name
                                                           : "unlifted");
    /* Vectors, such as Int32X4#, are the only other primitive types that are no pointers. */
    return !is_unlifted || !strchr(type->name, 'X');
}

static bool put_field(struct unpacker *unpacker, const struct gd_hi_field *field)
{
    if (unpacker->nesting == GD_MOST_NESTING || unpacker->out->len > GD_MOST_RECIPE_BYTES)
        return false;
    g_string_append_printf(unpacker->out, "\t%s\t%s", field->name, field->type->text);
    unpacker->instance_modules = field->instance_modules;
    unpacker->nesting++;
    bool known = (field->unpacked ? put_unpacked : put_as_it_is)(unpacker, field->type);
    unpacker->nesting--;
    return known;
}

char *gd_recipe_of(const struct gd_imports *imports, const struct gd_hi_declaration *type,
                   size_t tag)
{
    g_autoptr(GPtrArray) pool = gd_pool_new();
    g_autoptr(GString) out = g_string_new(NULL);
    struct unpacker unpacker = {.imports = imports, .pool = pool, .out = out};
    bool known = put_constructor(&unpacker, type, type->head, tag);
    return known && unpacker.steps < MOST_STEPS && out->len <= GD_MOST_RECIPE_BYTES
               ? g_strdup(out->str + 1)
               : NULL;
}

char *gd_recipe_named(const struct gd_imports *imports, const struct gd_interface *interface,
                      const char *constructor)
{
    for (size_t i = 0; i < interface->declarations->len; i++) {
        const struct gd_hi_declaration *type =
            &g_array_index(interface->declarations, struct gd_hi_declaration, i);
        for (size_t tag = 0; tag < type->count; tag++)
            if (strcmp(type->constructors[tag].name, constructor) == 0)
                return gd_recipe_of(imports, type, tag);
    }
    return NULL;
}

char *gd_recipe_of_tuple(const char *key, uint32_t size)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s\t%s\t0\t0\t%u", key, strchr(key, '('), size);
    for (uint32_t i = 0; i < size && out->len < GD_MOST_RECIPE_BYTES; i++)
        g_string_append_printf(out, "\t\ta%u\tpointer", i + 1);
    return g_string_free(out, FALSE);
}
