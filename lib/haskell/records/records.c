/* The records of a heap, by info record. */
#include "haskell/records/records.h"

const struct gd_record *gd_record_of(struct ghcdebug_heap *heap, const struct ghcdebug_info *info)
{
    (void)heap;
    (void)info;
    return NULL;
}
