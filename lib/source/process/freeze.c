#include "source/process/freeze.h"

#include "source/process/copy.h"
#include "source/process/frozen.h"

#include <signal.h>
#include <stdatomic.h>

struct live {
    struct gd_frozen frozen;
    struct gd_process *process;
    struct gd_hold hold;
    struct gd_copy copy;
    atomic_bool held;
};

/* What the copy lacks, up to the end of the page. In the heap that is a free block, and in .bss a
 * page never written. Outside the modules it is such as a name that GHCi made, which the process
 * still has. */
static size_t read_uncopied(struct live *live, uint64_t address, void *into, size_t size)
{
    struct gd_program *program = &live->process->program;
    size = MIN(size, GD_PAGE - address % GD_PAGE);
    if (!gd_within(program->runtime.heap, address) &&
        !gd_binaries_began_as_zero(&program->binaries, address)) {
        size_t got = gd_binaries_read(&program->binaries, address, into, size);
        return got ? got : gd_program_peek(program, address, into, size);
    }
    const struct gd_mapping *mapping = gd_mapping_at(program->binaries.mappings, address);
    if (!mapping || !mapping->writable)
        return 0;
    memset(into, 0, size);
    return size;
}

static struct ghcdebug_error *read_copy(struct gd_frozen *frozen, struct gd_read *read)
{
    struct live *live = (struct live *)frozen;
    while (read->got < read->size) {
        struct gd_read rest = {read->address + read->got, read->size - read->got,
                               (uint8_t *)read->into + read->got, 0};
        GD_TRY(gd_mirror_read(gd_copy_mirror(&live->copy, rest.address), &rest, 1));
        if (!rest.got && !(rest.got = read_uncopied(live, rest.address, rest.into, rest.size)))
            break;
        read->got += rest.got;
    }
    return NULL;
}

static struct ghcdebug_error *read_directly(struct gd_frozen *frozen, struct gd_read *read)
{
    struct live *live = (struct live *)frozen;
    struct gd_program *program = &live->process->program;
    if (!live->held) {
        read->got = gd_program_peek(program, read->address, read->into, read->size);
        return NULL;
    }
    read->got = gd_within(program->runtime.heap, read->address)
                    ? gd_process_read(live->process, read->address, read->into, read->size)
                    : gd_program_peek(program, read->address, read->into, read->size);
    GD_TRY(gd_tracees_check(live->hold.tracees));
    return read->got < read->size ? gd_process_check(live->process) : NULL;
}

static struct ghcdebug_error *release(struct gd_source *source)
{
    struct live *live = (struct live *)source;
    if (!live->held)
        return NULL;
    live->held = false;
    source->facts.pause_ns = gd_hold_end(&live->hold);
    source->held_since_ns = 0;
    return gd_tracees_check(live->hold.tracees);
}

static void close_live(struct gd_frozen *frozen)
{
    struct live *live = (struct live *)frozen;
    gd_hold_deinit(&live->hold);
    gd_copy_deinit(&live->copy);
}

static const struct gd_frozen_kind copied = {"process", read_copy, NULL, close_live};
static const struct gd_frozen_kind direct = {"process", read_directly, release, close_live};

static struct live *new_live(struct gd_process *process, const struct gd_frozen_kind *kind)
{
    struct live *live = g_new0(struct live, 1);
    gd_frozen_init(&live->frozen, kind, process->env, &process->program, process->name);
    live->process = process;
    struct ghcdebug_facts *facts = &live->frozen.source.facts;
    facts->pid = process->proc.pid;
    facts->rss = gd_proc_rss(&process->proc);
    facts->timestamp_ns = g_get_real_time() * 1000;
    return live;
}

static struct ghcdebug_error *copy_and_release(struct live *live, struct gd_room room)
{
    GD_TRY(gd_copy_process(live->process, &live->hold, live->frozen.runs, room, &live->copy));
    /* Each read was checked, so it does not matter if the hold ran out after the last. */
    ghcdebug_error_free(release(&live->frozen.source));
    return NULL;
}

static struct ghcdebug_error *finish(struct live *live)
{
    struct gd_process *process = live->process;
    const struct gd_stop *stop = &live->hold.stop;
    struct ghcdebug_facts *facts = &live->frozen.source.facts;
    GD_TRY(
        gd_frozen_settle(&live->frozen, &stop->state, live->hold.threads, stop->stable_pointers));
    uint64_t reserved = gd_proc_rss_within(&process->proc, process->program.runtime.heap);
    reserved = MIN(facts->rss, reserved);
    uint64_t returned = gd_proc_rss_of_ranges(&process->proc, live->frozen.returned);
    facts->returned_rss = MIN(returned, reserved);
    facts->heap_rss = reserved - facts->returned_rss;
    return NULL;
}

static struct ghcdebug_error *freeze(struct gd_process *process, struct live **out)
{
    struct gd_hold hold;
    bool keep_held = process->env->flags & GHCDEBUG_TARGET_PAUSE;
    GD_TRY(gd_process_locate(process));
    struct gd_room room = gd_room_in(process->env->tmpdir);
    if (!keep_held && room.is_memory && !process->told_of_memory)
        gd_notice(process->env,
                  "the heap is copied to %s, which takes memory; name a folder on disk with "
                  "`tmpdir`",
                  process->env->tmpdir);
    process->told_of_memory = true;
    unsigned busy = keep_held ? 0 : gd_proc_busy_threads(&process->proc);
    struct gd_copy copy = {0};
    if (!keep_held)
        gd_copy_prepare(process, room, &copy);
    struct ghcdebug_error *err = gd_hold_begin(process, &hold);
    if (err) {
        gd_copy_deinit(&copy);
        return err;
    }
    struct live *live = *out = new_live(process, keep_held ? &direct : &copied);
    live->hold = hold;
    live->copy = copy;
    live->held = true;
    live->frozen.source.busy_cores = busy;
    live->frozen.source.held_since_ns = hold.stop.since_ns;
    return keep_held ? NULL : copy_and_release(live, room);
}

struct ghcdebug_error *gd_freeze_process(struct gd_process *process, struct gd_source **out)
{
    /* Ctrl-Z would keep the program stopped up to the bound, so it waits for the copy. */
    sigset_t suspension, before;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &before);
    struct live *live = NULL;
    struct ghcdebug_error *err = freeze(process, &live);
    if (err && live)
        gd_hold_end(&live->hold);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!err)
        err = finish(live);
    if (!err)
        *out = &live->frozen.source;
    else if (live)
        live->frozen.source.ops->close(&live->frozen.source);
    return err;
}
