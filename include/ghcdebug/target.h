/* A target is where frozen heaps come from: a running program, or a file. */
#ifndef GHCDEBUG_TARGET_H
#define GHCDEBUG_TARGET_H

#include <ghcdebug/error.h>

struct ghcdebug_target;
struct ghcdebug_heap;

/** Once triggered, all work on the targets that were given it fails with GHCDEBUG_ERR_CANCELLED. */
struct ghcdebug_cancel;
GHCDEBUG_API struct ghcdebug_error *ghcdebug_cancel_new(struct ghcdebug_cancel **out);
/** Safe from any thread and from a signal handler. */
GHCDEBUG_API void ghcdebug_cancel_trigger(struct ghcdebug_cancel *cancel);
GHCDEBUG_API bool ghcdebug_cancel_triggered(const struct ghcdebug_cancel *cancel);
/** Allows work again. Call it while none is under way. */
GHCDEBUG_API void ghcdebug_cancel_reset(struct ghcdebug_cancel *cancel);
GHCDEBUG_API void ghcdebug_cancel_free(struct ghcdebug_cancel *cancel);

/** Called during long work, on the thread that asked for it. `total` is an estimate, or 0. */
typedef void ghcdebug_progress_fn(void *context, const char *phase, uint64_t done, uint64_t total);
/** Told what a person should know, such as that the program is held and not copied. */
typedef void ghcdebug_notice_fn(void *context, const char *message);

enum ghcdebug_target_flag {
    GHCDEBUG_TARGET_GC = 1,    /**< Run a major collection before each freeze. Needs our stub. */
    GHCDEBUG_TARGET_PAUSE = 2, /**< Hold the program itself while its heap is open, not a copy. */
};

/** Strings are copied. `cancel` and `context` must outlive the target. */
struct ghcdebug_target_opts {
    uint64_t size;         /**< sizeof this struct. */
    uint64_t flags;        /**< ghcdebug_target_flag bits. */
    uint64_t timeout_ms;   /**< Longest wait for any one reply. Default 30 s. */
    uint64_t max_pause_ms; /**< Longest stop. Default 2 s, or none with GHCDEBUG_TARGET_PAUSE. */
    uint64_t memory_limit; /**< Bytes, at least 32 MiB. Default 128 MiB. */
    uint64_t threads;      /**< Walking threads. Default: one per idle core, up to 4. */
    const char *tmpdir;    /**< For unlinked temporary files. Default: a folder on disk. */
    const char *token;     /**< For a stub on TCP. Default: $GHC_DEBUG_TOKEN. */
    const char *exe;       /**< The program's binary, when it has moved since a core was taken. */
    const char *process;   /**< The name of the descendant to choose, for a launched command. */
    struct ghcdebug_cancel *cancel;
    ghcdebug_progress_fn *progress;
    ghcdebug_notice_fn *notice;
    void *context; /**< For `progress` and `notice`. */
    /** Where field names are looked for first: a folder with interface files, or a file from
     * ghcdebug_write_types. "none" turns them off. Default: the build tree of the binary. */
    const char *types;
    /** The symbols of a stripped program: its debug file, the binary before stripping, or a folder
     * of such files. A file of another build fails the first freeze. Default: where gdb looks. */
    const char *symbols;
    /** How many targets you will have open at once within `memory_limit`, which is divided evenly
     * among them. Default 1. */
    uint64_t sharing_targets;
};

/** Opens a socket path, "tcp://HOST:PORT", or a snapshot or core file, told apart by content. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_open(const char *name,
                                                         const struct ghcdebug_target_opts *opts,
                                                         struct ghcdebug_target **out);
/** Opens a running Haskell program that needs no stub. From its first stop until the target is
 * closed, a fork of the caller traces it, which wait() and SIGCHLD do not see. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_target_open_pid(int64_t pid, const struct ghcdebug_target_opts *opts,
                         struct ghcdebug_target **out);
/** Starts a command (`argv` ends with NULL) on the caller's standard streams, and opens the
 * Haskell process that it is or starts. It is not the caller's own child: its status comes from
 * ghcdebug_target_finish(). */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_launch(const char *const *argv,
                                                           const struct ghcdebug_target_opts *opts,
                                                           struct ghcdebug_target **out);

/** False for a file, whose heap is the same every time. */
GHCDEBUG_API bool ghcdebug_target_is_live(const struct ghcdebug_target *target);
/** Freezes the heap as it is now. A target has one open heap at a time. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_freeze(struct ghcdebug_target *target,
                                                           struct ghcdebug_heap **out);
/** Sleeps between samples. Fails at once with GHCDEBUG_ERR_ENDED when the program ends. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_wait(struct ghcdebug_target *target,
                                                         uint64_t milliseconds);
/** Waits for a launched command to end, and gives its status as a shell would. If cancelled, it
 * ends the command first. Any other target gives 0 at once. */
GHCDEBUG_API int ghcdebug_target_finish(struct ghcdebug_target *target);
/** Close its heap first. The program runs on. */
GHCDEBUG_API void ghcdebug_target_close(struct ghcdebug_target *target);

#endif
