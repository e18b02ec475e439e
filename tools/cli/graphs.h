/* What the commands that work on a heap's graph share. */
#ifndef CLI_GRAPHS_H
#define CLI_GRAPHS_H

#include "cli.h"

#include <ghcdebug/retainers.h>

#define CLI_RAW_HELP "Show closures, not containers and fields"

/* As a size, with a + before it if it is positive. */
struct ghcdebug_figure cli_format_growth(int64_t bytes);

/* Its route, or with `raw` its closures, one step on each line. */
void cli_print_path(FILE *out, const struct ghcdebug_path *path, bool raw, int indent);

/* NULL if nothing was missed. Otherwise the error that a report ends with. */
struct ghcdebug_error *cli_incomplete(bool complete, const char *problem);

/* Calls `earlier` and then `later`, with only one heap open at a time: those of the two targets, or
 * two of one target, `interval_ms` apart. Returns the exit status. */
int cli_with_two_heaps(struct cli *cli, uint64_t interval_ms, cli_heap_fn *earlier,
                       cli_heap_fn *later);
/* Likewise for `samples` heaps of one target, or for more targets, which are among the words. It is
 * an error if fewer than two come. Leaves the last target open. */
struct ghcdebug_error *cli_each_heap(struct cli *cli, uint64_t interval_ms, uint64_t samples,
                                     cli_heap_fn *first, cli_heap_fn *later,
                                     struct ghcdebug_target **target);

#endif
