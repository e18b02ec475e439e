/* Memory that is freed all at once. */
#ifndef GD_HASKELL_RECORDS_POOL_H
#define GD_HASKELL_RECORDS_POOL_H

#include <glib.h>

static inline GPtrArray *gd_pool_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

/* Takes what GLib allocated, and returns it. */
static inline void *gd_pooled(GPtrArray *pool, void *memory)
{
    g_ptr_array_add(pool, memory);
    return memory;
}

#define GD_POOLED(pool, type, count) ((type *)gd_pooled(pool, g_new0(type, MAX(count, 1))))

#endif
