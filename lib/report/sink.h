#ifndef GD_REPORT_SINK_H
#define GD_REPORT_SINK_H

#include <ghcdebug/sink.h>

/* ghcdebug_sink_new for a caller whose arguments are known to be right. */
struct ghcdebug_sink *gd_sink_new(ghcdebug_sample_fn *write, ghcdebug_close_fn *close,
                                  void *context);
/* Makes times go on from a sample at `last_time`, which was written `written_at` seconds after
 * 1970. */
void gd_sink_continue(struct ghcdebug_sink *sink, double last_time, double written_at);
/* Says why the samples that the sink got are not the whole story. The first reason is kept. */
void gd_sink_fall_short(struct ghcdebug_sink *sink, const char *reason);
const char *gd_sink_shortfall(const struct ghcdebug_sink *sink);

#endif
