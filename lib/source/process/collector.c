#include "source/process/collector.h"

#include "rts/block.h"
#include "source/process/process.h"

#include <inttypes.h>

#define SEGMENT_SIZE (32 * GD_KIB)

/* Every capability has segments from the start. Within a large object, no descriptor is real. */
static bool has_segments(struct gd_program *program, const struct gd_extent extent)
{
    for (uint64_t at = extent.start; at < extent.end; at += SEGMENT_SIZE) {
        uint64_t start = 0;
        if (gd_peek_block_flags(&program->runtime, &program->memory, at) &
                GHCDEBUG_BLOCK_NONMOVING &&
            gd_peek(&program->memory, gd_descriptor_of(at), &start, sizeof start) && start == at)
            return true;
    }
    return false;
}

static bool shows_in_heap(const struct gd_env *env, int64_t pid)
{
    struct gd_process *process;
    if (!gd_succeeded(gd_process_open(env, pid, &process)))
        return false;
    struct gd_program *program = &process->program;
    g_autoptr(GArray) mappings =
        gd_succeeded(gd_process_locate(process)) ? gd_proc_mappings(&process->proc) : NULL;
    bool found = false;
    for (guint i = 0; mappings && i < mappings->len && !found; i++) {
        const struct gd_mapping *mapping = &g_array_index(mappings, struct gd_mapping, i);
        found = mapping->writable && gd_within(program->runtime.heap, mapping->extent.start) &&
                has_segments(program, mapping->extent);
    }
    gd_process_close(process);
    return found;
}

static bool mentions(const struct gd_proc *proc, const char *file, const char *words)
{
    g_autoptr(GString) text = gd_proc_read(proc, file);
    return text && memmem(text->str, text->len, words, strlen(words));
}

/* These need no right to attach. From GHC 9.10 the collector's thread is always there. */
static bool shows_in_proc(const struct gd_proc *proc)
{
    bool found = mentions(proc, "cmdline", "--nonmoving-gc");
    g_autoptr(GArray) threads = gd_proc_numbers(proc, "task");
    for (guint i = 0; i < threads->len && !found; i++) {
        g_autofree char *name =
            g_strdup_printf("task/%" PRId64 "/comm", g_array_index(threads, int64_t, i));
        found = mentions(proc, name, "nonmoving-mark");
    }
    return found;
}

bool gd_uses_nonmoving_collector(const struct gd_env *env, int64_t pid)
{
    g_auto(gd_proc) proc;
    return gd_proc_open(&proc, pid) && (shows_in_proc(&proc) || shows_in_heap(env, pid));
}
