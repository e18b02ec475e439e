/* From the addresses in samples to the functions of a profile. It may run beside a ticker's shift,
 * and after the process has ended. */
#ifndef GD_SAMPLER_NAMING_H
#define GD_SAMPLER_NAMING_H

#include "sampler/account.h"
#include "sampler/probe.h"

struct gd_naming;

struct ghcdebug_error *gd_naming_new(struct gd_process *process,
                                     struct ghcdebug_time_profile *profile, struct gd_naming **out);
void gd_naming_free(struct gd_naming *naming);
/* Call it after each refresh of the process. */
void gd_naming_update(struct gd_naming *naming);
/* Adds the sample to the profile. */
struct ghcdebug_error *gd_naming_add(struct gd_naming *naming, const struct gd_sample *sample);

#endif
