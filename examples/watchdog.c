/* Watches a program, and saves a snapshot of the first heap that is larger than a limit.
 *
 *   cc watchdog.c $(pkg-config --cflags --libs ghcdebug) -o watchdog
 *   ./watchdog /tmp/ghc-debug.sock 2G big.snapshot */
#include <ghcdebug.h>
#include <stdio.h>

#define INTERVAL_MS 1000

/* The census and the snapshot share one freeze, so the file holds the very heap that was large. */
static struct ghcdebug_error *check(struct ghcdebug_target *target, uint64_t limit,
                                    const char *path, bool *saved)
{
    struct ghcdebug_heap *heap = NULL;
    struct ghcdebug_census *census = NULL;
    struct ghcdebug_error *err = ghcdebug_target_freeze(target, &heap);
    if (!err)
        err = ghcdebug_heap_census(heap, NULL, &census);
    if (!err) {
        int64_t size = ghcdebug_census_summary(census)->total.size;
        printf("%s live\n", ghcdebug_format_size(size).text);
        fflush(stdout);
        *saved = (uint64_t)size > limit;
        if (*saved)
            err = ghcdebug_heap_snapshot(heap, path, NULL, NULL);
    }
    ghcdebug_census_free(census);
    ghcdebug_heap_close(heap);
    return err;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s TARGET SIZE FILE\n", argv[0]);
        return 2;
    }
    uint64_t limit = 0;
    bool saved = false;
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_error *err = ghcdebug_parse_size(argv[2], &limit);
    if (!err)
        err = ghcdebug_target_open(argv[1], NULL, &target);
    while (!err && !saved) {
        err = check(target, limit, argv[3], &saved);
        if (!err && !saved)
            err = ghcdebug_target_wait(target, INTERVAL_MS);
    }
    ghcdebug_target_close(target);
    if (err) {
        fprintf(stderr, "%s\n", ghcdebug_error_message(err));
        ghcdebug_error_free(err);
        return 1;
    }
    printf("saved %s\n", argv[3]);
    return 0;
}
