/* What a value holds, under the names that a programmer knows: a record's fields, a container's
 * keys and elements, a cell's contents. */
#ifndef GHCDEBUG_MEMBERS_H
#define GHCDEBUG_MEMBERS_H

#include <ghcdebug/closure.h>

struct ghcdebug_members;

/** As ghcdebug_describe_closure, but a library's value is told by its type, and a container with
 * its length: "HashMap of 4,025". A list is counted up to 10,000. Release it with ghcdebug_free().
 */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_describe_value(struct ghcdebug_reader *reader,
                                                            const struct ghcdebug_closure *closure,
                                                            char **out);

struct ghcdebug_member {
    /** "envCache", "field 2", "[3]" for an index or a key that is a number, "key 3", "value 3". */
    const char *name;
    uint64_t address;   /**< 0 for a number that has no closure. It may be an indirection. */
    const char *number; /**< That number as text, or NULL. */
};

enum ghcdebug_members_flag {
    GHCDEBUG_MEMBERS_RAW = 1, /**< The pointers of this very closure, even in a container. */
};

struct ghcdebug_members_opts {
    uint64_t size;  /**< sizeof this struct. */
    uint64_t flags; /**< ghcdebug_members_flag bits. */
    uint64_t skip;  /**< How many to pass over. */
    uint64_t limit; /**< Most to list. Default 1,000. */
};

/** Of the very closure at a pointer. A record's fields that are no pointers are left out. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_read_members(struct ghcdebug_reader *reader,
                                                          uint64_t pointer,
                                                          const struct ghcdebug_members_opts *opts,
                                                          struct ghcdebug_members **out);
/** NULL past the end. The result owns it. */
GHCDEBUG_API const struct ghcdebug_member *
ghcdebug_members_entry(const struct ghcdebug_members *members, size_t index);
GHCDEBUG_API void ghcdebug_members_free(struct ghcdebug_members *members);

#endif
