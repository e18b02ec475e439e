/* The source seam. An origin is an open target; each freeze of it gives a source, one frozen heap.
 * Nothing to the right of this file knows which kind it has. An implementation embeds these
 * structs as its first member. Operations marked optional may be NULL. */
#ifndef GD_SOURCE_SOURCE_H
#define GD_SOURCE_SOURCE_H

#include "base/env.h"
#include "rts/info.h"

#include <ghcdebug/heap.h>
#include <ghcdebug/names.h>

struct gd_source;

struct gd_range {
    uint64_t address;
    uint64_t size;
};

struct gd_read {
    uint64_t address;
    size_t size;
    void *into;
    size_t got; /* Out: how many leading bytes exist. The rest of `into` is undefined. */
};

/* One root, or the head of one of the runtime's lists, which the heap layer then follows. */
struct gd_root {
    uint64_t address; /* It may be tagged. */
    enum ghcdebug_root_kind kind;
    bool is_list; /* For threads, weak pointers and CAFs. */
};

struct gd_segment {
    uint64_t address;
    uint64_t size;
    bool writable;
    bool executable;
};

/* What stripping has left of an ELF file. */
struct gd_stripping {
    bool has_symbols;  /* All of them, and not only those for the dynamic linker. */
    char link[256];    /* The name of its debug file, or empty. */
    uint32_t checksum; /* That file's CRC-32. */
};

/* A loaded ELF file. The first is the program itself. */
struct gd_module {
    const char *path;
    uint64_t bias;        /* Added to the file's addresses. */
    const char *build_id; /* In hex, or NULL. */
    const struct gd_segment *segments;
    size_t segment_count;
    const struct gd_stripping *saved; /* Of a saved heap, which cannot read the file. */
};

/* A name whose strings are the receiver's to g_free. */
struct gd_name {
    char *package, *module, *label, *type, *location;
    uint64_t flags; /* ghcdebug_name_flag bits. 0 if there is no name. */
};

/* Likewise. */
struct gd_cost_centre {
    uint64_t parent;
    char *module, *label, *location;
};

/* An error from either ends the listing, and is returned. They never call the source. */
typedef struct ghcdebug_error *gd_root_fn(void *context, const struct gd_root *root);
typedef struct ghcdebug_error *gd_block_fn(void *context, const struct ghcdebug_block *block);

/* Calls come from any thread, but one at a time, except as `concurrent_reads` allows. */
struct gd_source_ops {
    /* Heap bytes and static closures. Bytes that do not exist are no error: see `got`. A batch may
     * hold hundreds of ranges and many MiB, and should be pipelined. */
    struct ghcdebug_error *(*read)(struct gd_source *source, struct gd_read *reads, size_t count);
    /* Each of these two is called once. Blocks come by rising address, and do not overlap. */
    struct ghcdebug_error *(*roots)(struct gd_source *source, gd_root_fn *each, void *context);
    struct ghcdebug_error *(*blocks)(struct gd_source *source, gd_block_fn *each, void *context);

    /* With `closures_only`. Otherwise `read` reaches any address, and records are derived from it.
     * An unknown pointer is GHCDEBUG_ERR_MISSING. `out` comes zeroed. */
    struct ghcdebug_error *(*info)(struct gd_source *source, uint64_t pointer, struct gd_info *out);
    struct ghcdebug_error *(*cost_centre)(struct gd_source *source, uint64_t stack,
                                          struct gd_cost_centre *out);

    /* Optional: what the source itself knows of an address, such as an IPE entry. Where `out` stays
     * zeroed, the symbols of `modules` are tried. */
    struct ghcdebug_error *(*name)(struct gd_source *source, uint64_t address, struct gd_name *out);
    /* Optional: the recipe of a constructor's record, if one was saved. It is yours to g_free. */
    struct ghcdebug_error *(*recipe)(struct gd_source *source, uint64_t pointer, char **out);
    /* Optional: reads the file of modules[index], with `address` as the offset. A symbol table is
     * not mapped, and the file may be on another host. */
    struct ghcdebug_error *(*read_module)(struct gd_source *source, size_t index,
                                          struct gd_read *read);

    /* Optional: lets the program or its frozen copy go. No `read` follows; `name` and
     * `read_module` may. Fails if the heap did not stay frozen until now. */
    struct ghcdebug_error *(*release)(struct gd_source *source);
    /* Releases too, if that is still to do. */
    void (*close)(struct gd_source *source);
};

struct gd_source {
    const struct gd_source_ops *ops;
    const struct gd_env *env;
    struct ghcdebug_facts facts; /* Its strings live until `close`. */
    struct gd_layout layout;
    const struct gd_module *modules;
    size_t module_count;
    /* It has single closures and no program text, so bytes that it lacks are no sign of damage. */
    bool closures_only;
    /* While the program itself is held: gd_monotonic_ns() at its stop. Otherwise 0. */
    uint64_t held_since_ns;
    /* `read` may run on several threads at once, and beside any other call. */
    bool concurrent_reads;
    /* A read of a few bytes costs about a microsecond, as from a plain local file. If not, the heap
     * layer copies the heap to such a file once that is the quicker way. */
    bool cheap_reads;
    /* Its cheap reads are of a process's memory, and still cost more than those of a file. */
    bool reads_a_process;
    /* Of a remote source, as measured. Past a millisecond the heap is copied from the start. */
    uint64_t round_trip_ns;
    /* Cores of this host that the program is using meanwhile, as far as we can tell. */
    unsigned busy_cores;
    /* Bytes that the source itself keeps in memory, which count against the limit. */
    uint64_t memory_used;
    /* Of a saved heap: what a walk from all the roots missed when it was saved, and the first
     * cause. Such a walk never reports less. */
    uint64_t missed;
    const char *problem;
    /* Closures that a running thread may or may not still need. They are not among the roots. */
    const uint64_t *doubts;
    size_t doubt_count;
    const char *build_id;   /* Of a saved heap, which may list no modules. May be NULL. */
    const char *content_id; /* Of a saved heap: the same text for the same bytes. May be NULL. */
};

/* That of the program's binary, or NULL. */
static inline const char *gd_source_build_id(const struct gd_source *source)
{
    return source->module_count ? source->modules->build_id : source->build_id;
}

struct gd_gauge;
struct gd_origin;

struct gd_origin_ops {
    struct ghcdebug_error *(*freeze)(struct gd_origin *origin, struct gd_source **out);
    /* As ghcdebug_target_wait. Only with `is_live`. */
    struct ghcdebug_error *(*wait)(struct gd_origin *origin, uint64_t milliseconds);
    /* Optional: as ghcdebug_target_finish. */
    int (*finish)(struct gd_origin *origin);
    void (*close)(struct gd_origin *origin);
    /* Optional: once the program has ended, an error unless it is known to have ended well. */
    struct ghcdebug_error *(*check_end)(struct gd_origin *origin);
    /* Optional: see gauge.h. With `memory` the readings have `rss` and `limit`. */
    struct ghcdebug_error *(*gauge)(struct gd_origin *origin, bool memory, struct gd_gauge **out);
    bool is_live; /* A running program, and not a file. */
};

struct gd_origin {
    const struct gd_origin_ops *ops;
};

#endif
