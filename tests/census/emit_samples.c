/* emit_samples FILE KEY...: writes three samples with keys that no compiler would make.
 * In sample s, key k has 8 * (s + 1) * (k + 1) bytes, both counted from 0. */
#include <ghcdebug.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    struct ghcdebug_sink *sink = NULL;
    struct ghcdebug_error *err = ghcdebug_sink_open(argv[1], NULL, &sink);
    for (int sample = 0; sample < 3 && !err; sample++) {
        struct ghcdebug_census *census = ghcdebug_census_new();
        for (int key = 0; key < argc - 2; key++)
            ghcdebug_census_add(census, argv[key + 2],
                                ghcdebug_stats_of(UINT64_C(8) * (sample + 1) * (key + 1)));
        err = ghcdebug_sink_write(sink, sample, census);
        ghcdebug_census_free(census);
    }
    if (!err)
        err = ghcdebug_sink_close(sink);
    if (err)
        fprintf(stderr, "%s\n", ghcdebug_error_message(err));
    return err != NULL;
}
