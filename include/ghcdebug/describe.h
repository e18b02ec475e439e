/* Short descriptions of closures, frames and roots, in the words of a Haskell programmer.
 * Release each result with free(). Like all names, they are untrusted text. */
#ifndef GHCDEBUG_DESCRIBE_H
#define GHCDEBUG_DESCRIBE_H

#include <ghcdebug/closure.h>
#include <ghcdebug/heap.h>

/** What all closures or frames with this record are: "(:)", "Map.Bin", "TVar", "ByteArray#",
 * "thunk Main.go (Main.hs:12)", "function Main.step", "catch frame". A guessed name has a "~"
 * before it. Two records may have one description. Safe from any thread. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_describe_info(struct ghcdebug_heap *heap, const struct ghcdebug_info *info, char **out);

/** As ghcdebug_describe_info, but what has an identity is told by it: "CAF Main.table",
 * "thread 12 (worker), blocked on an MVar". */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_describe_closure(struct ghcdebug_reader *reader, const struct ghcdebug_closure *closure,
                          char **out);

/** "thread 12 (worker), blocked on an MVar", "CAF Main.table", "stable pointer". */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_describe_root(struct ghcdebug_reader *reader,
                                                           const struct ghcdebug_root *root,
                                                           char **out);

#endif
