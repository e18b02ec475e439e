/* Resuming a program that a client of ghc-debug's stub has left paused. */
#ifndef GHCDEBUG_RESUME_H
#define GHCDEBUG_RESUME_H

#include <ghcdebug/target.h>

/** `name` is the stub's socket path or "tcp://HOST:PORT", and `opts` may be NULL. A program that
 * is running is left so. Do not use it on one that called `pause` itself: that stub cannot resume
 * it, and the runtime ends the program. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_resume(const char *name, const struct ghcdebug_target_opts *opts, bool *was_paused);
/** What `ghcdebug resume --format json` prints. */
GHCDEBUG_API char *ghcdebug_resume_json(bool was_paused);

#endif
