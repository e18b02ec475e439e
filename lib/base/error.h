/* Making errors. A message is one lower-case line: the cause, then "; " and the remedy.
 * A format names an option as the public headers do, between backquotes: "raise `memory_limit`",
 * "`GHCDEBUG_TARGET_PAUSE`", "use `ghcdebug_target_open_pid`". The caller's own name takes its
 * place. */
#ifndef GD_BASE_ERROR_H
#define GD_BASE_ERROR_H

#include <ghcdebug/error.h>
#include <stdarg.h>

#define GD_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define GD_ERROR_MAKER __attribute__((returns_nonnull, warn_unused_result, cold))

/* Only the format is searched for options, never an argument. Free the result. */
char *gd_message(const char *format, va_list arguments) GD_PRINTF(1, 0);
/* For an option that must be an argument: gd_option("`interval_ms`"). */
const char *gd_option(const char *quoted);

/* Untrusted text may be passed as it is: the whole message is escaped for a terminal. */
#define gd_error(code, ...) gd_error_at(code, 0, __VA_ARGS__)
struct ghcdebug_error *gd_error_at(enum ghcdebug_code code, uint64_t address, const char *format,
                                   ...) GD_PRINTF(3, 4) GD_ERROR_MAKER;
/* Appends ": " and the text of errno `number`, and picks the code to match. */
struct ghcdebug_error *gd_error_errno(int number, const char *format, ...)
    GD_PRINTF(2, 3) GD_ERROR_MAKER;

/* The static analyzer ignores returns_nonnull, and would follow each failure as a success too. */
#ifdef __clang_analyzer__
static inline struct ghcdebug_error *gd_made(struct ghcdebug_error *err)
{
    __builtin_assume(err != NULL);
    return err;
}
#ifndef GD_DEFINING_ERRORS
#define gd_error_at(...) gd_made(gd_error_at(__VA_ARGS__))
#define gd_error_errno(...) gd_made(gd_error_errno(__VA_ARGS__))
#endif
#endif

/* Whether the error spoils one closure only, so that a walk can go on without it. */
bool gd_error_is_local(const struct ghcdebug_error *err);

/* Drops such an error, for a caller that goes on without that closure. */
static inline struct ghcdebug_error *gd_unless_local(struct ghcdebug_error *err)
{
    if (!err || !gd_error_is_local(err))
        return err;
    ghcdebug_error_free(err);
    return NULL;
}

/* Keeps the first of two errors, either of which may be NULL, and frees the other. */
struct ghcdebug_error *gd_first_error(struct ghcdebug_error *first, struct ghcdebug_error *second);

#define GD_TRY(call)                                                                               \
    do {                                                                                           \
        struct ghcdebug_error *gd_failure = (call);                                                \
        if (__builtin_expect(gd_failure != NULL, 0))                                               \
            return gd_failure;                                                                     \
    } while (0)

/* Copies a caller's size-first option struct, older or newer than ours or NULL, into ours. */
struct ghcdebug_error *gd_copy_opts(void *ours, size_t our_size, const void *theirs);

/* Frees the error, for a caller that only asks whether something worked. */
bool gd_succeeded(struct ghcdebug_error *err);

#endif
