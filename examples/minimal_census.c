/* Prints the ten largest keys of a heap.
 *
 *   cc minimal_census.c $(pkg-config --cflags --libs ghcdebug) -o minimal_census
 *   ./minimal_census /tmp/ghc-debug.sock */
#include <ghcdebug.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s TARGET\n", argv[0]);
        return 2;
    }
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_census *census = NULL;
    struct ghcdebug_error *err = ghcdebug_target_open(argv[1], NULL, &target);
    if (!err)
        err = ghcdebug_target_census(target, NULL, &census);
    ghcdebug_target_close(target);
    if (err) {
        fprintf(stderr, "%s\n", ghcdebug_error_message(err));
        ghcdebug_error_free(err);
        return 1;
    }

    const struct ghcdebug_entry *entry;
    for (size_t i = 0; i < 10 && (entry = ghcdebug_census_entry(census, i)); i++) {
        char *key = ghcdebug_escape(entry->key, GHCDEBUG_SYNTAX_TERMINAL);
        printf("%12" PRId64 " %s\n", entry->stats.size, key);
        free(key);
    }
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(census);
    bool complete = summary->complete;
    if (!complete)
        fprintf(stderr, "incomplete: %s\n", summary->problem);
    ghcdebug_census_free(census);
    return complete ? 0 : 1;
}
