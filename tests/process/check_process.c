/* The API for processes and commands, as far as it goes without a Haskell program. */
#include "source/process/proc.h"
#include "suite.h"

#include <ghcdebug/programs.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

START_TEST(a_process_without_a_runtime_is_refused)
{
    struct ghcdebug_target *target;
    assert_fails(ghcdebug_target_open_pid(getpid(), NULL, &target), GHCDEBUG_ERR_NOT_FOUND,
                 "is not a Haskell program");
    assert_fails(ghcdebug_target_open_pid(INT32_MAX, NULL, &target), GHCDEBUG_ERR_NOT_FOUND,
                 "there is no process");
}
END_TEST

START_TEST(a_command_that_cannot_start_is_named)
{
    struct ghcdebug_target *target;
    assert_fails(ghcdebug_target_launch((const char *[]){"/no/such/program", NULL}, NULL, &target),
                 GHCDEBUG_ERR_NOT_FOUND, "cannot start /no/such/program");
    assert_fails(ghcdebug_target_launch((const char *[]){NULL}, NULL, &target), GHCDEBUG_ERR_USAGE,
                 "no command");
}
END_TEST

static const struct {
    const char *script;
    int status;
} endings[] = {{"exit 0", 0}, {"exit 7", 7}, {"kill -KILL $$", 128 + SIGKILL}};

START_TEST(a_command_without_haskell_keeps_its_status)
{
    struct ghcdebug_target *target;
    struct ghcdebug_heap *heap;
    assert_ok(ghcdebug_target_launch((const char *[]){"sh", "-c", endings[_i].script, NULL}, NULL,
                                     &target));
    ck_assert(ghcdebug_target_is_live(target));
    assert_fails(ghcdebug_target_freeze(target, &heap), GHCDEBUG_ERR_ENDED,
                 "before a Haskell process");
    assert_fails(ghcdebug_target_wait(target, UINT64_MAX), GHCDEBUG_ERR_ENDED, "sh");
    ck_assert_int_eq(ghcdebug_target_finish(target), endings[_i].status);
    ghcdebug_target_close(target);
}
END_TEST

START_TEST(cancelling_ends_the_command)
{
    struct ghcdebug_target_opts opts = {.size = sizeof opts};
    struct ghcdebug_target *target;
    struct ghcdebug_heap *heap;
    int ends[2];
    char byte;
    ck_assert_int_eq(pipe(ends), 0);
    assert_ok(ghcdebug_cancel_new(&opts.cancel));
    assert_ok(ghcdebug_target_launch((const char *[]){"sleep", "1000", NULL}, &opts, &target));
    close(ends[1]);
    assert_ok(ghcdebug_target_wait(target, 1));
    ghcdebug_cancel_trigger(opts.cancel);
    assert_fails(ghcdebug_target_freeze(target, &heap), GHCDEBUG_ERR_CANCELLED, "cancelled");
    ck_assert_int_eq(ghcdebug_target_finish(target), 0);
    /* The command held the other end. */
    ck_assert_int_eq(read(ends[0], &byte, 1), 0);
    close(ends[0]);
    ghcdebug_target_close(target);
    ghcdebug_cancel_free(opts.cancel);
}
END_TEST

/* Under Yama a tracer must be an ancestor. The host must be left with no zombie and no signal. */
START_TEST(the_command_is_the_tracers_child_and_not_the_hosts)
{
    const char *script = "test $(cat /proc/$PPID/comm) = ghcdebug-tracer";
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct ghcdebug_target *target;
    assert_ok(ghcdebug_target_launch((const char *[]){"sh", "-c", script, NULL}, NULL, &target));
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
    ck_assert_int_eq(ghcdebug_target_finish(target), 0);
    ghcdebug_target_close(target);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    ck_assert_int_eq(sigtimedwait(&signals, NULL, &(struct timespec){0}), -1);
}
END_TEST

START_TEST(the_list_is_sorted_and_leaves_us_out)
{
    struct ghcdebug_programs *programs;
    assert_ok(ghcdebug_programs_list(&programs));
    size_t length = ghcdebug_programs_length(programs);
    for (size_t i = 0; i < length; i++) {
        int64_t pid = ghcdebug_programs_entry(programs, i)->pid;
        ck_assert_int_ne(pid, getpid());
        ck_assert(i == 0 || ghcdebug_programs_entry(programs, i - 1)->pid < pid);
    }
    ck_assert_ptr_null(ghcdebug_programs_entry(programs, length));
    ghcdebug_programs_free(programs);
}
END_TEST

START_TEST(a_running_thread_is_busy_unless_it_is_the_stubs)
{
    g_auto(gd_proc) self;
    ck_assert(gd_proc_open(&self, getpid()));
    ck_assert_uint_eq(gd_proc_busy_threads(&self), 1);
    prctl(PR_SET_NAME, "ghcdebug-client");
    ck_assert_uint_eq(gd_proc_busy_threads(&self), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_process_without_a_runtime_is_refused);
    tcase_add_test(tests, a_command_that_cannot_start_is_named);
    tcase_add_loop_test(tests, a_command_without_haskell_keeps_its_status, 0,
                        sizeof endings / sizeof *endings);
    tcase_add_test(tests, cancelling_ends_the_command);
    tcase_add_test(tests, the_command_is_the_tracers_child_and_not_the_hosts);
    tcase_add_test(tests, a_running_thread_is_busy_unless_it_is_the_stubs);
    tcase_add_test(tests, the_list_is_sorted_and_leaves_us_out);
}
