/* Where a running program's time goes, from samples of its threads. The heap is not frozen: each
 * thread that is running is stopped by itself, for as long as it takes to copy its stack. */
#ifndef GHCDEBUG_SAMPLE_H
#define GHCDEBUG_SAMPLE_H

#include <ghcdebug/stacks.h>
#include <ghcdebug/target.h>

/** It outlives its target, and may be read from any thread. */
struct ghcdebug_time_profile;

struct ghcdebug_sample_opts {
    uint64_t size;        /**< sizeof this struct. */
    uint64_t rate;        /**< Samples a second of each running thread, up to 1000. Default 100. */
    uint64_t duration_ms; /**< Stop after this long. Default: no bound. */
    uint64_t samples;     /**< Stop after this many. Default: no bound. */
};

/** Fails as ghcdebug_target_sample would for these options, before a command is launched. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_check_sample_opts(const struct ghcdebug_sample_opts *opts);

/** Samples a target that was opened by pid or launched, and has no open heap, until a bound is
 * reached, the program ends, or the target is cancelled. Each of those gives a profile, which has
 * no samples if no thread ran. `opts` may be NULL. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_target_sample(struct ghcdebug_target *target,
                                                           const struct ghcdebug_sample_opts *opts,
                                                           struct ghcdebug_time_profile **out);

/** Counts are of samples. */
struct ghcdebug_time_summary {
    const char *program; /**< The first that was sampled. */
    int64_t pid;
    uint64_t duration_ns;
    uint64_t period_ns; /**< The time that one sample stands for. */
    uint64_t samples;   /**< The sum of the next five. */
    uint64_t haskell;
    uint64_t collector;
    uint64_t foreign;    /**< In foreign calls, safe or unsafe. */
    uint64_t runtime;    /**< In the rest of the runtime, such as its scheduler. */
    uint64_t other;      /**< Of threads that were doing none of these. */
    uint64_t truncated;  /**< Whose stack lacks its outer frames. */
    uint64_t guessed;    /**< Whose innermost Haskell function has a guess for a name, or none. */
    uint64_t skipped;    /**< Not samples, but turns to take them that came too late. */
    const char *advice;  /**< How to build the program so that no guess is needed, or NULL. */
    const char *problem; /**< What ended the sampling early, or NULL. */
};

/** A function, or one of "(collector)", "(foreign call)", "(runtime)", "(other thread)" and
 * "(truncated)". */
struct ghcdebug_time_function {
    const char *name;     /**< "Main.go", "memcpy", or for a guess "~Main.main [0x4077a0]". */
    const char *location; /**< "src/Main.hs:12:5-20", or NULL. */
    uint64_t self;        /**< Samples in its own code. */
    uint64_t total;       /**< Samples that have it on their stack, however often. */
    bool guess;           /**< The binary has no name for this Haskell code. */
};

/** What these three return is borrowed from the profile. */
GHCDEBUG_API const struct ghcdebug_time_summary *
ghcdebug_time_profile_summary(const struct ghcdebug_time_profile *profile);
/** By falling `self`, then `total`. NULL past the last. */
GHCDEBUG_API const struct ghcdebug_time_function *
ghcdebug_time_profile_function(const struct ghcdebug_time_profile *profile, size_t index);
/** A recursion is shown once. */
GHCDEBUG_API const struct ghcdebug_stacks *
ghcdebug_time_profile_stacks(const struct ghcdebug_time_profile *profile);
/** With the first `top` functions, or with 0 all. Release it with ghcdebug_free. */
GHCDEBUG_API char *ghcdebug_time_profile_json(const struct ghcdebug_time_profile *profile,
                                              uint64_t top);
GHCDEBUG_API void ghcdebug_time_profile_free(struct ghcdebug_time_profile *profile);

#endif
