/* A target's options with the defaults filled in, and its ways to reach the caller. */
#ifndef GD_BASE_ENV_H
#define GD_BASE_ENV_H

#include "base/error.h"

#include <ghcdebug/target.h>
#include <glib.h>

#define GD_KIB (UINT64_C(1) << 10)
#define GD_MIB (UINT64_C(1) << 20)
#define GD_LEAST_MEMORY_LIMIT (32 * GD_MIB)

#define GD_TYPES_MAGIC "ghcdebug-types "

struct gd_env {
    uint64_t flags; /* ghcdebug_target_flag bits. */
    uint64_t timeout_ms;
    uint64_t max_pause_ms; /* 0: no bound. */
    bool max_pause_given;
    uint64_t memory_limit; /* This target's part of it. */
    bool memory_limit_given;
    unsigned threads;
    const char *tmpdir;
    const char *token, *exe, *process, *types, *symbols; /* Each may be NULL. */
    struct ghcdebug_target_opts given;                   /* With our copies of its strings. */
    GStringChunk *strings;
    struct ghcdebug_cancel *cancel; /* Never NULL. */
    bool owns_cancel;
    _Atomic bool abandoned; /* Cancels the work in hand, for the library itself. */
    ghcdebug_progress_fn *progress;
    ghcdebug_notice_fn *notice;
    void *context;
    GHashTable *told; /* While it is set: the notices that are not to be given again. */
};

struct ghcdebug_error *gd_env_init(struct gd_env *env, const struct ghcdebug_target_opts *opts);
/* Options for another target like this one. They borrow from `env`. */
struct ghcdebug_target_opts gd_env_opts(const struct gd_env *env);
void gd_env_deinit(struct gd_env *env);

/* GHCDEBUG_ERR_CANCELLED once the caller has cancelled. Safe from any thread. */
struct ghcdebug_error *gd_check_cancel(const struct gd_env *env);
/* Polls readable once the caller has cancelled. Do not read from it. */
int gd_cancel_fd(const struct gd_env *env);
/* Sleeps until the time is up or `fd` (unless -1) is readable, which `readable` then tells. */
struct ghcdebug_error *gd_sleep(const struct gd_env *env, uint64_t milliseconds, int fd,
                                bool *readable);

/* Reports progress and checks for cancellation. Only on the caller's thread. */
struct ghcdebug_error *gd_progress(const struct gd_env *env, const char *phase, uint64_t done,
                                   uint64_t total);
void gd_notice(const struct gd_env *env, const char *format, ...) GD_PRINTF(2, 3);

enum gd_option_bit {
    GD_OPTION_GC = 1,
    GD_OPTION_PAUSE = 2,
    GD_OPTION_MAX_PAUSE = 4,
    GD_OPTION_EXE = 8,
    GD_OPTION_PROCESS = 16,
};
/* Refuses, by name, any option that is set and not among the `honoured` bits.
 * `what` completes "... does not work on", as in "a core file". */
struct ghcdebug_error *gd_refuse_options(const struct gd_env *env, unsigned honoured,
                                         const char *what);

uint64_t gd_monotonic_ns(void);

#endif
