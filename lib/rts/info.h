/* Info records: all that the decoder needs of an info table. */
#ifndef GD_RTS_INFO_H
#define GD_RTS_INFO_H

#include "rts/layout.h"

#include <ghcdebug/closure.h>

#define GD_MOST_BITMAP_BITS (UINT32_C(1) << 20)
#define GD_MOST_NAME_BYTES 4096
/* Of a constructor, function or thunk. */
#define GD_MOST_FIELDS (UINT32_C(1) << 24)

/* A source fills in a zeroed record. The heap then owns it, and frees its pointers with g_free. */
struct gd_info {
    /* All but `key` and `index`, which are the heap's to set. */
    struct ghcdebug_info public;
    char *constructor; /* "main:Main.Rec", or NULL. */
    char *prof_type;   /* These two exist in a profiled program only. */
    char *prof_description;
    /* The words after a frame's header, or a function's arguments. As in the runtime, a clear bit
     * marks a pointer. RET_FUN and RET_BCO frames have none: their function's applies. */
    uint64_t *bitmap; /* (bitmap_size + 63) / 64 words. */
    uint32_t bitmap_size;
    bool bitmap_missing;                /* The source does not know it. */
    const struct gd_form *_Atomic form; /* Where lib/haskell remembers what it is. */
};

/* How the pure functions of this layer see a heap. A read that fails for want of the bytes gives
 * GHCDEBUG_ERR_BAD_CLOSURE or GHCDEBUG_ERR_MISSING. */
struct gd_access {
    const struct gd_layout *layout;
    struct ghcdebug_error *(*read)(struct gd_access *access, uint64_t address, void *into,
                                   size_t size);
    struct ghcdebug_error *(*info)(struct gd_access *access, uint64_t pointer,
                                   const struct gd_info **out);
};

static inline struct ghcdebug_error *gd_read_word(struct gd_access *access, uint64_t address,
                                                  uint64_t *word)
{
    return access->read(access, address, word, sizeof *word);
}

/* Reads a C string, cut at GD_MOST_NAME_BYTES. Free it with g_free. */
struct ghcdebug_error *gd_read_string(struct gd_access *access, uint64_t address, char **out);

/* Derives the record from the program's text. Uses only `read`. */
struct ghcdebug_error *gd_info_parse(struct gd_access *access, uint64_t pointer,
                                     struct gd_info *out);
void gd_info_clear(struct gd_info *info);

static inline const struct gd_info *gd_info_of(const struct ghcdebug_info *public)
{
    return (const struct gd_info *)public;
}

#endif
