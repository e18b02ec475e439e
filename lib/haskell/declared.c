/* What the type of a field, as GHC spells it, tells beyond the heap. */
#include "haskell/table.h"

#include <glib.h>

/* A declared type ends with its text, or at a bracket that it did not open. */
static bool has_head(const char *declared, const char *name)
{
    return strcspn(declared, " )]") == strlen(name) && g_str_has_prefix(declared, name);
}

static const char *last_argument(const char *declared)
{
    const char *last = NULL;
    for (int open = 0; *declared && open >= 0; declared++) {
        open += (*declared == '(' || *declared == '[') - (*declared == ')' || *declared == ']');
        last = *declared == ' ' && !open ? declared + 1 : last;
    }
    return last;
}

const struct gd_type *gd_type_declared(const struct gd_type *type, const char *declared)
{
    for (size_t i = 0; gd_newtypes[i]; i++)
        if (gd_newtypes[i]->made_of == type && has_head(declared, gd_newtypes[i]->name))
            return gd_newtypes[i];
    return type;
}

const struct gd_form *gd_element_declared(const char *declared)
{
    static const char *const heads[] = {"Vector", "MVector", "IOVector", "UArray", "IOUArray"};
    const char *last = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(heads); i++)
        last = has_head(declared, heads[i]) ? last_argument(declared) : last;
    for (size_t i = 0; last && gd_constructors[i].type; i++) {
        const struct gd_form *form = &gd_constructors[i];
        if (*form->words == 'n' && has_head(last, form->type->name))
            return form;
    }
    return NULL;
}

const char *gd_contents_declared(const struct gd_type *type, const char *declared)
{
    const char *contents = NULL;
    if (declared && type == &gd_type_list && *declared == '[')
        contents = declared + 1;
    else if (declared && has_head(declared, type->name))
        contents = last_argument(declared);
    return contents ? contents + (*contents == '(') : NULL;
}
