/* The HTML chart, as the table of formats sees it. */
#ifndef GD_REPORT_CHART_H
#define GD_REPORT_CHART_H

#include <ghcdebug/sink.h>

/* A sink that replaces `path` after each sample, and not before the first. With `append`, `path` is
 * a file that is not empty: the sink takes up the samples in it and sets `*last_time` to that of
 * the last, or fails if it is no chart of ours. */
struct ghcdebug_error *gd_chart_sink_open(const char *path, bool append, double *last_time,
                                          struct ghcdebug_sink **out);

#endif
