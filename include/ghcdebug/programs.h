/* The Haskell programs that are running on this host, and how to reach each. */
#ifndef GHCDEBUG_PROGRAMS_H
#define GHCDEBUG_PROGRAMS_H

#include <ghcdebug/error.h>

struct ghcdebug_programs;

/** Borrowed from its list. */
struct ghcdebug_program {
    int64_t pid;
    const char *name;     /**< Without folders. Untrusted, as are the sockets. */
    uint32_t ghc_version; /**< 906 for 9.6.6, or 0 if unknown. */
    uint32_t ghc_patch;   /**< 6 for 9.6.6. */
    uint64_t way;         /**< ghcdebug_way bits, but for GHCDEBUG_WAY_NONMOVING. */
    uint64_t rss;         /**< Resident bytes, or 0 if unknown. */
    /** Where its stubs listen, ours or ghc-debug's, as ghcdebug_target_open() takes them. */
    const char *const *sockets;
    uint64_t socket_count;
    bool by_pid; /**< ghcdebug_target_open_pid() knows its runtime. It may still need privilege. */
};

/** Lists those whose files in /proc the caller may read. It stops none and connects to none. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_programs_list(struct ghcdebug_programs **out);
GHCDEBUG_API size_t ghcdebug_programs_length(const struct ghcdebug_programs *programs);
/** By rising pid. NULL past the end. */
GHCDEBUG_API const struct ghcdebug_program *
ghcdebug_programs_entry(const struct ghcdebug_programs *programs, size_t index);
/** As `ghcdebug list --format json` prints it. Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_programs_json(const struct ghcdebug_programs *programs);
GHCDEBUG_API void ghcdebug_programs_free(struct ghcdebug_programs *programs);

#endif
