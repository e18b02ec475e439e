/* Version 0.1 exported the headers' inline functions, and what was built with it must still run. */
#define GHCDEBUG_INLINE __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#include <ghcdebug.h>
