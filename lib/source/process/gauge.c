/* The counters of a process, read from its memory. It is not traced for that. */
#include "source/process/gauge.h"

#include "base/file.h"
#include "rts/live/counters.h"
#include "rts/live/state.h"
#include "stub/headroom.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct gauge {
    struct gd_gauge gauge;
    int memory_fd;
    struct gd_proc proc;
    bool with_memory;
    struct gds_limits limits;
    struct gd_state state; /* For where the generations are. */
    struct gd_heap_flags flags;
};

static struct ghcdebug_error *read_gauge(struct gd_gauge *any, struct gd_reading *out)
{
    struct gauge *gauge = (struct gauge *)any;
    *out = (struct gd_reading){
        .generations = gauge->state.generations->len,
        .max_heap = gauge->flags.max_heap,
        .nursery = gauge->flags.nursery * gauge->state.capabilities->len,
        .rss = gauge->with_memory ? gd_proc_rss(&gauge->proc) : 0,
        .limit = gauge->with_memory ? gds_memory_limit(&gauge->limits) : 0,
    };
    for (guint i = 0; i < gauge->state.generations->len; i++) {
        uint64_t address = g_array_index(gauge->state.generations, struct gd_generation, i).address;
        struct gd_generation_counters counters;
        /* The runtime frees them as it shuts down. */
        if (gd_read_at(gauge->memory_fd, address, &counters, sizeof counters) != sizeof counters ||
            counters.number != i)
            return gd_error(GHCDEBUG_ERR_ENDED, "the program has ended");
        out->small += counters.words * GD_WORD;
        out->large += counters.large_words * GD_WORD + counters.compact_blocks * GD_BLOCK;
        out->large_room += (counters.large_blocks + counters.compact_blocks) * GD_BLOCK;
        out->majors = counters.collections;
    }
    return NULL;
}

static void close_gauge(struct gd_gauge *any)
{
    struct gauge *gauge = (struct gauge *)any;
    if (gauge->memory_fd >= 0)
        close(gauge->memory_fd);
    gd_proc_close(&gauge->proc);
    gd_state_deinit(&gauge->state);
    g_free(gauge);
}

/* A running program may be caught with its nursery between two owners. */
#define MOST_TRIES 500
#define TRY_MS 10

static struct ghcdebug_error *find_counters(struct gauge *gauge, struct gd_process *process)
{
    struct gd_program *program = &process->program;
    GD_TRY(gd_process_locate(process));
    for (int tries = 1; !gd_read_state(&program->runtime, &program->memory, &gauge->state);
         tries++) {
        GD_TRY(gd_process_wait(process, TRY_MS));
        if (tries == MOST_TRIES)
            return gd_program_misfit(program, process->title);
    }
    gauge->flags = gd_find_heap_flags(&program->runtime, &program->memory);
    gds_limits_find_of(&gauge->limits, "/proc", process->proc.pid);
    gauge->memory_fd = fcntl(process->memory_fd, F_DUPFD_CLOEXEC, 0);
    if (gauge->memory_fd < 0 || !gd_proc_open(&gauge->proc, process->proc.pid))
        return gd_attach_error(process->proc.pid, errno);
    return NULL;
}

struct ghcdebug_error *gd_process_gauge(struct gd_process *process, bool memory,
                                        struct gd_gauge **out)
{
    struct gauge *gauge = g_new(struct gauge, 1);
    *gauge = (struct gauge){
        {read_gauge, close_gauge}, .memory_fd = -1, .proc.folder = -1, .with_memory = memory};
    gd_state_init(&gauge->state);
    struct ghcdebug_error *err = find_counters(gauge, process);
    if (err)
        close_gauge(&gauge->gauge);
    else
        *out = &gauge->gauge;
    return err;
}
