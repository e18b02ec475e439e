#include "source/subject.h"

#include "base/inputs.h"
#include "rts/series.h"
#include "source/process/origin.h"
#include "source/process/tracees.h"
#include "source/symbols/ipe.h"

#include <inttypes.h>

#define STATE_CHECK_NS 2000000
#define MOST_STOP_NS 1000000000

struct subject {
    struct gd_subject public;
    struct gd_process *process;
    struct gd_env env; /* A shallow copy that is never cancelled. */
    struct gd_ipe *ipe;
};

/* Takes the subject or its `code`. */
static struct gd_process *process_of(const void *subject)
{
    return ((const struct subject *)subject)->process;
}

/* Once the program has ended, its files tell what its data began as. */
static struct ghcdebug_error *read_program(struct gd_source *source, struct gd_read *reads,
                                           size_t count)
{
    struct gd_program *program = &process_of(source)->program;
    for (struct gd_read *read = reads; read < reads + count; read++) {
        read->got = gd_program_peek(program, read->address, read->into, read->size);
        if (!read->got)
            read->got = gd_binaries_read(&program->binaries, read->address, read->into, read->size);
    }
    return NULL;
}

static struct ghcdebug_error *read_module(struct gd_source *source, size_t index,
                                          struct gd_read *read)
{
    return gd_binaries_read_module(&process_of(source)->program.binaries, index, read);
}

static struct ghcdebug_error *name_by_ipe(struct gd_source *source, uint64_t address,
                                          struct gd_name *out)
{
    return gd_ipe_name(((struct subject *)source)->ipe, address, out);
}

static const struct gd_source_ops ops = {
    .read = read_program, .name = name_by_ipe, .read_module = read_module};

static void follow_modules(struct subject *subject)
{
    const struct gd_binaries *binaries = &subject->process->program.binaries;
    struct gd_subject *public = &subject->public;
    uint64_t epoch = 1;
    for (guint i = 0; i < binaries->files->len; i++)
        epoch = epoch * 31 + ((const struct gd_loaded *)binaries->files->pdata[i])->start;
    if (epoch != public->epoch) {
        g_clear_pointer(&public->symbols, gd_symbols_free);
        g_clear_pointer(&subject->ipe, gd_ipe_free);
    }
    public->epoch = epoch;
    public->code.modules = (const void *)binaries->modules->data;
    public->code.module_count = binaries->modules->len;
    if (!public->symbols) {
        public->symbols = gd_symbols_new(&public->code);
        subject->ipe = gd_ipe_new(&public->code);
    }
}

/* Passes over a process that ends before its runtime is found. */
static struct ghcdebug_error *locate_next(struct gd_origin *origin, struct gd_process **out)
{
    for (;;) {
        GD_TRY(gd_origin_process(origin, out));
        struct ghcdebug_error *err = gd_process_locate(*out);
        if (ghcdebug_error_code(err) != GHCDEBUG_ERR_ENDED)
            return err;
        ghcdebug_error_free(err);
    }
}

struct ghcdebug_error *gd_subject_open(struct gd_origin *origin, struct gd_subject **out)
{
    struct gd_process *process;
    struct ghcdebug_cancel *never;
    GD_TRY(locate_next(origin, &process));
    const struct gd_runtime *runtime = &process->program.runtime;
    /* Only a frozen heap can bear out the layout of an unknown series. */
    const struct gd_series *series;
    GD_TRY(gd_series_of(runtime->build.version, runtime->build.patch, &series));
    GD_TRY(ghcdebug_cancel_new(&never));
    struct subject *subject = g_new(struct subject, 1);
    *subject = (struct subject){
        .public.code = {.ops = &ops,
                        .env = &subject->env,
                        .facts = {.program = process->name,
                                  .pid = process->proc.pid,
                                  .ghc_version = runtime->build.version,
                                  .ghc_patch = runtime->build.patch}},
        .public.runtime = runtime,
        .public.memory = &process->program.memory,
        .process = process,
        .env = *process->env,
    };
    subject->env.cancel = never;
    follow_modules(subject);
    struct ghcdebug_error *err = gd_check_named_symbols(&subject->public.code);
    if (err)
        gd_subject_close(&subject->public);
    else
        *out = &subject->public;
    return err;
}

void gd_subject_close(struct gd_subject *public)
{
    struct subject *subject = (struct subject *)public;
    gd_symbols_free(public->symbols);
    gd_ipe_free(subject->ipe);
    gd_inputs_forget(&subject->env);
    ghcdebug_cancel_free(subject->env.cancel);
    g_free(subject);
}

struct ghcdebug_error *gd_subject_refresh(struct gd_subject *subject)
{
    GD_TRY(gd_process_refresh(process_of(subject)));
    follow_modules((struct subject *)subject);
    return NULL;
}

struct ghcdebug_error *gd_subject_wait(const struct gd_subject *subject, uint64_t milliseconds)
{
    return gd_process_wait(process_of(subject), milliseconds);
}

uint64_t gd_subject_mapping(const struct gd_subject *subject, uint64_t address, const char **path)
{
    const struct gd_mapping *mapping =
        gd_mapping_at(process_of(subject)->program.binaries.mappings, address);
    *path = mapping ? mapping->path : NULL;
    return mapping ? mapping->extent.start : 0;
}

static bool has_state(const struct gd_subject *subject, int64_t id, const char *states)
{
    struct gd_proc_stat status;
    return gd_proc_stat(&process_of(subject)->proc, id, &status) && strchr(states, status.state);
}

GArray *gd_subject_busy_threads(const struct gd_subject *subject)
{
    const struct gd_proc *proc = &process_of(subject)->proc;
    GArray *busy = g_array_new(false, false, sizeof(struct gd_busy_thread));
    g_autoptr(GArray) ids = gd_proc_numbers(proc, "task");
    for (guint i = 0; i < ids->len; i++) {
        struct gd_busy_thread thread = {g_array_index(ids, int64_t, i), UINT64_MAX};
        if (!has_state(subject, thread.id, "R"))
            continue;
        g_autofree char *name = g_strdup_printf("task/%" PRId64 "/schedstat", thread.id);
        g_autoptr(GString) text = gd_proc_read(proc, name);
        /* Its time on a processor, its time waiting for one, and its turns. */
        if (text && !g_str_has_prefix(text->str, "0 0 0"))
            thread.cpu_ns = g_ascii_strtoull(text->str, NULL, 10);
        g_array_append_val(busy, thread);
    }
    return busy;
}

static bool await_stop(const struct gd_subject *subject, struct gd_tracees *tracees, int64_t id)
{
    for (uint64_t start = gd_monotonic_ns(); !gd_tracees_poll(tracees);) {
        uint64_t waited = gd_monotonic_ns() - start;
        if (waited > MOST_STOP_NS || (waited > STATE_CHECK_NS && !has_state(subject, id, "Rt")))
            return false;
    }
    return gd_tracees_stopped(tracees)->len;
}

struct ghcdebug_error *gd_subject_stop(struct gd_subject *subject, int64_t id, gd_stopped_fn *look,
                                       void *context, bool *seen)
{
    struct gd_tracees *tracees = gd_tracees_new(process_of(subject));
    struct ghcdebug_error *err = gd_tracees_interrupt(tracees, id);
    *seen = !err && await_stop(subject, tracees, id) &&
            look(context, (const void *)gd_tracees_stopped(tracees)->data) &&
            gd_succeeded(gd_tracees_check(tracees));
    gd_tracees_free(tracees);
    return err;
}

size_t gd_subject_read(const struct gd_subject *subject, uint64_t address, void *into, size_t size)
{
    return gd_process_read(process_of(subject), address, into, size);
}
