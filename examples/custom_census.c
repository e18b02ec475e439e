/* ghc-debug's closureCensusBy: sorts the cells of lists by what they hold, and adds up the sizes of
 * those elements beside the cells' own.
 *
 *   cc custom_census.c $(pkg-config --cflags --libs ghcdebug) -o custom_census
 *   ./custom_census /tmp/ghc-debug.sock */
#include <ghcdebug.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct ghcdebug_error *classify(void *context, const struct ghcdebug_visit *visit,
                                       struct ghcdebug_class *out)
{
    (void)context;
    if (strcmp(ghcdebug_closure_key(&visit->closure), "ghc-prim:GHC.Types.:") != 0)
        return NULL; /* Without a key, the closure is skipped. */
    uint64_t pointer;
    struct ghcdebug_closure element;
    struct ghcdebug_error *err =
        ghcdebug_closure_field(visit->reader, &visit->closure, 0, &pointer);
    if (!err)
        err = ghcdebug_read_value(visit->reader, pointer, &element);
    if (err)
        return err;
    out->key = ghcdebug_closure_key(&element);
    *(uint64_t *)out->value = element.size;
    return NULL;
}

static void add(void *context, void *into, const void *from)
{
    (void)context;
    *(uint64_t *)into += *(const uint64_t *)from;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s TARGET\n", argv[0]);
        return 2;
    }
    struct ghcdebug_census_opts opts = {
        .size = sizeof opts,
        .flags = GHCDEBUG_WALK_PARALLEL, /* The two functions share nothing. */
        .classify = classify,
        .merge = add,
        .value_size = sizeof(uint64_t),
    };
    struct ghcdebug_target *target = NULL;
    struct ghcdebug_census *census = NULL;
    struct ghcdebug_error *err = ghcdebug_target_open(argv[1], NULL, &target);
    if (!err)
        err = ghcdebug_target_census(target, &opts, &census);
    ghcdebug_target_close(target);
    if (err) {
        fprintf(stderr, "%s\n", ghcdebug_error_message(err));
        ghcdebug_error_free(err);
        return 1;
    }

    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++) {
        char *key = ghcdebug_escape(entry->key, GHCDEBUG_SYNTAX_TERMINAL);
        printf("%" PRId64 " cells hold %" PRIu64 " bytes of %s\n", entry->stats.count,
               *(const uint64_t *)entry->value, key);
        free(key);
    }
    bool complete = ghcdebug_census_summary(census)->complete;
    ghcdebug_census_free(census);
    return complete ? 0 : 1;
}
