/* Option structs for callers that cannot include a C header. The library lays the struct out, and
 * its fields are set by name. */
#ifndef GHCDEBUG_OPTS_H
#define GHCDEBUG_OPTS_H

#include <ghcdebug/error.h>

/** For the `kind` "target", a struct ghcdebug_target_opts with all its defaults, and so on. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_opts_new(const char *kind, void **out);
/** Sets a number ("10", "0x4200001000"), a constant ("GHCDEBUG_BY_MODULE") or text, which is
 * copied. On `flags` or a list each call adds one, and keeps the list's count. A filter is written
 * "GHCDEBUG_FILTER_KEY=Main.Rec", with "!" before it to invert it. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_opts_set(void *opts, const char *field,
                                                      const char *value);
/** Sets a handle, a function or a context, or adds to a list of handles. It stays yours. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_opts_set_pointer(void *opts, const char *field,
                                                              const void *pointer);
GHCDEBUG_API void ghcdebug_opts_free(void *opts);

#endif
