/* The grammar is that of pprIfaceDecl and pprIfaceConDecl in GHC.Iface.Syntax. */
#include "haskell/records/interface.h"

#include "haskell/records/atoms.h"

static bool begins_with_any(const char *line, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(line, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

void gd_interface_filter_line(struct gd_interface_filter *filter, const char *line)
{
    static const char *const wanted[] = {"interface ",
                                         "package dependencies:",
                                         "direct package dependencies:",
                                         "  data ",
                                         "  newtype ",
                                         "  type ",
                                         "  axiom ",
                                         NULL};
    size_t indent = strspn(line, " ");
    if (indent <= 2) {
        filter->keeping = begins_with_any(line, wanted);
        filter->is_gadt = false;
    }
    if (!filter->keeping || g_str_has_prefix(line + indent, "C type:"))
        return;
    /* Only its indent tells where a constructor in GADT syntax begins. */
    g_string_append(filter->kept, indent <= 2                      ? "\n"
                                  : filter->is_gadt && indent == 4 ? " | "
                                                                   : " ");
    g_string_append(filter->kept, line + indent);
    filter->is_gadt |= g_str_has_suffix(line, " where");
}

static const char *kept(struct gd_interface *interface, const char *text)
{
    return gd_pooled(interface->pool, g_strdup(text));
}

static struct gd_hi_type *new_type(struct gd_interface *interface, enum gd_hi_sort sort,
                                   size_t most_arguments)
{
    struct gd_hi_type *type = GD_POOLED(interface->pool, struct gd_hi_type, 1);
    *type = (struct gd_hi_type){
        .sort = sort, .module = "", .name = "", .text = "", .seen_in = interface};
    type->arguments = GD_POOLED(interface->pool, const struct gd_hi_type *, most_arguments);
    return type;
}

static const char *module_of(struct gd_interface *interface, const char *word, const char **name)
{
    const char *module;
    *name = gd_unqualified(word, &module);
    if (module == *name)
        return interface->module;
    return gd_pooled(interface->pool, g_strndup(module, (size_t)(*name - module) - 1));
}

static struct gd_hi_type *parse_word(struct gd_interface *interface, const struct gd_atom *atom)
{
    struct gd_hi_type *type = new_type(interface, GD_HI_OTHER, 0);
    const char *name = atom->word;
    if (atom->is_name) {
        type->sort = GD_HI_NAME;
        type->module = module_of(interface, atom->word, &name);
        type->wired_in = atom->wired_in;
    } else if (g_ascii_islower(*name) || *name == '_' || *name & 0x80) {
        type->sort = GD_HI_VARIABLE;
    }
    type->name = kept(interface, name);
    return type;
}

static struct gd_hi_type *parse_type(struct gd_interface *interface, struct gd_atoms atoms);

static struct gd_hi_type *parse_type_and_text(struct gd_interface *interface, struct gd_atoms atoms)
{
    struct gd_hi_type *type = parse_type(interface, atoms);
    type->text = gd_pooled(interface->pool, gd_atoms_text(atoms));
    return type;
}

static struct gd_hi_type *parse_elements(struct gd_interface *interface, enum gd_hi_sort sort,
                                         struct gd_atoms atoms, const char *separator)
{
    struct gd_hi_type *type = new_type(interface, sort, gd_atoms_count(atoms, separator) + 1);
    while (atoms.count)
        type->arguments[type->count++] =
            parse_type_and_text(interface, gd_atoms_take(&atoms, separator));
    return type;
}

static struct gd_hi_type *parse_atom(struct gd_interface *interface, const struct gd_atom *atom)
{
    struct gd_atoms inside = atom->inside;
    if (!atom->bracket)
        return parse_word(interface, atom);
    if (atom->bracket == '[') {
        struct gd_hi_type *list = parse_elements(interface, GD_HI_NAME, inside, ",");
        list->module = "GHC.Types";
        list->name = "List";
        list->wired_in = true;
        return list;
    }
    if (gd_atom_is(inside, 0, "#") || gd_atom_is(inside, 0, "##")) {
        inside = gd_atoms_after(inside, 1);
        inside = gd_atoms_take(&inside, "#");
        return gd_atoms_count(inside, "|")
                   ? parse_elements(interface, GD_HI_UNBOXED_SUM, inside, "|")
                   : parse_elements(interface, GD_HI_UNBOXED_TUPLE, inside, ",");
    }
    if (!inside.count || gd_atoms_count(inside, ","))
        return parse_elements(interface, GD_HI_TUPLE, inside, ",");
    return parse_type(interface, gd_atoms_take(&inside, "::"));
}

static bool is_operator(const struct gd_atom *atom)
{
    const char *module;
    char first = *gd_unqualified(atom->word, &module);
    return atom->is_name && g_ascii_ispunct(first) && first != '_';
}

static struct gd_hi_type *parse_infix(struct gd_interface *interface, struct gd_atoms atoms,
                                      size_t middle)
{
    struct gd_atoms right = gd_atoms_after(atoms, middle + 1);
    /* The compiler brackets each operator but one. */
    for (size_t i = 0; i < right.count; i++)
        if (is_operator(&right.at[i]))
            return new_type(interface, GD_HI_OTHER, 0);
    struct gd_hi_type *type = parse_word(interface, &atoms.at[middle]);
    type->arguments = GD_POOLED(interface->pool, const struct gd_hi_type *, 2);
    type->arguments[type->count++] = parse_type(interface, (struct gd_atoms){atoms.at, middle});
    type->arguments[type->count++] = parse_type(interface, right);
    return type;
}

static struct gd_hi_type *parse_type(struct gd_interface *interface, struct gd_atoms atoms)
{
    if (!atoms.count || gd_atom_is(atoms, 0, "forall") || gd_atoms_count(atoms, "->") ||
        gd_atoms_count(atoms, "=>"))
        return new_type(interface, GD_HI_OTHER, 0);
    for (size_t i = 1; i < atoms.count; i++)
        if (is_operator(&atoms.at[i]))
            return parse_infix(interface, atoms, i);
    struct gd_hi_type *type = parse_atom(interface, atoms.at);
    if (atoms.count == 1)
        return type;
    const struct gd_hi_type **all =
        GD_POOLED(interface->pool, const struct gd_hi_type *, type->count + atoms.count);
    for (size_t i = 0; i < type->count; i++)
        all[i] = type->arguments[i];
    type->arguments = all;
    for (size_t i = 1; i < atoms.count; i++)
        all[type->count++] = parse_atom(interface, &atoms.at[i]);
    return type;
}

/* Takes "forall a. (Show a, Ord a) =>" off the front, and counts the constraints. */
static uint32_t take_context(struct gd_atoms *atoms)
{
    for (bool quantifying = gd_atom_is(*atoms, 0, "forall"); quantifying && atoms->count;) {
        quantifying = !g_str_has_suffix(atoms->at->word, ".");
        *atoms = gd_atoms_after(*atoms, 1);
    }
    if (!gd_atoms_count(*atoms, "=>"))
        return 0;
    struct gd_atoms context = gd_atoms_take(atoms, "=>");
    return context.count == 1 ? (uint32_t)gd_atoms_count(context.at->inside, ",") + 1 : 1;
}

static void find_instance_modules(struct gd_interface *interface, const struct gd_atom *coercion,
                                  GPtrArray *modules)
{
    const char *name;
    if (strstr(coercion->word, "D:R:"))
        g_ptr_array_add(modules, (char *)module_of(interface, coercion->word, &name));
    for (size_t i = 0; i < coercion->inside.count; i++)
        find_instance_modules(interface, &coercion->inside.at[i], modules);
}

static bool is_unpack_pragma(struct gd_atoms atoms, size_t index)
{
    return index < atoms.count && gd_atom_is(atoms.at[index].inside, 1, "UNPACK");
}

static bool begins_field(struct gd_atoms atoms)
{
    return is_unpack_pragma(atoms, 0) || (atoms.count && strspn(atoms.at->word, "!_"));
}

/* Each field's type follows "_", "!", the pragma, or "!" with the pragma and a coercion. These
 * tell what the compiler decided, and not what the source asked for. */
static bool take_strictness(struct gd_interface *interface, struct gd_atoms *atoms,
                            struct gd_hi_field *field)
{
    if (!begins_field(*atoms))
        return false;
    bool has_coercion = gd_atom_is(*atoms, 0, "!") && is_unpack_pragma(*atoms, 1);
    field->unpacked = has_coercion || is_unpack_pragma(*atoms, 0);
    if (has_coercion && atoms->count > 2) {
        GPtrArray *modules = g_ptr_array_new();
        find_instance_modules(interface, &atoms->at[2], modules);
        g_ptr_array_add(modules, NULL);
        field->instance_modules = gd_pooled(interface->pool, g_ptr_array_free(modules, FALSE));
    }
    if (field->unpacked || !*++atoms->at->word)
        *atoms = gd_atoms_after(*atoms, has_coercion ? 3 : 1);
    return atoms->count > 0;
}

/* An operator stands in parentheses. Some compilers name a duplicate field $sel:name:Record. */
static const char *parse_binder(struct gd_interface *interface, const struct gd_atom *atom)
{
    const char *module;
    const char *name =
        gd_unqualified(atom->inside.count ? atom->inside.at->word : atom->word, &module);
    if (!g_str_has_prefix(name, "$sel:"))
        return kept(interface, name);
    name += strlen("$sel:");
    return gd_pooled(interface->pool, g_strndup(name, strcspn(name, ":")));
}

static bool add_field(struct gd_interface *interface, const char *name, struct gd_atoms atoms,
                      struct gd_hi_constructor *constructor)
{
    struct gd_hi_field *field = &constructor->fields[constructor->count++];
    if (!take_strictness(interface, &atoms, field))
        return false;
    field->name = name;
    field->type = parse_type_and_text(interface, atoms);
    return true;
}

static bool is_record(struct gd_atoms atoms)
{
    return atoms.count && atoms.at->bracket == '{' && !is_unpack_pragma(atoms, 0);
}

/* {name :: !Type, ...} */
static bool parse_record(struct gd_interface *interface, struct gd_atoms atoms,
                         struct gd_hi_constructor *out)
{
    out->fields = GD_POOLED(interface->pool, struct gd_hi_field, gd_atoms_count(atoms, ",") + 1);
    while (atoms.count) {
        struct gd_atoms field = gd_atoms_take(&atoms, ",");
        if (!gd_atom_is(field, 1, "::") ||
            !add_field(interface, parse_binder(interface, field.at), gd_atoms_after(field, 2), out))
            return false;
    }
    return true;
}

/* Name :: Context => !Type -> _Type -> Result */
static bool parse_gadt_constructor(struct gd_interface *interface, struct gd_atoms atoms,
                                   struct gd_hi_constructor *out, const struct gd_hi_type **result)
{
    out->name = parse_binder(interface, atoms.at);
    atoms = gd_atoms_after(atoms, 2);
    out->dictionaries = take_context(&atoms);
    size_t arrows = gd_atoms_count(atoms, "->");
    out->fields = GD_POOLED(interface->pool, struct gd_hi_field, arrows);
    for (size_t i = 0; i < arrows; i++) {
        struct gd_atoms argument = gd_atoms_take(&atoms, "->");
        if (is_record(argument) ? arrows > 1 || !parse_record(interface, argument.at->inside, out)
                                : !add_field(interface, "", argument, out))
            return false;
    }
    *result = parse_type(interface, atoms);
    return true;
}

/* Context => Name !Type _Type, where the name may also stand between two fields. */
static bool parse_constructor(struct gd_interface *interface, struct gd_atoms atoms,
                              struct gd_hi_constructor *out)
{
    out->dictionaries = take_context(&atoms);
    out->fields = GD_POOLED(interface->pool, struct gd_hi_field, atoms.count);
    for (; atoms.count; atoms = gd_atoms_after(atoms, 1)) {
        struct gd_hi_field field = {.name = ""};
        if (out->name && is_record(atoms))
            return !out->count && atoms.count == 1 &&
                   parse_record(interface, atoms.at->inside, out);
        if (!out->name && !begins_field(atoms)) {
            out->name = parse_binder(interface, atoms.at);
            continue;
        }
        if (!take_strictness(interface, &atoms, &field))
            return false;
        field.type = parse_type_and_text(interface, (struct gd_atoms){atoms.at, 1});
        out->fields[out->count++] = field;
    }
    return out->name != NULL;
}

static bool parse_constructors(struct gd_interface *interface, struct gd_atoms atoms,
                               bool is_newtype, struct gd_hi_declaration *out)
{
    const struct gd_hi_type *result = out->head;
    if (gd_atom_is(atoms, 0, "|"))
        atoms = gd_atoms_after(atoms, 1);
    out->constructors =
        GD_POOLED(interface->pool, struct gd_hi_constructor, gd_atoms_count(atoms, "|") + 1);
    while (atoms.count) {
        struct gd_atoms one = gd_atoms_take(&atoms, "|");
        struct gd_hi_constructor *constructor = &out->constructors[out->count++];
        if (gd_atom_is(one, 1, "::") ? !parse_gadt_constructor(interface, one, constructor, &result)
                                     : !parse_constructor(interface, one, constructor))
            return false;
    }
    if (!is_newtype)
        return true;
    if (out->constructors->count != 1)
        return false;
    out->head = result;
    out->stands_for = out->constructors->fields->type;
    out->count = 0;
    return true;
}

static bool parse_data(struct gd_interface *interface, struct gd_atoms atoms,
                       struct gd_hi_declaration *out)
{
    bool is_newtype = gd_atom_is(atoms, 0, "newtype");
    atoms = gd_atoms_after(atoms, gd_atom_is(atoms, 1, "instance") ? 2 : 1);
    struct gd_atoms head = gd_atoms_take(&atoms, gd_atoms_count(atoms, "where") ? "where" : "=");
    take_context(&head);
    out->head = parse_type(interface, gd_atoms_take(&head, "::"));
    return parse_constructors(interface, atoms, is_newtype, out);
}

/* A synonym, or the axiom of a type family with one equation. */
static bool parse_equation(struct gd_interface *interface, struct gd_atoms atoms,
                           struct gd_hi_declaration *out)
{
    atoms = gd_atoms_after(atoms, gd_atom_is(atoms, 0, "axiom") ? 3 : 1);
    if (gd_atoms_count(atoms, "=") != 1)
        return false;
    struct gd_atoms head = gd_atoms_take(&atoms, "=");
    take_context(&head);
    out->head = parse_type(interface, head);
    out->stands_for = parse_type(interface, gd_atoms_take(&atoms, "::"));
    out->is_synonym = true;
    /* The axiom of a data instance only gives that a second name. */
    return !g_str_has_prefix(out->stands_for->name, "R:");
}

static void parse_declaration(struct gd_interface *interface, const char *line)
{
    g_autoptr(GPtrArray) pool = gd_pool_new();
    struct gd_atoms atoms = gd_atoms_of(pool, line);
    struct gd_hi_declaration declaration = {.interface = interface};
    bool is_data = gd_atom_is(atoms, 0, "data") || gd_atom_is(atoms, 0, "newtype");
    if ((is_data ? parse_data : parse_equation)(interface, atoms, &declaration) &&
        declaration.head->sort == GD_HI_NAME)
        g_array_append_val(interface->declarations, declaration);
}

struct gd_interface *gd_interface_parse(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text + (*text == '\n'), "\n", -1);
    if (!lines[0] || !g_str_has_prefix(lines[0], "interface "))
        return NULL;
    struct gd_interface *interface = g_new0(struct gd_interface, 1);
    interface->pool = gd_pool_new();
    interface->declarations = g_array_new(FALSE, FALSE, sizeof(struct gd_hi_declaration));
    char *name = lines[0] + strlen("interface ");
    name[strcspn(name, " ")] = '\0';
    interface->module = kept(interface, strchr(name, ':') ? strrchr(name, ':') + 1 : name);
    for (char **line = lines + 1; *line; line++) {
        const char *packages = strstr(*line, "package dependencies: ");
        if (packages && !interface->packages)
            interface->packages = g_strsplit_set(strchr(packages, ':') + 2, " *", -1);
        else
            parse_declaration(interface, *line);
    }
    return interface;
}

void gd_interface_free(struct gd_interface *interface)
{
    if (!interface)
        return;
    g_strfreev(interface->packages);
    g_array_unref(interface->declarations);
    g_ptr_array_unref(interface->pool);
    g_free(interface);
}

struct gd_interface *gd_interface_wired_in(struct gd_release release)
{
    g_autofree char *text =
        g_strconcat("interface GHC.Types\n"
                    "data Int{} = I#{} _GHC.Prim.Int#{}\n"
                    "data Word{} = W#{} _GHC.Prim.Word#{}\n"
                    "data Char{} = C#{} _GHC.Prim.Char#{}\n"
                    "data Float{} = F#{} _GHC.Prim.Float#{}\n"
                    "data Double{} = D#{} _GHC.Prim.Double#{}\n"
                    "data Bool{} = False{} | True{}\n"
                    "data Ordering{} = LT{} | EQ{} | GT{}\n"
                    "data Maybe{} a = Nothing{} | Just{} _a\n"
                    "data List{} a = Nil{} | _a :{} _[a]\n"
                    "data NonEmpty{} a = _a :|{} _[a]\n"
                    "type String{} = [Char{(w)}]\n"
                    "data Integer{} = IS{} _GHC.Prim.Int#{} | IP{} _GHC.Prim.ByteArray#{}"
                    " | IN{} _GHC.Prim.ByteArray#{}\n"
                    "data Natural{} = NS{} _GHC.Prim.Word#{} | NB{} _GHC.Prim.ByteArray#{}\n"
                    "data Word8{} = W8#{} _GHC.Prim.",
                    release.series < 902 ? "Word#{}" : "Word8#{}", NULL);
    struct gd_interface *interface = gd_interface_parse(text);
    interface->release = release;
    for (size_t i = 0; i < interface->declarations->len; i++) {
        /* Brackets cannot be spelt as a name above. */
        struct gd_hi_declaration *type =
            &g_array_index(interface->declarations, struct gd_hi_declaration, i);
        if (strcmp(type->head->name, "List") == 0)
            type->constructors->name = "[]";
    }
    return interface;
}
