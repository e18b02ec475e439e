/* The sinks that put a format's text somewhere. */
#ifndef GD_REPORT_LOG_H
#define GD_REPORT_LOG_H

#include "report/format.h"

/* A regular file, which grows by whole samples or is replaced by each. `last_time` is set if it
 * is continued. */
struct ghcdebug_error *gd_file_sink_open(const char *path, const struct gd_format *format,
                                         bool append, double *last_time,
                                         struct ghcdebug_sink **out);
/* A pipe, a socket or a terminal. It takes `fd`. */
struct ghcdebug_sink *gd_stream_sink_new(int fd, const char *name, const struct gd_format *format,
                                         bool redraw);
/* Fails unless a file can be made at `path`, and leaves none. */
struct ghcdebug_error *gd_check_writable(const char *path);

#endif
