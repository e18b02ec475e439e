#ifndef GD_REPORT_SINK_H
#define GD_REPORT_SINK_H

#include <ghcdebug/sink.h>

/* ghcdebug_sink_new for a caller whose arguments are known to be right. */
struct ghcdebug_sink *gd_sink_new(ghcdebug_sample_fn *write, ghcdebug_close_fn *close,
                                  void *context);
/* Adds this to the time of every sample, for a file that is continued. */
void gd_sink_shift(struct ghcdebug_sink *sink, double seconds);

#endif
