/* One census inside a GLib main loop, as a GTK program would take it without freezing its window.
 *
 *   cc glib_loop.c $(pkg-config --cflags --libs ghcdebug glib-2.0) -o glib_loop
 *   ./glib_loop /tmp/ghc-debug.sock */
#include <ghcdebug.h>
#include <glib-unix.h>

struct host {
    GMainLoop *loop;
    struct ghcdebug_job *job;
    struct ghcdebug_error *result;
};

static gboolean on_readable(int fd, GIOCondition condition, void *context)
{
    (void)fd, (void)condition;
    struct host *host = context;
    bool done;
    host->result = ghcdebug_job_dispatch(host->job, &done);
    if (!done)
        return G_SOURCE_CONTINUE;
    g_main_loop_quit(host->loop);
    return G_SOURCE_REMOVE;
}

static struct ghcdebug_error *run_loop(struct ghcdebug_job *job)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    struct host host = {loop, job, NULL};
    g_unix_fd_add(ghcdebug_job_fd(job), G_IO_IN, on_readable, &host);
    g_main_loop_run(loop);
    return host.result;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        g_printerr("usage: %s TARGET\n", argv[0]);
        return 2;
    }
    struct ghcdebug_job *job = NULL;
    /* A profile with no interval is one census. */
    struct ghcdebug_error *err = ghcdebug_profile_start(argv[1], NULL, NULL, &job);
    if (!err)
        err = run_loop(job);
    struct ghcdebug_census *census = err ? NULL : ghcdebug_job_take_census(job);
    ghcdebug_job_free(job);
    if (err) {
        g_printerr("%s\n", ghcdebug_error_message(err));
        ghcdebug_error_free(err);
        return 1;
    }
    struct ghcdebug_stats total = ghcdebug_census_summary(census)->total;
    g_print("%s in %s closures\n", ghcdebug_format_size(total.size).text,
            ghcdebug_format_count(total.count).text);
    ghcdebug_census_free(census);
    return 0;
}
