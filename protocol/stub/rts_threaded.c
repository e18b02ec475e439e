/* A package's C is compiled once, as if without -threaded, whichever runtime is linked later. */
#ifndef THREADED_RTS
#define THREADED_RTS 1
#endif
#include <Rts.h>

#include "rts.h"

const size_t gds_threaded_trec_entry_size = sizeof(TRecEntry);
