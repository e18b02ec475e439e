/* What the files of `show` share. */
#ifndef GD_INSPECT_PRINTER_H
#define GD_INSPECT_PRINTER_H

#include "inspect/show.h"

#include <inttypes.h>

/* The precedences of Haskell's showsPrec. */
enum {
    FREE = 0,
    CONS = 5,
    NEGATION = 6,
    RATIO = 7,
    OPERATOR = 9,
    FUNCTION = 10,
    ARGUMENT = 11
};

struct printer {
    struct ghcdebug_reader *reader;
    struct ghcdebug_show_opts opts;
    GString *out;
    const char *known_name; /* Is left out where the whole value begins with it. Or NULL. */
    GHashTable *path;       /* The closures that we are inside of. */
};

/* Where a value stands. The recursion is bounded by `depth`. */
struct spot {
    int precedence;
    uint64_t depth;
};

static inline void put(struct printer *printer, const char *text)
{
    g_string_append(printer->out, text);
}

/* A constructor, or what stands for one. */
static inline void put_name(struct printer *printer, const char *name, struct spot spot)
{
    bool is_whole = spot.depth == printer->opts.depth;
    put(printer, is_whole && g_strcmp0(name, printer->known_name) == 0 ? "" : name);
}

static inline bool is_full(const struct printer *printer)
{
    return printer->out->len > printer->opts.length;
}

static inline struct spot inside(struct spot spot, int precedence)
{
    return (struct spot){precedence, spot.depth - 1};
}

/* Puts what was written since `start` in parentheses, if it binds less tightly than its spot. */
static inline void enclose(struct printer *printer, size_t start, struct spot spot, int precedence)
{
    if (spot.precedence > precedence) {
        g_string_insert_c(printer->out, (gssize)start, '(');
        put(printer, ")");
    }
}

struct ghcdebug_error *gd_show_value(struct printer *printer, const struct gd_term *value,
                                     struct spot spot);
/* As above, but what cannot be read spoils only itself. */
struct ghcdebug_error *gd_show_item(struct printer *printer, struct gd_item item, struct spot spot);
struct ghcdebug_error *gd_show_pointer(struct printer *printer, const struct gd_term *value,
                                       uint64_t index, struct spot spot);

/* These two need a depth of at least 1. */
struct ghcdebug_error *gd_show_elements(struct printer *printer, const struct gd_term *value,
                                        struct spot spot);
struct ghcdebug_error *gd_show_constructor(struct printer *printer, const struct gd_term *value,
                                           struct spot spot);
/* A value that may lie within a closure that is being shown, and so is no cycle. */
struct ghcdebug_error *gd_show_unpacked(struct printer *printer, const struct gd_term *value,
                                        struct spot spot);
struct ghcdebug_error *gd_show_declared(struct printer *printer, const struct gd_term *owner,
                                        struct gd_field field, struct spot spot);

#endif
