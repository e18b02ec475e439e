/* All that ghc-debug's stub has told of one heap, be it just now or through a snapshot. */
#ifndef GD_SOURCE_GHC_DEBUG_CAPTURE_H
#define GD_SOURCE_GHC_DEBUG_CAPTURE_H

#include "base/queue.h"
#include "source/ghc_debug/groups.h"
#include "source/mirror.h"

/* What is known of one info pointer. */
struct gd_table {
    struct gd_info info; /* Its type is 0 until the table itself has come. */
    struct gd_name name;
    uint32_t asked_bits; /* The longest bitmap that was asked for. */
};

struct gd_stack_record {
    uint64_t centre, parent;
};

struct gd_capture {
    const struct gd_env *env;
    struct ghcdebug_facts facts;
    char *program;
    struct gd_layout layout; /* Set with the first info table, whose size tells of profiling. */
    struct gd_mirror *memory;
    struct gd_groups groups;
    struct gd_queue *listed_roots; /* As the stub lists them. */
    struct gd_queue *saved;
    struct gd_queue *roots; /* An address and a kind each. */
    GHashTable *loose;      /* The closures that came by themselves, and their sizes. */
    GHashTable *tables;     /* Of gd_table. */
    GHashTable *stacks;     /* Of gd_stack_record. Its centre is 0 until it has come. */
    GHashTable *centres;    /* Of gd_cost_centre. */
    uint64_t memory_used;
    uint8_t *buffer; /* Memory on its way to the mirror. */
    struct gd_range buffered;
};

struct gd_capture *gd_capture_new(const struct gd_env *env, const char *origin);
void gd_capture_free(struct gd_capture *capture);
/* Tells the user what the figures may leave out, as no walk can count that. */
void gd_capture_tell_limits(const struct gd_capture *capture);

/* Counts bytes that it keeps in memory, and fails once they are too many for the limit. */
struct ghcdebug_error *gd_capture_charge(struct gd_capture *capture, uint64_t bytes);
/* Writes to its memory, or another mirror of its own, and fails likewise. */
struct ghcdebug_error *gd_capture_write(const struct gd_capture *capture, struct gd_mirror *mirror,
                                        uint64_t address, const void *bytes, size_t size);
/* Each makes an empty one if there is none. */
struct gd_table *gd_capture_table(struct gd_capture *capture, uint64_t pointer);
struct gd_stack_record *gd_capture_stack(struct gd_capture *capture, uint64_t address);
/* NULL unless the info table itself has come. */
struct gd_table *gd_capture_known_table(const struct gd_capture *capture, uint64_t pointer);

/* A source over a finished capture, which it borrows. Its operations may be wrapped. */
struct gd_capture_source {
    struct gd_source source;
    struct gd_capture *capture;
};
extern const struct gd_source_ops gd_capture_source_ops;
void gd_capture_source_init(struct gd_capture_source *source, struct gd_capture *capture);

#endif
