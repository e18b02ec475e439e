/* A command that we started, and the choice of a Haskell process among it and its descendants. */
#ifndef GD_SOURCE_PROCESS_COMMAND_H
#define GD_SOURCE_PROCESS_COMMAND_H

#include "source/process/process.h"

struct gd_command;

/* Starts the tracer, which starts the command and must outlive it. */
struct ghcdebug_error *gd_command_start(const struct gd_env *env, struct gd_tracer *tracer,
                                        const char *const *argv, struct gd_command **out);
/* Waits for a Haskell process that fits `process`, and says which it chose: the one nearest to the
 * command, and of those the oldest. GHCDEBUG_ERR_ENDED if the command ends first. */
struct ghcdebug_error *gd_command_choose(struct gd_command *command, struct gd_process **out);
/* Sleeps. GHCDEBUG_ERR_ENDED, at once, when the command ends. */
struct ghcdebug_error *gd_command_wait(struct gd_command *command, uint64_t milliseconds);
/* As ghcdebug_target_finish. */
int gd_command_finish(struct gd_command *command);
/* The command runs on. */
void gd_command_free(struct gd_command *command);

#endif
