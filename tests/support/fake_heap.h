/* A hand-built heap in the layout of GHC 9.6, for unit tests. Exactness is tested on real ones. */
#ifndef TESTS_FAKE_HEAP_H
#define TESTS_FAKE_HEAP_H

#include "source/source.h"

#define FAKE_HEAP_BASE UINT64_C(0x4200000000)

struct fake_heap;

struct fake_heap *fake_heap_new(size_t megablocks);
/* A new info table. `name` is that of a constructor, and otherwise NULL. `srt` may be 0. */
uint64_t fake_info(struct fake_heap *fake, enum ghcdebug_type type, uint32_t pointers,
                   uint32_t non_pointers, const char *name, uint64_t srt);
/* The info table of a frame with `words` words after its header. A clear bit marks a pointer. */
uint64_t fake_frame_info(struct fake_heap *fake, enum ghcdebug_type type, uint32_t words,
                         uint64_t bits);
/* A zeroed closure with `words` words after its header, in the given megablock. */
uint64_t fake_closure(struct fake_heap *fake, size_t megablock, uint64_t info, size_t words);
uint64_t fake_static(struct fake_heap *fake, uint64_t info, size_t words);
/* Sets word `index` after the header. */
void fake_set(struct fake_heap *fake, uint64_t closure, size_t index, uint64_t value);
void fake_root(struct fake_heap *fake, enum ghcdebug_root_kind kind, uint64_t address);
void fake_root_list(struct fake_heap *fake, enum ghcdebug_root_kind kind, uint64_t head);
/* Overwrites any bytes of the heap or the program. */
void fake_write(struct fake_heap *fake, uint64_t address, const void *bytes, size_t size);
/* A source over it, which a test may alter before gd_heap_open. `opts` may be NULL. One at a time.
 */
struct gd_source *fake_source(struct fake_heap *fake, const struct ghcdebug_target_opts *opts);
/* fake_source and gd_heap_open in one. Close it before the next, and before fake_heap_free. */
struct ghcdebug_heap *fake_open(struct fake_heap *fake, const struct ghcdebug_target_opts *opts);
void fake_heap_free(struct fake_heap *fake);

#endif
