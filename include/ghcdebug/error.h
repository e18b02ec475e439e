/* Errors are values: NULL is success, and anything else is the caller's to free. */
#ifndef GHCDEBUG_ERROR_H
#define GHCDEBUG_ERROR_H

#include <ghcdebug/api.h>

struct ghcdebug_error;

enum ghcdebug_code {
    GHCDEBUG_OK = 0,
    GHCDEBUG_ERR_IO = 1,           /**< A file or socket failed, or a disk is full. */
    GHCDEBUG_ERR_USAGE = 2,        /**< A wrong argument, or an option the target cannot honour. */
    GHCDEBUG_ERR_NOT_FOUND = 3,    /**< No such socket, file or process, or nobody listens. */
    GHCDEBUG_ERR_PERMISSION = 4,   /**< Access was denied, or the token is wrong. */
    GHCDEBUG_ERR_TIMEOUT = 5,      /**< A deadline passed. */
    GHCDEBUG_ERR_CANCELLED = 6,    /**< The caller cancelled. */
    GHCDEBUG_ERR_ENDED = 7,        /**< The program has ended. */
    GHCDEBUG_ERR_PROTOCOL = 8,     /**< The peer is not a stub, or broke the protocol. */
    GHCDEBUG_ERR_REFUSED = 9,      /**< Going on could harm the program; a later try may work. */
    GHCDEBUG_ERR_UNSUPPORTED = 10, /**< An unknown GHC, runtime mode or format version. */
    GHCDEBUG_ERR_BAD_FILE = 11,    /**< A file is cut, corrupt or of no known kind. */
    GHCDEBUG_ERR_BAD_CLOSURE = 12, /**< The heap is corrupt at the error's address. */
    GHCDEBUG_ERR_MISSING = 13,     /**< The target does not hold what was asked for. */
    GHCDEBUG_ERR_LIMIT = 14,       /**< A stated limit on a size or count was passed. */
};

/** An error of your own, for a callback to return. The message is copied. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_error_new(enum ghcdebug_code code,
                                                       const char *message);
/** GHCDEBUG_OK for NULL. */
GHCDEBUG_API enum ghcdebug_code ghcdebug_error_code(const struct ghcdebug_error *err);
/** One line with the cause and, where there is one, the remedy. It is safe for a terminal. */
GHCDEBUG_API const char *ghcdebug_error_message(const struct ghcdebug_error *err);
/** The address in the debuggee that the error is about, or 0. */
GHCDEBUG_API uint64_t ghcdebug_error_address(const struct ghcdebug_error *err);
GHCDEBUG_API void ghcdebug_error_free(struct ghcdebug_error *err);

/** A message names an option as these headers do, between backquotes: "raise `memory_limit`". A
 * program with names of its own, such as flags, is asked for each and answers with text that
 * outlives it, or NULL to keep ours. It may be asked on any thread. */
typedef const char *ghcdebug_option_name_fn(const char *name);
/** For the whole process. Call it before anything else. */
GHCDEBUG_API void ghcdebug_set_option_names(ghcdebug_option_name_fn *spell);

#endif
