/* The types that a module declares, read from what `ghc --show-iface -dppr-debug` prints. Without
 * that flag GHC 9.12 runs a coercion and the type after it together into one word. */
#ifndef GD_HASKELL_RECORDS_INTERFACE_H
#define GD_HASKELL_RECORDS_INTERFACE_H

#include "haskell/records/pool.h"

#include <stdbool.h>
#include <stdint.h>

struct gd_hi_file;
struct gd_interface;

/* 906 and 6 for GHC 9.6.6. Either is 0 if unknown. */
struct gd_release {
    uint32_t series, patch;
};

enum gd_hi_sort {
    GD_HI_OTHER, /* A function, a literal, or whatever else cannot be unpacked. */
    GD_HI_NAME,
    GD_HI_VARIABLE,
    GD_HI_TUPLE,
    GD_HI_UNBOXED_TUPLE,
    GD_HI_UNBOXED_SUM,
};

struct gd_hi_type {
    enum gd_hi_sort sort;
    const char *module, *name; /* Empty if it has none. */
    const char *text;          /* Of a field's or an element's type, for people. */
    bool wired_in;
    const struct gd_interface *seen_in; /* Whose dependencies tell the package of `module`. */
    const struct gd_hi_type **arguments;
    size_t count;
};

struct gd_hi_field {
    const char *name; /* Empty if it has none. */
    const struct gd_hi_type *type;
    bool unpacked;
    /* The modules with the instances of type families through which it was unpacked. */
    const char **instance_modules;
};

struct gd_hi_constructor {
    const char *name;
    uint32_t dictionaries;
    struct gd_hi_field *fields;
    size_t count;
};

/* A data type, newtype, synonym, or instance of a family. */
struct gd_hi_declaration {
    const struct gd_interface *interface;
    const struct gd_hi_type *head;
    const struct gd_hi_type *stands_for; /* NULL for a data type. */
    bool is_synonym;
    struct gd_hi_constructor *constructors; /* Of a data type. */
    size_t count;
};

struct gd_interface {
    const char *module;
    char **packages;      /* The ids of those that it depends on. */
    GArray *declarations; /* Of gd_hi_declaration. */
    GPtrArray *pool;
    /* These are for whoever loaded it to set. */
    struct gd_release release;
    const char *package;
    const struct gd_hi_file *file; /* NULL if it is installed. */
};

/* Keeps what the parser needs of the compiler's output, a declaration to a line. Zero it, and set
 * `kept`. */
struct gd_interface_filter {
    GString *kept;
    bool keeping, is_gadt;
};
void gd_interface_filter_line(struct gd_interface_filter *filter, const char *line);

/* Of what the filter kept. It leaves out the declarations that it does not understand. NULL if the
 * text names no module. */
struct gd_interface *gd_interface_parse(const char *text);
void gd_interface_free(struct gd_interface *interface);

/* The types that are wired into the compiler. */
struct gd_interface *gd_interface_wired_in(struct gd_release release);

#endif
