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

/* Calls `look` with only one heap open at a time: that of each target, of which those after the
 * second are the words, or `samples` of one target, `interval_ms` apart. It is an error if fewer
 * than two come. Then calls `report`, unless that is NULL, and returns the exit status. */
int cli_with_heaps(struct cli *cli, uint64_t interval_ms, uint64_t samples, cli_heap_fn *look,
                   struct ghcdebug_error *(*report)(struct cli *cli));

#endif
