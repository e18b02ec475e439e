/* From the addresses in ticks to the functions of a profile. It may run beside a ticker's shift,
 * and after the process has ended. */
#ifndef GD_SAMPLER_NAMING_H
#define GD_SAMPLER_NAMING_H

#include "sampler/account.h"
#include "sampler/probe.h"

struct gd_naming;

struct gd_naming *gd_naming_new(struct gd_subject *subject, struct ghcdebug_time_profile *profile);
void gd_naming_free(struct gd_naming *naming);
/* Adds the tick to the profile. */
struct ghcdebug_error *gd_naming_add(struct gd_naming *naming, const struct gd_tick *tick);

#endif
