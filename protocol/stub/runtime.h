/* All that the stub asks of GHC's runtime. Only the files rts_*.c include its headers. */
#ifndef GDS_RUNTIME_H
#define GDS_RUNTIME_H

#include "os.h"
#include "pack.h"

/* Adds the version, the way and the layout to a reply. */
void gds_runtime_describe(struct gds_group reply);
/* Adds what the program's IPE table knows of an info pointer, if anything. */
void gds_runtime_name(struct gds_group reply, uint64_t address);
bool gds_runtime_threaded(void);
/* Roughly, as the program may be running. */
uint64_t gds_runtime_heap_size(void);
/* Adds the sizes of the generations to a reply, likewise. The runtime must not have shut down. */
void gds_runtime_count(struct gds_group reply);

/* One attempt to stop the program. The lock guards `withdrawn` and `committed`. */
struct gds_stop {
    bool collect;    /* Run a major collection first. */
    uint64_t prompt; /* A capability that takes longer than this to yield is asked again. */
    bool withdrawn;  /* Give up, as soon as that is possible. */
    bool committed;  /* Every capability has yielded once, and the stop itself is under way. */
    uint64_t collection_time, since; /* Out. */
};

/* Whether this runtime can be stopped at all. */
bool gds_runtime_can_stop(struct gds_failure *why);
/* Blocks for as long as it takes. False if it was withdrawn. Resume on the same thread. */
bool gds_runtime_stop(struct gds_stop *stop);
void gds_runtime_resume(void);
/* Ends a thread's use of the two above. */
void gds_runtime_leave(void);
/* Has the runtime call `hook` first of all when the program ends, if it can be made to. Call it
 * once, before any stop. */
void gds_runtime_before_exit(void (*hook)(void));
/* For that hook: wakes a stop that is still waiting for a collection which has ended. */
void gds_runtime_wake_stop(void);
/* In a fork of the program: undoes a stop that was under way. */
void gds_runtime_after_fork(void);

/* Pairs of words, which the client reads like any other memory. */
struct gds_table {
    uint64_t (*rows)[2];
    size_t count, room;
};

struct gds_heap {
    struct gds_table roots;      /* A gd_wire_root and an address. */
    struct gds_table megablocks; /* The address and size of each run. */
    struct gds_table unused;     /* Likewise: the free groups among them. */
    struct gds_range reserved;   /* Where all megablocks lie, those given back too. */
    uint64_t stable_pointers, stable_pointer_count;
    bool lacks_cafs, lacks_weaks;
};

/* While stopped. False if there is no memory. The caller frees the rows, also then. */
bool gds_runtime_survey(struct gds_heap *heap);

#endif
