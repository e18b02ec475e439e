#include <ghcdebug/type.h>

const char *ghcdebug_type_name(enum ghcdebug_type type)
{
#define TYPE_NAME(name, number) [number] = #name,
    static const char *const names[] = {GHCDEBUG_TYPES(TYPE_NAME)};
    return (size_t)type < sizeof names / sizeof *names ? names[type] : NULL;
}

static bool between(enum ghcdebug_type type, enum ghcdebug_type first, enum ghcdebug_type last)
{
    return type >= first && type <= last;
}

enum ghcdebug_family ghcdebug_type_family(enum ghcdebug_type type)
{
    if (between(type, GHCDEBUG_CONSTR, GHCDEBUG_CONSTR_NOCAF))
        return GHCDEBUG_FAMILY_CONSTRUCTOR;
    if (between(type, GHCDEBUG_FUN, GHCDEBUG_FUN_STATIC) || type == GHCDEBUG_PAP ||
        type == GHCDEBUG_BCO)
        return GHCDEBUG_FAMILY_FUNCTION;
    if (between(type, GHCDEBUG_THUNK, GHCDEBUG_THUNK_SELECTOR) || type == GHCDEBUG_AP ||
        type == GHCDEBUG_AP_STACK)
        return GHCDEBUG_FAMILY_THUNK;
    if (between(type, GHCDEBUG_MUT_ARR_PTRS_CLEAN, GHCDEBUG_MUT_ARR_PTRS_FROZEN_CLEAN) ||
        between(type, GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN, GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN))
        return GHCDEBUG_FAMILY_ARRAY;
    if (between(type, GHCDEBUG_RET_BCO, GHCDEBUG_STOP_FRAME) ||
        between(type, GHCDEBUG_ATOMICALLY_FRAME, GHCDEBUG_CATCH_STM_FRAME) ||
        type == GHCDEBUG_ANN_FRAME)
        return GHCDEBUG_FAMILY_FRAME;
    return GHCDEBUG_FAMILY_OTHER;
}
