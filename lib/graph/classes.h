/* A class is what closures of one info table and one size share, so that a node needs only a class
 * number. A label is what people see as one kind of closure, and what results are grouped by. */
#ifndef GD_GRAPH_CLASSES_H
#define GD_GRAPH_CLASSES_H

#include "haskell/types.h"

#include <glib.h>

/* The label of indirections and of static closures other than CAFs, which results pass over. */
#define GD_UNSEEN 0

#define GD_RECENT_CLASSES 4096

struct gd_label {
    const char *name;
    const struct ghcdebug_info *info; /* Of its first class. */
    uint64_t hash;                    /* The same in every heap. */
    bool is_record;                   /* A constructor of the program's own. */
    bool tells_place;                 /* That, or code that is not the runtime's. */
};

struct gd_class {
    const struct ghcdebug_info
        *info;       /* NULL in class 0: static code and data, and the unreadable. */
    uint64_t weight; /* Its size in a census: 0 if it is not counted. */
    uint64_t caf;    /* Each evaluated CAF has a class, with its address. */
    uint32_t label;
    uint32_t pointers;      /* Its own, if it is positional. */
    uint8_t element_fields; /* Of a list cell or a map node: its first fields, which are data. */
    bool is_positional;     /* A constructor or cell: it has an edge for each pointer, in order. */
    bool is_data;           /* That, an array of pointers or a CAF. */
    bool is_mutable;        /* An IORef, MVar, TVar or array that the program can write to. */
    bool is_element;        /* See gd_element_class. */
    bool is_indirection;    /* One in the heap. */
    bool has_edges;         /* Some node of it has. */
};

struct gd_classes {
    GArray *all;    /* struct gd_class */
    GArray *labels; /* struct gd_label */
    GStringChunk *names;
    GHashTable *by_size; /* Classes by record and weight. */
    uint32_t recent[GD_RECENT_CLASSES];
};

void gd_classes_init(struct gd_classes *classes);
uint32_t gd_classes_intern(struct gd_classes *classes, const struct ghcdebug_closure *closure);

/* As gd_classes_intern, for a closure in the heap that is no indirection. */
static inline uint32_t gd_classes_find(struct gd_classes *classes, const struct ghcdebug_info *info,
                                       uint64_t size)
{
    uint32_t *recent = &classes->recent[(info->index + size * 61) % GD_RECENT_CLASSES];
    const struct gd_class *class = &g_array_index(classes->all, struct gd_class, *recent);
    if (__builtin_expect(class->info != info || class->weight != size, 0))
        *recent = gd_classes_intern(classes, &(struct ghcdebug_closure){0, size, info, 0});
    return *recent;
}

/* A class with `element_fields` has a twin, for the lists or maps that are an element of one, and
 * so no part of its spine. */
static inline uint32_t gd_element_class(uint32_t number)
{
    return number + 1;
}

/* Gives each class its label, once all are known. */
struct ghcdebug_error *gd_classes_label(struct gd_classes *classes, struct ghcdebug_heap *heap);
void gd_classes_deinit(struct gd_classes *classes);

static inline enum ghcdebug_family gd_class_family(const struct gd_class *class)
{
    return class->weight ? ghcdebug_type_family(class->info->type) : GHCDEBUG_FAMILY_OTHER;
}

static inline bool gd_class_is(const struct gd_class *class, enum ghcdebug_type type)
{
    return class->info && class->info->type == type;
}

static inline bool gd_class_is_thunk(const struct gd_class *class)
{
    return gd_class_family(class) == GHCDEBUG_FAMILY_THUNK;
}

/* A thunk or a function. */
static inline bool gd_info_is_code(const struct ghcdebug_info *info)
{
    enum ghcdebug_family family = ghcdebug_type_family(info->type);
    return family == GHCDEBUG_FAMILY_THUNK || family == GHCDEBUG_FAMILY_FUNCTION;
}

static inline bool gd_class_is_code(const struct gd_class *class)
{
    return class->weight && gd_info_is_code(class->info);
}

/* Whether `outer` is the constructor around the primitive cell `inner`, as STRef is. */
bool gd_class_is_box(const struct gd_class *outer, const struct gd_class *inner);

static inline uint64_t gd_hash_mix(uint64_t hash, uint64_t more)
{
    hash = (hash ^ more) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline uint64_t gd_hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = gd_hash_mix(hash, (unsigned char)*text);
    return hash;
}

#endif
