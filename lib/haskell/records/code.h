/* Whether the program has the very code that was compiled with an interface file. That shows up a
 * stale file even where the sizes of its records still agree, as when two fields were swapped. */
#ifndef GD_HASKELL_RECORDS_CODE_H
#define GD_HASKELL_RECORDS_CODE_H

#include "heap/heap.h"

#include <glib.h>
#include <sys/stat.h>

/* What the object file beside an interface tells. */
struct gd_object {
    char *package; /* NULL if it has no constructors. */
    /* From a constructor's key to the offset of its info pointer in the code. */
    GHashTable *anchors;
    /* The code's size and hash, and the holes that the linker fills. NULL if the linker may take
     * the code apart, as under -split-sections. */
    char *digest;
};

/* NULL if the file is missing or no object file. */
struct gd_object *gd_object_read(const char *path);
void gd_object_free(struct gd_object *object);

enum gd_verdict {
    GD_CODE_UNKNOWN,
    GD_CODE_DIFFERS,
    GD_CODE_SAME,
};
/* Compares a digest with the program's code that has an info pointer at the offset `anchor`. */
enum gd_verdict gd_code_compare(struct ghcdebug_heap *heap, const char *digest, uint64_t pointer,
                                uint64_t anchor);

static inline int64_t gd_modified_at(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                     (uint64_t)status->st_mtim.tv_nsec);
}

/* When the binary with this address was written, in ns since 1970. 0 if it is not on this host. */
int64_t gd_linked_at(struct ghcdebug_heap *heap, uint64_t address);

struct gd_binary {
    const char *name; /* Without folders. */
    char build_id[129];
    int64_t linked_ns;
};
/* False unless the file is a binary with a build id. The name is borrowed from the path. */
bool gd_binary_at(const char *path, struct gd_binary *out);

#endif
