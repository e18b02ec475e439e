/* What the types of Haskell's libraries look like in memory. All of it is one table, in types.c.
 * These functions read no heap, are safe from any thread, and are cheap enough to call for each
 * closure. A layout that is not in the table gets no answer. */
#ifndef GD_HASKELL_TYPES_H
#define GD_HASKELL_TYPES_H

#include "heap/names/spelling.h"

enum gd_kind {
    GD_KIND_CONTAINER, /* Any number of elements: a list, Map, Vector or bare array. */
    GD_KIND_CELL,      /* One value that can be replaced: an IORef, MVar or TVar. */
    GD_KIND_CHANNEL,   /* Its elements are the items that nobody has read. */
    GD_KIND_STRING,    /* Text or bytes. A String is a list. */
    GD_KIND_NUMBER,    /* Also a Char or Ptr. */
    GD_KIND_WRAPPER,   /* A fixed number of parts: a Ratio, ForeignPtr or Async. */
};

enum gd_trait {
    GD_TRAIT_BY_NAME = 1,     /* People know it by its own name, and not by its constructors. */
    GD_TRAIT_LAZY_INSIDE = 2, /* Thunks inside it are healthy. */
    GD_TRAIT_BOUNDED = 4,     /* A channel that cannot grow past a size. */
    GD_TRAIT_TIMERS = 8,      /* The timer manager's queue: each value is a pending timeout. */
    GD_TRAIT_KEYS_ONLY = 16,  /* A set that is made of a map: its elements are the keys. */
};

/* Each exists once, so compare them by address. */
struct gd_type {
    const char *name; /* "Map", "lazy Text", "list", "SmallArray#". */
    enum gd_kind kind;
    unsigned traits;
    const struct gd_type *made_of; /* Another type whose constructors are part of its inside. */
    const char *builder;           /* What makes one from its parts: "fromList". */
    /* Its cures, or NULL. */
    const char *copy;      /* Frees a slice from its buffer: "Data.Text.copy". */
    const char *strict;    /* Stores evaluated values: "Data.Map.Strict", "modifyIORef'". */
    const char *broadcast; /* Makes a channel with no read end of its own. */
};

/* Those that the language or the runtime treats apart. */
extern const struct gd_type gd_type_list, gd_type_char, gd_type_int, gd_type_foreign_ptr;

enum gd_encoding {
    GD_NO_ENCODING,
    GD_BYTES,
    GD_UTF8,
    GD_UTF16,
    GD_POINTERS, /* The cells of a boxed array. */
    GD_UNBOXED,  /* Elements whose size the heap does not tell. */
};

enum gd_number_kind {
    GD_NO_NUMBER,
    GD_SIGNED,
    GD_UNSIGNED,
    GD_FLOATING,
    GD_CHARACTER,
    GD_ADDRESS,
    GD_BIG_POSITIVE,
    GD_BIG_NEGATIVE,
};

/* A row of the table: one constructor in one version, or one of the runtime's arrays and cells.
 * Outside lib/haskell, use `type` and the functions below. */
struct gd_form {
    const struct gd_type *type;
    const char *key;
    const char *pointers, *words; /* A letter for each. types.c explains them. */
    const char *order;            /* Of the pointers among its elements, if not as in memory. */
    enum gd_encoding encoding;
    enum gd_number_kind number;
    unsigned bits;
    bool is_node; /* It is never a whole value. */
};

/* NULL for any other closure. `info` must be a heap's own record. */
const struct gd_form *gd_form_of(const struct ghcdebug_info *info);
/* For a constructor that was unpacked into another, and so has no info record. */
const struct gd_form *gd_form_named(const char *key, uint32_t pointers, uint32_t words);

/* Map for a Bin, Chan for a ChItem, IORef for an STRef and for a bare MutVar#. */
static inline const struct gd_type *gd_type_of(const struct ghcdebug_info *info)
{
    const struct gd_form *form = gd_form_of(info);
    return form ? form->type : NULL;
}

/* What the declared type of a field, such as "HashSet Int" or "Vector Double", adds to the heap:
 * the newtype of `type` that it names, or else `type`; and the box of its unboxed elements. */
const struct gd_type *gd_type_declared(const struct gd_type *type, const char *declared);
const struct gd_form *gd_element_declared(const char *declared);
/* The type of its values or elements, within `declared`. NULL if unknown, or if that is NULL. */
const char *gd_contents_declared(const struct gd_type *type, const char *declared);

/* Whether it comes with the compiler, as lists, Maybe and the boxes of numbers do. */
bool gd_constructor_is_basic(const struct gd_constructor *constructor);
/* Whether it is a constructor of a library that every program uses, as Just and (,) are, and so
 * tells nothing about where in a program one is. */
bool gd_is_from_library(const struct ghcdebug_info *info);

/* What a pointer leads to, seen from the library value that holds it. */
enum gd_role {
    GD_ROLE_INSIDE, /* More of the same value. */
    GD_ROLE_KEY,
    GD_ROLE_VALUE,     /* Of a key, or of a cell or wrapper. */
    GD_ROLE_ELEMENT,   /* Of what has no keys. */
    GD_ROLE_BUFFER,    /* The ByteArray# with its bytes. */
    GD_ROLE_REST,      /* More of the same value, but not evaluated: a list's lazy tail. */
    GD_ROLE_FINALIZER, /* Of a ForeignPtr. */
    GD_ROLE_OTHER,     /* An array's bounds, or the threads that wait on an MVar. */
};

/* Where on a path one is, within a library value. Copy it freely. Equal bytes behave alike. */
struct gd_inside {
    const struct gd_type *type; /* Of the whole value; NULL if one is in none. */
    const char *pointers;
};

/* Begins at a closure or an unpacked field. `form` may be NULL. A path may also enter a value in
 * its middle, as it does where the compiler has taken a box away. */
static inline struct gd_inside gd_inside_of(const struct gd_form *form)
{
    return form ? (struct gd_inside){form->type, form->pointers} : (struct gd_inside){0};
}

/* Follows pointer number `pointer`, as ghcdebug_closure_field counts, to a closure with the record
 * `next`; pass over indirections yourself. For GD_ROLE_INSIDE it moves `*inside` there. Otherwise
 * it leaves `*inside` alone, and `next` may begin a value of its own. `next` may be NULL.
 * With GD_TRAIT_LAZY_INSIDE, a thunk in place of the inside is inside too. */
enum gd_role gd_inside_step(struct gd_inside *inside, uint64_t pointer,
                            const struct ghcdebug_info *next);

/* Whether it stands for the memory of a ForeignPtr or ByteString that came from C. */
static inline bool gd_is_foreign_memory(const struct ghcdebug_info *info)
{
    return gd_type_of(info) == &gd_type_foreign_ptr && gd_form_of(info)->pointers[0] == 'f';
}

/* The letter of a pointer. The last one stands for all that follow, as in an array. */
char gd_inside_letter(const struct gd_inside *inside, uint64_t pointer);

#endif
