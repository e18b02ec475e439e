#include "report/sink.h"

#include "base/error.h"

#include <glib.h>

#define MOST_SECONDS 1e12
/* So that a continued file never has two samples at one time. */
#define LEAST_GAP_SECONDS 0.002

struct ghcdebug_sink {
    struct ghcdebug_sink_opts opts;
    bool continues;
    double continued_at;
    double shift; /* Added to every time. */
    double last_time;
    uint64_t written;
    char *shortfall;
};

struct ghcdebug_sink *gd_sink_new(ghcdebug_sample_fn *write, ghcdebug_close_fn *close,
                                  void *context)
{
    struct ghcdebug_sink *sink = g_new0(struct ghcdebug_sink, 1);
    sink->opts = (struct ghcdebug_sink_opts){sizeof sink->opts, write, close, context};
    return sink;
}

void gd_sink_continue(struct ghcdebug_sink *sink, double last_time, double written_at)
{
    sink->continues = true;
    sink->shift = last_time;
    sink->continued_at = written_at;
}

void gd_sink_fall_short(struct ghcdebug_sink *sink, const char *reason)
{
    if (!sink->shortfall)
        sink->shortfall = g_strdup(reason);
}

const char *gd_sink_shortfall(const struct ghcdebug_sink *sink)
{
    return sink->shortfall;
}

struct ghcdebug_error *ghcdebug_sink_new(const struct ghcdebug_sink_opts *given,
                                         struct ghcdebug_sink **out)
{
    struct ghcdebug_sink_opts opts;
    GD_TRY(gd_copy_opts(&opts, sizeof opts, given));
    if (!opts.write)
        return gd_error(GHCDEBUG_ERR_USAGE, "a sink needs a write function");
    *out = gd_sink_new(opts.write, opts.close, opts.context);
    return NULL;
}

/* A census that was put together by hand has no facts. */
static struct ghcdebug_facts facts_or_defaults(const struct ghcdebug_facts *known)
{
    struct ghcdebug_facts facts = known ? *known : (struct ghcdebug_facts){0};
    if (!facts.program || !*facts.program)
        facts.program = "program";
    if (!facts.origin)
        facts.origin = "";
    if (!facts.timestamp_ns)
        facts.timestamp_ns = g_get_real_time() * 1000;
    return facts;
}

struct ghcdebug_error *ghcdebug_sink_write(struct ghcdebug_sink *sink, double time,
                                           const struct ghcdebug_census *census)
{
    if (!(time >= sink->last_time && time <= MOST_SECONDS))
        return gd_error(GHCDEBUG_ERR_USAGE, "a sample's time cannot be %g, after %g", time,
                        sink->last_time);
    sink->last_time = time;
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(census);
    struct ghcdebug_facts facts = facts_or_defaults(summary->facts);
    if (sink->continues && !sink->written) {
        double gap = (double)facts.timestamp_ns / 1e9 - sink->continued_at;
        sink->shift += MAX(gap, LEAST_GAP_SECONDS) - time;
    }
    struct ghcdebug_sample sample = {sink->shift + time, sink->written++, census, summary, &facts};
    return sink->opts.write(sink->opts.context, &sample);
}

struct ghcdebug_error *ghcdebug_sink_close(struct ghcdebug_sink *sink)
{
    if (!sink)
        return NULL;
    struct ghcdebug_error *err = sink->opts.close ? sink->opts.close(sink->opts.context) : NULL;
    g_free(sink->shortfall);
    g_free(sink);
    return err;
}
