/* A sink receives the samples of a profile. The library's own formats are sinks like any other. */
#ifndef GHCDEBUG_SINK_H
#define GHCDEBUG_SINK_H

#include <ghcdebug/census.h>

struct ghcdebug_sink;

/** Borrowed for one call. To keep the census, merge it into an empty one. */
struct ghcdebug_sample {
    double time;    /**< Seconds since the profile began. It never decreases. */
    uint64_t index; /**< How many samples this sink was given before. */
    const struct ghcdebug_census *census;
    const struct ghcdebug_summary *summary; /**< The census's own. */
    const struct ghcdebug_facts *facts;     /**< Never NULL, and nor is its `program`. */
};

/** An error ends the profile, which returns it. GHCDEBUG_ERR_CANCELLED ends it well. */
typedef struct ghcdebug_error *ghcdebug_sample_fn(void *context,
                                                  const struct ghcdebug_sample *sample);
typedef struct ghcdebug_error *ghcdebug_close_fn(void *context);

struct ghcdebug_sink_opts {
    uint64_t size; /**< sizeof this struct. */
    ghcdebug_sample_fn *write;
    ghcdebug_close_fn *close; /**< Optional. Called once, by ghcdebug_sink_close(). */
    void *context;
};

/** A sink of your own. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_sink_new(const struct ghcdebug_sink_opts *opts,
                                                      struct ghcdebug_sink **out);

enum ghcdebug_output_flag {
    /** Continue the file if it exists. Its times go on from its last sample, plus the time since.
     */
    GHCDEBUG_OUTPUT_APPEND = 1,
    /** On a terminal, each table replaces the last. Until the sink is closed the cursor rests above
     * the table, so erase downwards before you print. */
    GHCDEBUG_OUTPUT_REDRAW = 2,
};

struct ghcdebug_output_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t flags; /**< ghcdebug_output_flag bits. */
    /** "table", "json", "csv", "hp", "html", "ghc-debug", "prometheus" or "trace".
     * Default: by the path's extension. */
    const char *format;
};

/** A sink that writes one of our formats. The path "-" is standard output. A file is whole after
 * every sample, and one that exists is left as it is until the first. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_sink_open(const char *path,
                                                       const struct ghcdebug_output_opts *opts,
                                                       struct ghcdebug_sink **out);
/** The same on a descriptor, which it duplicates and only ever adds to. Default format: "table". */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_sink_open_fd(int fd, const struct ghcdebug_output_opts *opts, struct ghcdebug_sink **out);
/** The format that a path's extension stands for, or NULL. */
GHCDEBUG_API const char *ghcdebug_format_of_path(const char *path);

enum ghcdebug_format_use {
    GHCDEBUG_FORMAT_CENSUS = 0, /**< ghcdebug_sink_open() */
    GHCDEBUG_FORMAT_STACKS = 1, /**< ghcdebug_parse_stacks_format() */
    GHCDEBUG_FORMAT_EXPORT = 2, /**< ghcdebug_heap_export() */
};
/** Such as "folded, pprof or speedscope". Release it with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_format_names(enum ghcdebug_format_use use);

/** A sink that serves the latest sample to Prometheus over HTTP, from a thread of its own.
 * `address` is "PORT", on loopback, or "HOST:PORT". `port`, unless NULL, is told the port, which
 * the system chooses if it was 0. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_sink_listen(const char *address, uint16_t *port,
                                                         struct ghcdebug_sink **out);

/** Gives a sink one sample. `time` is in seconds, and must not be less than the one before. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_sink_write(struct ghcdebug_sink *sink, double time,
                                                        const struct ghcdebug_census *census);
/** Frees the sink, whatever the result. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_sink_close(struct ghcdebug_sink *sink);

#endif
