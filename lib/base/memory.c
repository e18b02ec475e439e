#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct ghcdebug_error *gd_map(size_t size, void *out_pointer)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "cannot get %zu KiB of memory: %s; lower `memory_limit`", size >> 10,
                        strerror(errno));
    memcpy(out_pointer, &pages, sizeof pages);
    return NULL;
}

void gd_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
