/* What GHC.Debug.Stub calls. Nothing here fails: a problem is a line on standard error. */
#ifndef GDS_HASKELL_H
#define GDS_HASKELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gds_server;

/* Each returns once the socket listens, or NULL. A NULL path asks for the default. */
struct gds_server *ghcdebug_stub_listen_unix(const char *path);
struct gds_server *ghcdebug_stub_listen_tcp(const char *host, uint16_t port);
/* Drops its clients too. NULL is allowed. `failed` tells them how the action ended. */
void ghcdebug_stub_close(struct gds_server *server, bool failed);

/* True the first time. The caller then has ghcdebug_stub_at_exit run as a C finalizer, for
 * a runtime that cannot be made to tell us of its end any sooner. */
bool ghcdebug_stub_first_use(void);
void ghcdebug_stub_at_exit(void *unused);

/* Without -threaded: a descriptor, or -1. */
int ghcdebug_stub_bell(void);
/* Surround the life of each server. True if a thread must be started for the bell. */
bool ghcdebug_stub_attend_bell(void);
void ghcdebug_stub_leave_bell(void);
/* The safe call that it makes whenever the bell is readable, which says what to do next. */
enum gds_next {
    GDS_END = 0,
    GDS_WAIT = 1,
    GDS_BLOCK = 2, /* Until the runtime has looked for a deadlock, and then wait. */
};
enum gds_next ghcdebug_stub_answer_bell(void);

/* Takes over an array of stable pointers from malloc, and frees the one before. */
void ghcdebug_stub_save(void **pointers, size_t count);

/* The program's own pause: it takes a ticket, and waits while that is paused. */
uint64_t ghcdebug_stub_pause(void);
bool ghcdebug_stub_is_paused(uint64_t ticket);
void ghcdebug_stub_resume(void);

#endif
