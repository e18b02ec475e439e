/* A program's address space, as the search for its runtime sees it. Nothing read is trusted: the
 * program may be running, and an address may be no address at all. */
#ifndef GD_RTS_LIVE_MEMORY_H
#define GD_RTS_LIVE_MEMORY_H

#include "rts/arch.h"
#include "rts/info.h"

#include <glib.h>

struct gd_extent {
    uint64_t start, end;
};

static inline bool gd_within(struct gd_extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}

/* `extents` holds struct gd_extent. */
bool gd_within_any(const GArray *extents, uint64_t address);

enum gd_region {
    GD_REGION_OTHER,
    GD_REGION_CODE, /* Executable. */
    GD_REGION_DATA, /* The rest of a loaded module. */
};

/* Returns how many leading bytes exist. */
typedef size_t gd_peek_fn(void *context, uint64_t address, void *into, size_t size);
typedef enum gd_region gd_region_fn(void *context, uint64_t address);

/* For one thread at a time. */
struct gd_memory {
    struct gd_access access; /* For the decoder. It refuses an info pointer that is not in code. */
    const struct gd_arch *arch;
    gd_peek_fn *peek;
    gd_region_fn *region;
    void *context;
    GHashTable *infos;
};

void gd_memory_init(struct gd_memory *memory, const struct gd_arch *arch,
                    const struct gd_layout *layout, gd_peek_fn *peek, gd_region_fn *region,
                    void *context);
void gd_memory_deinit(struct gd_memory *memory);

/* Whether all of it exists. */
bool gd_peek(struct gd_memory *memory, uint64_t address, void *into, size_t size);
/* 0 where there is none. */
uint64_t gd_peek_word(struct gd_memory *memory, uint64_t address);
/* NULL for what is no info pointer. */
const struct gd_info *gd_peek_info(struct gd_memory *memory, uint64_t pointer);
/* GHCDEBUG_INVALID_OBJECT for what is no info pointer, or no closure. */
enum ghcdebug_type gd_peek_info_type(struct gd_memory *memory, uint64_t info_pointer);
enum ghcdebug_type gd_peek_type(struct gd_memory *memory, uint64_t closure);

/* Calls `each` for the words of an extent that are not 0, as far as it can be read. */
typedef void gd_word_fn(void *context, uint64_t at, uint64_t word);
void gd_each_word(struct gd_memory *memory, struct gd_extent extent, gd_word_fn *each,
                  void *context);

#endif
