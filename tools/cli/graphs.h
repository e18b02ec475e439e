/* What the commands that work on a heap's graph share. */
#ifndef CLI_GRAPHS_H
#define CLI_GRAPHS_H

#include "cli.h"

#include <ghcdebug/retainers.h>
#include <inttypes.h>

#define CLI_SIZE(bytes) (ghcdebug_format_size((int64_t)(bytes)).text)
#define CLI_COUNT(number) (ghcdebug_format_count((int64_t)(number)).text)

#define CLI_RAW_OPTION(flag)                                                                       \
    {                                                                                              \
        "raw", 0, 0, G_OPTION_ARG_NONE, flag, "Show closures, not containers and fields", NULL     \
    }

/* As a size, with a + before it if it is positive. */
struct ghcdebug_figure cli_format_growth(int64_t bytes);

/* Its route, or with `raw` its closures, one step on each line. */
void cli_print_path(FILE *out, const struct ghcdebug_path *path, bool raw, int indent);

struct ghcdebug_error *cli_parse_address(const char *option, const char *text, uint64_t *out);

/* NULL if nothing was missed. Otherwise the error that a report ends with. */
struct ghcdebug_error *cli_incomplete(bool complete, const char *problem);

/* Lets the program go, builds the heap's graph, and calls `report`. */
typedef struct ghcdebug_error *cli_graph_fn(struct cli *cli, struct ghcdebug_graph *graph);
struct ghcdebug_error *cli_with_graph(struct cli *cli, struct ghcdebug_heap *heap,
                                      cli_graph_fn *report);

/* Calls `earlier` and then `later`, with only one heap open at a time: those of the two targets, or
 * two of one target, `interval` seconds apart. Returns the exit status. */
int cli_with_two_heaps(struct cli *cli, const char *interval, cli_heap_fn *earlier,
                       cli_heap_fn *later);
/* Says so if the heap is older than `*latest_ns`, which it then sets. */
void cli_check_order(struct ghcdebug_heap *heap, int64_t *latest_ns);

#endif
