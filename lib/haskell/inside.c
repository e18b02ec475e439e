/* Arrays and cells are a value's inside only by where they stand, so a path carries its context. */
#include "haskell/types.h"

#include <string.h>

char gd_inside_letter(const struct gd_inside *inside, uint64_t pointer)
{
    size_t count = inside->type ? strlen(inside->pointers) : 0;
    if (!count)
        return '-';
    return inside->pointers[pointer < count ? pointer : count - 1];
}

static bool is_own(const struct gd_type *type, const struct gd_form *form)
{
    return form && (form->type == type || form->type == type->made_of);
}

/* "t" is for the free variables of a thunk, each of which is more of the inside, or an element. */
static const char *letters_if_lazy(const struct gd_type *type, const struct ghcdebug_info *next)
{
    bool is_thunk = next && ghcdebug_type_family(next->type) == GHCDEBUG_FAMILY_THUNK;
    return is_thunk && type->traits & GD_TRAIT_LAZY_INSIDE ? "t" : NULL;
}

/* What the pointers of a closure are if it is the inside of `type`, or else NULL. */
static const char *letters_inside(const struct gd_type *type, const struct gd_form *form)
{
    if (is_own(type, form))
        return form->pointers;
    if (*form->key && form->type->kind != GD_KIND_CELL)
        return NULL;
    /* An array, a cell or the box of one, which leads to more of the inside. */
    return form->pointers[0] == '-' ? "--i" : form->pointers[1] ? "i-" : "i";
}

static enum gd_role enter(struct gd_inside *inside, const char *letters, enum gd_role otherwise)
{
    if (letters)
        inside->pointers = letters;
    return letters ? GD_ROLE_INSIDE : otherwise;
}

enum gd_role gd_inside_step(struct gd_inside *inside, uint64_t pointer,
                            const struct ghcdebug_info *next)
{
    const struct gd_type *type = inside->type;
    const struct gd_form *form = next ? gd_form_of(next) : NULL;
    bool is_value = next && ghcdebug_type_family(next->type) == GHCDEBUG_FAMILY_CONSTRUCTOR;
    switch (gd_inside_letter(inside, pointer)) {
    case 'k':
        return type->traits & GD_TRAIT_KEYS_ONLY ? GD_ROLE_ELEMENT : GD_ROLE_KEY;
    case 'v':
        return GD_ROLE_VALUE;
    case 'e':
        return GD_ROLE_ELEMENT;
    case 'b':
        return GD_ROLE_BUFFER;
    case 'f':
        return GD_ROLE_FINALIZER;
    case 'p':
        return enter(inside, form && !*form->key ? form->pointers : NULL, GD_ROLE_OTHER);
    case 'i':
    case 'w':
    case 'r':
    case 'd':
        return enter(inside, form ? letters_inside(type, form) : letters_if_lazy(type, next),
                     is_value ? GD_ROLE_OTHER : GD_ROLE_REST);
    case 'n':
        return enter(inside, is_own(type, form) && form->is_node ? form->pointers : NULL,
                     GD_ROLE_ELEMENT);
    case 't':
        return enter(inside, is_own(type, form) ? form->pointers : letters_if_lazy(type, next),
                     GD_ROLE_ELEMENT);
    default:
        return GD_ROLE_OTHER;
    }
}
