#include "base/room.h"
#include "source/process/sockets.h"

#include <ghcdebug/programs.h>

struct entry {
    struct ghcdebug_program public;
    GPtrArray *sockets;
};

struct ghcdebug_programs {
    GPtrArray *entries;
};

static void free_entry(void *data)
{
    struct entry *entry = data;
    g_free((char *)entry->public.name);
    g_ptr_array_unref(entry->sockets);
    g_free(entry);
}

static struct entry *add_entry(struct ghcdebug_programs *programs, int64_t pid, const char *name)
{
    struct entry *entry = g_new0(struct entry, 1);
    entry->public.pid = pid;
    entry->public.name = g_strdup(name);
    entry->sockets = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(programs->entries, entry);
    return entry;
}

static int open_mapped(void *proc, const struct gd_mapping *mapping, bool is_program)
{
    (void)is_program;
    return gd_proc_open_mapped(proc, mapping);
}

static void add_program(struct ghcdebug_programs *programs, const struct gd_proc *proc,
                        struct gd_program *program, const struct gd_build *build)
{
    g_autofree char *name = gd_proc_name(proc);
    struct entry *entry = add_entry(programs, proc->pid, name);
    struct gd_runtime_layout offsets;
    entry->public.ghc_version = build->version;
    entry->public.ghc_patch = build->patch;
    entry->public.way = build->way;
    entry->public.rss = gd_proc_rss(proc);
    entry->public.by_pid = gd_succeeded(gd_runtime_layout_of(build, &offsets));
    gd_find_stub_sockets(proc, program, entry->sockets);
}

/* From its files alone: to read its memory would need the right to attach. */
static void consider_process(struct ghcdebug_programs *programs, struct gd_proc *proc)
{
    g_autoptr(GArray) mappings = gd_proc_mappings(proc);
    if (!mappings || !gd_may_have_heap(mappings) || gd_proc_is_stub_copy(proc))
        return;
    struct gd_program program;
    struct gd_build build = {0};
    gd_program_init(&program,
                    &(struct gd_binaries_access){NULL, open_mapped, proc, NULL, gd_this_machine()});
    gd_program_update(&program, g_array_ref(mappings), gd_proc_entry(proc));
    if (gd_program_identify(&program, &build) || gd_has_usual_heap(mappings))
        add_program(programs, proc, &program, &build);
    gd_program_deinit(&program);
}

/* For a program that the search of /proc did not know, as on another kind of processor. */
static void consider_socket(void *context, const char *path, int64_t pid, const char *name)
{
    struct ghcdebug_programs *programs = context;
    struct entry *owner = NULL;
    for (guint i = 0; i < programs->entries->len; i++) {
        struct entry *entry = programs->entries->pdata[i];
        if (g_ptr_array_find_with_equal_func(entry->sockets, path, g_str_equal, NULL))
            return;
        owner = entry->public.pid == pid ? entry : owner;
    }
    if (!owner) {
        g_auto(gd_proc) proc;
        owner = add_entry(programs, pid, name);
        owner->public.rss = gd_proc_open(&proc, pid) ? gd_proc_rss(&proc) : 0;
    }
    g_ptr_array_add(owner->sockets, g_strdup(path));
}

static int compare_entries(const void *a, const void *b)
{
    int64_t left = (*(struct entry *const *)a)->public.pid;
    int64_t right = (*(struct entry *const *)b)->public.pid;
    return (left > right) - (left < right);
}

struct ghcdebug_error *ghcdebug_programs_list(struct ghcdebug_programs **out)
{
    GD_TRY(gd_check_descriptors());
    g_autoptr(GArray) pids = gd_proc_numbers(NULL, "/proc");
    if (!pids->len)
        return gd_error(GHCDEBUG_ERR_IO, "cannot list processes; mount /proc");
    struct ghcdebug_programs *programs = g_new(struct ghcdebug_programs, 1);
    programs->entries = g_ptr_array_new_with_free_func(free_entry);
    for (guint i = 0; i < pids->len; i++) {
        g_auto(gd_proc) proc;
        if (gd_proc_open(&proc, g_array_index(pids, int64_t, i)))
            consider_process(programs, &proc);
    }
    gd_each_default_socket(consider_socket, programs);
    g_ptr_array_sort(programs->entries, compare_entries);
    for (guint i = 0; i < programs->entries->len; i++) {
        struct entry *entry = programs->entries->pdata[i];
        entry->public.sockets = (const char *const *)entry->sockets->pdata;
        entry->public.socket_count = entry->sockets->len;
    }
    *out = programs;
    return NULL;
}

size_t ghcdebug_programs_length(const struct ghcdebug_programs *programs)
{
    return programs->entries->len;
}

const struct ghcdebug_program *ghcdebug_programs_entry(const struct ghcdebug_programs *programs,
                                                       size_t index)
{
    return index < programs->entries->len ? programs->entries->pdata[index] : NULL;
}

void ghcdebug_programs_free(struct ghcdebug_programs *programs)
{
    if (programs)
        g_ptr_array_unref(programs->entries);
    g_free(programs);
}
