/* libghcdebug: what fills the heap of a running Haskell program, seen from outside it.
 *
 * Errors    A function that can fail returns a struct ghcdebug_error, or NULL on success. It
 *           writes its outputs only on success. The library never prints or exits.
 * Options   An option struct starts with its own size. Zero picks the default of any field, and
 *           NULL the defaults of all. Other languages use ghcdebug/opts.h.
 * Ownership What a `struct x **out` gives you is yours, to free or close; freeing NULL is allowed.
 *           A `const` result is borrowed from the handle that it came from. Borrowed structs may
 *           grow at their end, so never allocate or copy one.
 * Threads   Use a handle, and all that came from it, from one thread at a time. Separate targets
 *           are independent. The library installs no signal handler and raises no SIGPIPE.
 * Text      Names come from the debuggee and are untrusted: see ghcdebug/text.h. */
#ifndef GHCDEBUG_H
#define GHCDEBUG_H

#include <ghcdebug/budget.h>
#include <ghcdebug/census.h>
#include <ghcdebug/closure.h>
#include <ghcdebug/describe.h>
#include <ghcdebug/dominators.h>
#include <ghcdebug/duplicates.h>
#include <ghcdebug/error.h>
#include <ghcdebug/export.h>
#include <ghcdebug/graph.h>
#include <ghcdebug/heap.h>
#include <ghcdebug/leaks.h>
#include <ghcdebug/members.h>
#include <ghcdebug/memory.h>
#include <ghcdebug/names.h>
#include <ghcdebug/opts.h>
#include <ghcdebug/output.h>
#include <ghcdebug/profile.h>
#include <ghcdebug/programs.h>
#include <ghcdebug/query.h>
#include <ghcdebug/resume.h>
#include <ghcdebug/retainers.h>
#include <ghcdebug/routes.h>
#include <ghcdebug/sample.h>
#include <ghcdebug/show.h>
#include <ghcdebug/sink.h>
#include <ghcdebug/snapshot.h>
#include <ghcdebug/stacks.h>
#include <ghcdebug/target.h>
#include <ghcdebug/text.h>
#include <ghcdebug/threads.h>
#include <ghcdebug/type.h>
#include <ghcdebug/types.h>
#include <ghcdebug/walk.h>

#endif
