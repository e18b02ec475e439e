/* The types of closures and stack frames, with the runtime's own names and numbers. */
#ifndef GHCDEBUG_TYPE_H
#define GHCDEBUG_TYPE_H

#include <ghcdebug/api.h>

#define GHCDEBUG_TYPES(X)                                                                          \
    X(INVALID_OBJECT, 0)                                                                           \
    X(CONSTR, 1)                                                                                   \
    X(CONSTR_1_0, 2)                                                                               \
    X(CONSTR_0_1, 3)                                                                               \
    X(CONSTR_2_0, 4)                                                                               \
    X(CONSTR_1_1, 5)                                                                               \
    X(CONSTR_0_2, 6)                                                                               \
    X(CONSTR_NOCAF, 7)                                                                             \
    X(FUN, 8)                                                                                      \
    X(FUN_1_0, 9)                                                                                  \
    X(FUN_0_1, 10)                                                                                 \
    X(FUN_2_0, 11)                                                                                 \
    X(FUN_1_1, 12)                                                                                 \
    X(FUN_0_2, 13)                                                                                 \
    X(FUN_STATIC, 14)                                                                              \
    X(THUNK, 15)                                                                                   \
    X(THUNK_1_0, 16)                                                                               \
    X(THUNK_0_1, 17)                                                                               \
    X(THUNK_2_0, 18)                                                                               \
    X(THUNK_1_1, 19)                                                                               \
    X(THUNK_0_2, 20)                                                                               \
    X(THUNK_STATIC, 21)                                                                            \
    X(THUNK_SELECTOR, 22)                                                                          \
    X(BCO, 23)                                                                                     \
    X(AP, 24)                                                                                      \
    X(PAP, 25)                                                                                     \
    X(AP_STACK, 26)                                                                                \
    X(IND, 27)                                                                                     \
    X(IND_STATIC, 28)                                                                              \
    X(RET_BCO, 29)                                                                                 \
    X(RET_SMALL, 30)                                                                               \
    X(RET_BIG, 31)                                                                                 \
    X(RET_FUN, 32)                                                                                 \
    X(UPDATE_FRAME, 33)                                                                            \
    X(CATCH_FRAME, 34)                                                                             \
    X(UNDERFLOW_FRAME, 35)                                                                         \
    X(STOP_FRAME, 36)                                                                              \
    X(BLOCKING_QUEUE, 37)                                                                          \
    X(BLACKHOLE, 38)                                                                               \
    X(MVAR_CLEAN, 39)                                                                              \
    X(MVAR_DIRTY, 40)                                                                              \
    X(TVAR, 41)                                                                                    \
    X(ARR_WORDS, 42)                                                                               \
    X(MUT_ARR_PTRS_CLEAN, 43)                                                                      \
    X(MUT_ARR_PTRS_DIRTY, 44)                                                                      \
    X(MUT_ARR_PTRS_FROZEN_DIRTY, 45)                                                               \
    X(MUT_ARR_PTRS_FROZEN_CLEAN, 46)                                                               \
    X(MUT_VAR_CLEAN, 47)                                                                           \
    X(MUT_VAR_DIRTY, 48)                                                                           \
    X(WEAK, 49)                                                                                    \
    X(PRIM, 50)                                                                                    \
    X(MUT_PRIM, 51)                                                                                \
    X(TSO, 52)                                                                                     \
    X(STACK, 53)                                                                                   \
    X(TREC_CHUNK, 54)                                                                              \
    X(ATOMICALLY_FRAME, 55)                                                                        \
    X(CATCH_RETRY_FRAME, 56)                                                                       \
    X(CATCH_STM_FRAME, 57)                                                                         \
    X(WHITEHOLE, 58)                                                                               \
    X(SMALL_MUT_ARR_PTRS_CLEAN, 59)                                                                \
    X(SMALL_MUT_ARR_PTRS_DIRTY, 60)                                                                \
    X(SMALL_MUT_ARR_PTRS_FROZEN_DIRTY, 61)                                                         \
    X(SMALL_MUT_ARR_PTRS_FROZEN_CLEAN, 62)                                                         \
    X(COMPACT_NFDATA, 63)                                                                          \
    X(CONTINUATION, 64)                                                                            \
    X(ANN_FRAME, 65)

#define GHCDEBUG_TYPE_ENUMERATOR(name, number) GHCDEBUG_##name = (number),
enum ghcdebug_type {
    GHCDEBUG_TYPES(GHCDEBUG_TYPE_ENUMERATOR)
};
#undef GHCDEBUG_TYPE_ENUMERATOR

/** Types that a Haskell programmer would not tell apart. */
enum ghcdebug_family {
    GHCDEBUG_FAMILY_OTHER = 0,
    GHCDEBUG_FAMILY_CONSTRUCTOR = 1,
    GHCDEBUG_FAMILY_FUNCTION = 2, /**< FUN, PAP and byte code. */
    GHCDEBUG_FAMILY_THUNK = 3,    /**< THUNK, selectors, AP and AP_STACK. */
    GHCDEBUG_FAMILY_ARRAY = 4,    /**< Arrays of pointers, small or not. */
    GHCDEBUG_FAMILY_FRAME = 5,
};

/** Such as "THUNK_1_0", or NULL for a number that is no type. */
GHCDEBUG_API const char *ghcdebug_type_name(enum ghcdebug_type type);
GHCDEBUG_API enum ghcdebug_family ghcdebug_type_family(enum ghcdebug_type type);

#endif
