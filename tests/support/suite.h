/* What every Check suite uses. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>
#include <ghcdebug.h>

/* Each suite defines this, and check_main.c runs the result. */
void add_tests(TCase *tests);

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        struct ghcdebug_error *failure_ = (call);                                                  \
        if (failure_)                                                                              \
            ck_abort_msg("%s: %s", #call, ghcdebug_error_message(failure_));                       \
    } while (0)

/* Asserts that the call fails with this code, and a message that holds `words`. */
#define assert_fails(call, code, words)                                                            \
    do {                                                                                           \
        struct ghcdebug_error *failure_ = (call);                                                  \
        ck_assert_msg(ghcdebug_error_code(failure_) == (code) &&                                   \
                          strstr(ghcdebug_error_message(failure_), (words)),                       \
                      "%s: %s", #call, ghcdebug_error_message(failure_));                          \
        ghcdebug_error_free(failure_);                                                             \
    } while (0)

#endif
