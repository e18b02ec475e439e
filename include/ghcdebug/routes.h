/* A path in the terms of a Haskell program:
 *
 *     thread 4 (main) -> Env.envSessions -> TVar -> HashMap of 4,025 -> value -> Types.Session
 *
 * Every step follows real pointers. Where several routes lead to a closure, the one through the
 * program's own data is chosen over one through a stack, a function, a thunk or the runtime. */
#ifndef GHCDEBUG_ROUTES_H
#define GHCDEBUG_ROUTES_H

#include <ghcdebug/api.h>

/** One value, or alike values side by side. A container is one step, whatever it is made of. */
struct ghcdebug_route_step {
    /** "root", "thread", "stack", "caf", "record", "thunk", "function", "container", "channel",
     * "cell", "string", "number", "wrapper", "bytes" or "runtime". */
    const char *kind;
    const char *name; /**< "HashMap", "Main.Env", "thunk Main.go", "thread 4 (main)". */
    const char *text; /**< All of the step, for people: "HashMap of 4,025 -> value". */
    uint64_t address; /**< Of one of the values, or 0 for a "root". */
    uint64_t count;   /**< How many values the routes pass through here. */
    /** The length of one container or channel, or the bytes of one string; otherwise -1. */
    int64_t elements;
    /** How the route goes on: "field", "key", "value", "element", "contents" (of a cell or CAF),
     * "buffer", "rest" (not yet evaluated), "capture" (by a thunk or function), "stack", "code",
     * "weak", "finalizer" or "runtime". NULL at the end, and for a "root". */
    const char *via;
    const char *field; /**< For "field": "envSessions", or "field 2" if it has no name. */
    /** The frame of a thread that has the next step, or the code that uses a CAF; or NULL. */
    const char *code;
    uint64_t others; /**< Closures of other kinds between nested values. */
    bool nested;     /**< Some of the values are reached through others of them. */
    bool at_least;   /**< There may be more `elements`: part of it is not evaluated. */
};

struct ghcdebug_route {
    const char *text; /**< The steps in one line. */
    const struct ghcdebug_route_step *const *steps;
    uint64_t step_count;
    /** The same in every heap of one program, however long its containers are. */
    uint64_t hash;
};

#endif
