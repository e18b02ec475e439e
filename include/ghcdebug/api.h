/* What every public header needs. */
#ifndef GHCDEBUG_API_H
#define GHCDEBUG_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define GHCDEBUG_API extern "C" __attribute__((visibility("default")))
#else
#define GHCDEBUG_API extern __attribute__((visibility("default")))
#endif

/** The library's release, such as "0.1.0". */
GHCDEBUG_API const char *ghcdebug_version(void);

/** Releases text that the library gave you, such as JSON. NULL is allowed. */
GHCDEBUG_API void ghcdebug_free(void *text);

#endif
