/* A profile in one call: three samples go to a chart, and to a sink that speaks Graphite's
 * plain-text protocol on standard output.
 *
 *   cc custom_sink.c $(pkg-config --cflags --libs ghcdebug) -o custom_sink
 *   ./custom_sink /tmp/ghc-debug.sock heap.html */
#include <ghcdebug.h>
#include <inttypes.h>
#include <stdio.h>

static struct ghcdebug_error *write_graphite(void *context, const struct ghcdebug_sample *sample)
{
    FILE *out = context;
    fprintf(out, "heap.live_bytes %" PRId64 " %" PRId64 "\n", sample->summary->total.size,
            sample->facts->timestamp_ns / 1000000000);
    return fflush(out) ? ghcdebug_error_new(GHCDEBUG_ERR_IO, "cannot write the metric") : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s TARGET FILE\n", argv[0]);
        return 2;
    }
    struct ghcdebug_sink_opts graphite = {
        .size = sizeof graphite,
        .write = write_graphite,
        .context = stdout,
    };
    struct ghcdebug_sink *sinks[] = {NULL, NULL};
    struct ghcdebug_profile_opts opts = {
        .size = sizeof opts,
        .interval_ms = 200,
        .samples = 3,
        .outputs = (const char *[]){argv[2], NULL},
        .sinks = sinks,
    };
    struct ghcdebug_error *err = ghcdebug_sink_new(&graphite, &sinks[0]);
    if (!err)
        err = ghcdebug_profile(argv[1], NULL, &opts);
    ghcdebug_error_free(ghcdebug_sink_close(sinks[0]));
    if (!err)
        return 0;
    fprintf(stderr, "%s\n", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    return 1;
}
