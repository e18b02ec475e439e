/* Names for addresses: from IPE entries, ELF symbols and cost centres. Safe from any thread. */
#ifndef GHCDEBUG_NAMES_H
#define GHCDEBUG_NAMES_H

#include <ghcdebug/error.h>

struct ghcdebug_heap;

enum ghcdebug_name_flag {
    GHCDEBUG_NAME_IPE = 1,    /**< From -finfo-table-map. */
    GHCDEBUG_NAME_SYMBOL = 2, /**< From an ELF symbol, z-decoded. */
    GHCDEBUG_NAME_GUESS = 4,  /**< From a symbol nearby, as the address has none of its own. */
};

/** Borrowed from the heap. Each string is NULL if unknown. */
struct ghcdebug_name {
    const char *package;  /**< "containers-0.6.7" */
    const char *module;   /**< "Data.Map.Internal" */
    const char *label;    /**< The enclosing binding: "insert" */
    const char *type;     /**< "Map k a" */
    const char *location; /**< "src/Main.hs:12:5-20" */
    uint64_t flags;       /**< ghcdebug_name_flag bits. */
};

/** Names an info pointer, or a static closure such as a CAF. `*out` is NULL if it has no name. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_name(struct ghcdebug_heap *heap, uint64_t address,
                                                       const struct ghcdebug_name **out);

/** Where the program's ELF symbols are. Borrowed from the heap. Each string may be NULL. */
struct ghcdebug_symbols {
    uint64_t missing;       /**< 1 if it is stripped, and no file with its symbols was found. */
    const char *file;       /**< The separate file that they are read from. */
    const char *build_id;   /**< The program's, in hex. */
    const char *debug_link; /**< The name that the program gives for that file. */
};

GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_symbols(struct ghcdebug_heap *heap,
                                                          const struct ghcdebug_symbols **out);

/** The top of a cost-centre stack. Borrowed from the heap. */
struct ghcdebug_cost_centre {
    uint64_t parent; /**< The stack below it, or 0. */
    const char *module;
    const char *label;
    const char *location;
};

/** In a profiled program, a closure's second word is the address of its cost-centre stack. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_heap_cost_centre(struct ghcdebug_heap *heap, uint64_t stack,
                          const struct ghcdebug_cost_centre **out);

#endif
