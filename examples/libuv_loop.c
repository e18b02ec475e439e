/* A profile inside a libuv loop, which goes on until Ctrl-C or the program's end.
 *
 *   cc libuv_loop.c $(pkg-config --cflags --libs ghcdebug libuv) -o libuv_loop
 *   ./libuv_loop /tmp/ghc-debug.sock */
#include <ghcdebug.h>
#include <stdio.h>
#include <uv.h>

struct host {
    struct ghcdebug_job *job;
    struct ghcdebug_error *result;
    uv_poll_t readable;
    uv_signal_t interrupt;
};

/* Runs on the loop's thread. */
static struct ghcdebug_error *on_sample(void *context, const struct ghcdebug_sample *sample)
{
    (void)context;
    printf("%.1f s: %s live\n", sample->time,
           ghcdebug_format_size(sample->summary->total.size).text);
    fflush(stdout);
    return NULL;
}

static void on_readable(uv_poll_t *readable, int status, int events)
{
    (void)status, (void)events;
    struct host *host = readable->data;
    bool done;
    host->result = ghcdebug_job_dispatch(host->job, &done);
    if (done) {
        uv_close((uv_handle_t *)&host->readable, NULL);
        uv_close((uv_handle_t *)&host->interrupt, NULL);
    }
}

static void on_interrupt(uv_signal_t *interrupt, int number)
{
    (void)number;
    struct host *host = interrupt->data;
    ghcdebug_job_cancel(host->job);
}

static struct ghcdebug_error *run_loop(struct ghcdebug_job *job)
{
    struct host host = {.job = job};
    uv_loop_t *loop = uv_default_loop();
    uv_poll_init(loop, &host.readable, ghcdebug_job_fd(job));
    uv_signal_init(loop, &host.interrupt);
    host.readable.data = host.interrupt.data = &host;
    uv_poll_start(&host.readable, UV_READABLE, on_readable);
    uv_signal_start(&host.interrupt, on_interrupt, SIGINT);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return host.result;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s TARGET\n", argv[0]);
        return 2;
    }
    struct ghcdebug_sink_opts printer = {.size = sizeof printer, .write = on_sample};
    struct ghcdebug_sink *sinks[] = {NULL, NULL};
    struct ghcdebug_profile_opts opts = {.size = sizeof opts, .interval_ms = 200, .sinks = sinks};
    struct ghcdebug_job *job = NULL;
    struct ghcdebug_error *err = ghcdebug_sink_new(&printer, &sinks[0]);
    if (!err)
        err = ghcdebug_profile_start(argv[1], NULL, &opts, &job);
    if (!err)
        err = run_loop(job);
    ghcdebug_job_free(job);
    ghcdebug_error_free(ghcdebug_sink_close(sinks[0]));
    if (!err)
        return 0;
    fprintf(stderr, "%s\n", ghcdebug_error_message(err));
    ghcdebug_error_free(err);
    return 1;
}
