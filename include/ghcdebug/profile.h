/* A profile is a census at an interval, sent to files and sinks: as one blocking call, or as a job
 * under your own event loop. */
#ifndef GHCDEBUG_PROFILE_H
#define GHCDEBUG_PROFILE_H

#include <ghcdebug/sink.h>
#include <ghcdebug/target.h>

enum ghcdebug_profile_flag {
    GHCDEBUG_PROFILE_APPEND = 1,    /**< Continue the `outputs` that exist. */
    GHCDEBUG_PROFILE_RECONNECT = 2, /**< Wait for the socket, at the start and across restarts. */
};

/** Strings and arrays are copied. The sinks must outlive the profile, and stay yours to close. */
struct ghcdebug_profile_opts {
    uint64_t size;        /**< sizeof this struct. */
    uint64_t flags;       /**< ghcdebug_profile_flag bits. */
    uint64_t interval_ms; /**< A tick that is overrun is skipped. Default: one census. */
    uint64_t samples;     /**< Stop after this many. Default: no bound. */
    const struct ghcdebug_census_opts *census;
    const char *const *outputs; /**< Up to NULL: files, in the formats of their extensions. */
    struct ghcdebug_sink *const *sinks; /**< Up to NULL. */
};

/** Opens a target as ghcdebug_target_open() does, and samples it at once and then at each interval,
 * until `samples`, cancellation or the program's end. Each of those is success once a sample has
 * been taken. A sample that the target refuses is skipped, with a notice. After an incomplete
 * census it goes on, and fails at the end with GHCDEBUG_ERR_BAD_CLOSURE. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_profile(const char *name,
                                                     const struct ghcdebug_target_opts *target_opts,
                                                     const struct ghcdebug_profile_opts *opts);
/** The same on a target that you opened, and so without GHCDEBUG_PROFILE_RECONNECT. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_target_profile(struct ghcdebug_target *target, const struct ghcdebug_profile_opts *opts);

/** The heap is closed when you return. `time` is in seconds since the first. An error ends the
 * loop, which returns it; GHCDEBUG_ERR_CANCELLED ends it well. */
typedef struct ghcdebug_error *ghcdebug_heap_fn(void *context, struct ghcdebug_heap *heap,
                                                double time);
/** The same loop for any other work: freezes the target at once and then at each interval, and
 * calls `each`. `samples` is 0 for no bound. It may succeed with fewer, so count the calls. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_target_each_heap(struct ghcdebug_target *target, uint64_t interval_ms, uint64_t samples,
                          ghcdebug_heap_fn *each, void *context);

/** A profile, or with no interval a single census, that runs on a thread of its own. Your sinks and
 * the target's `progress` and `notice` are called from ghcdebug_job_dispatch() alone, and never
 * keep the program stopped. The census's `classify` and `merge` run on the job's threads. */
struct ghcdebug_job;

/** Returns at once. A target that cannot be opened is reported by ghcdebug_job_dispatch(). */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_profile_start(const char *name, const struct ghcdebug_target_opts *target_opts,
                       const struct ghcdebug_profile_opts *opts, struct ghcdebug_job **out);
/** The target is the job's until the job is done or freed. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_target_profile_start(struct ghcdebug_target *target,
                              const struct ghcdebug_profile_opts *opts, struct ghcdebug_job **out);

/** Polls readable while there is something to dispatch. Do not read or close it. */
GHCDEBUG_API int ghcdebug_job_fd(const struct ghcdebug_job *job);
/** Runs the callbacks that are due, and never waits for the program. `done` is always written; the
 * call that first sets it returns the profile's result, and every other returns NULL. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_job_dispatch(struct ghcdebug_job *job, bool *done);
/** The latest census that was dispatched, now yours to free; or NULL. Not from within a sink. */
GHCDEBUG_API struct ghcdebug_census *ghcdebug_job_take_census(struct ghcdebug_job *job);
/** Asks the job to end, by triggering its target's `cancel` until it has. Go on dispatching until
 * it is done. Safe from any thread. */
GHCDEBUG_API void ghcdebug_job_cancel(struct ghcdebug_job *job);
/** If the job is not done, cancels it and waits for its thread. Not from within a callback. */
GHCDEBUG_API void ghcdebug_job_free(struct ghcdebug_job *job);

#endif
