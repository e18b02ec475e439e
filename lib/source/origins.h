/* The ways to open a target. `env` outlives the origin, and a descriptor is the callee's to close.
 * `*out` may be set on failure too, and the caller then closes it. Those that open a running
 * program refuse the options that they cannot honour; for a file, the caller does. */
#ifndef GD_SOURCE_ORIGINS_H
#define GD_SOURCE_ORIGINS_H

#include "source/source.h"

struct gd_connection;

/* Connects to a socket path or tcp://HOST:PORT, and tells the two stubs apart by the first reply.
 */
struct ghcdebug_error *gd_open_socket(const struct gd_env *env, const char *name,
                                      struct gd_origin **out);
/* Takes over a connection on which ghc-debug's stub has answered the version request with this
 * payload. */
struct ghcdebug_error *gd_open_ghc_debug_stub(const struct gd_env *env, const char *name,
                                              struct gd_connection *connection,
                                              const uint8_t *version, size_t version_size,
                                              struct gd_origin **out);
/* As ghcdebug_resume. */
struct ghcdebug_error *gd_resume_origin(struct gd_origin *origin, const char *name,
                                        bool *was_paused);
struct ghcdebug_error *gd_open_process(const struct gd_env *env, int64_t pid,
                                       struct gd_origin **out);
struct ghcdebug_error *gd_open_command(const struct gd_env *env, const char *const *argv,
                                       struct gd_origin **out);

/* Files are told apart by their first bytes, of which `head` has up to GD_FILE_HEAD_SIZE. */
#define GD_FILE_HEAD_SIZE 64
typedef bool gd_recognise_fn(const uint8_t *head, size_t size);
typedef struct ghcdebug_error *gd_open_file_fn(const struct gd_env *env, const char *name, int fd,
                                               struct gd_origin **out);
gd_recognise_fn gd_is_core, gd_is_ghc_debug_snapshot;
gd_open_file_fn gd_open_core, gd_open_ghc_debug_snapshot;

#endif
