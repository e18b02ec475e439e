/* The origin for a core file. */
#include "rts/live/roots.h"
#include "source/mirror.h"
#include "source/origins.h"
#include "source/process/core_file.h"
#include "source/process/frozen.h"
#include "source/process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct core {
    struct gd_origin origin;
    const struct gd_env *env;
    char *path, *name;
    struct gd_core_file file;
    struct gd_program program;
    struct gd_state state;
    struct gd_extent stable_pointers;
};

bool gd_is_core(const uint8_t *head, size_t size)
{
    const size_t type = offsetof(Elf64_Ehdr, e_type);
    return size >= type + 2 && memcmp(head, ELFMAG, SELFMAG) == 0 &&
           head[type + (head[EI_DATA] == ELFDATA2MSB)] == ET_CORE;
}

static size_t peek(void *context, uint64_t address, void *into, size_t size)
{
    ssize_t got = gd_core_file_read(&((struct core *)context)->file, address, into, size);
    return got < 0 ? 0 : (size_t)got;
}

/* Libraries may have moved along with the program. */
static int open_mapped(void *context, const struct gd_mapping *mapping, bool is_program)
{
    const char *exe = ((struct core *)context)->env->exe;
    if (!exe || is_program)
        return gd_open_regular(AT_FDCWD, exe ? exe : mapping->path);
    g_autofree char *folder = g_path_get_dirname(exe);
    g_autofree char *name = g_path_get_basename(mapping->path);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    int fd = gd_open_regular(AT_FDCWD, beside);
    return fd >= 0 ? fd : gd_open_regular(AT_FDCWD, mapping->path);
}

/* A core leaves out the pages that are still as in their files. */
static struct ghcdebug_error *read_core(struct gd_frozen *frozen, struct gd_read *read)
{
    struct core *core = frozen->program->access.context;
    for (ssize_t got = 1; got && read->got < read->size; read->got += (size_t)got) {
        uint64_t address = read->address + read->got;
        uint8_t *into = (uint8_t *)read->into + read->got;
        got = gd_core_file_read(&core->file, address, into, read->size - read->got);
        if (got < 0)
            return gd_error_errno(errno, "cannot read %s", core->path);
        if (!got)
            got = (ssize_t)gd_binaries_read(
                &core->program.binaries, address, into,
                MIN(read->size - read->got, GD_BLOCK - address % GD_BLOCK));
    }
    return NULL;
}

static const struct gd_frozen_kind kind = {.origin = "core", .read = read_core};

/* A core does not say what was resident, but a page that the kernel has taken reads as zeros. */
static uint64_t count_returned(const struct core *core, const GArray *ranges)
{
    static const uint8_t zeros[GD_PAGE];
    g_autofree uint8_t *bytes = g_malloc(GD_MEGABLOCK);
    uint64_t total = 0;
    for (guint i = 0; i < ranges->len; i++) {
        struct gd_range range = g_array_index(ranges, struct gd_range, i);
        for (uint64_t at = 0; at < range.size; at += GD_MEGABLOCK) {
            ssize_t got = gd_core_file_read(&core->file, range.address + at, bytes, GD_MEGABLOCK);
            for (ssize_t page = 0; page < got / (ssize_t)GD_PAGE; page++)
                total += memcmp(bytes + page * GD_PAGE, zeros, GD_PAGE) ? GD_PAGE : 0;
        }
    }
    return total;
}

static struct ghcdebug_error *freeze(struct gd_origin *origin, struct gd_source **out)
{
    struct core *core = (struct core *)origin;
    struct gd_frozen *frozen = g_new(struct gd_frozen, 1);
    gd_frozen_init(frozen, &kind, core->env, &core->program, core->name);
    frozen->source.facts.pid = core->file.pid;
    frozen->source.facts.timestamp_ns = core->file.timestamp_ns;
    frozen->source.facts.returned_rss = count_returned(core, frozen->returned);
    struct ghcdebug_error *err =
        gd_frozen_settle(frozen, &core->state, core->file.threads, core->stable_pointers);
    if (err) {
        frozen->source.ops->close(&frozen->source);
        return err;
    }
    *out = &frozen->source;
    return NULL;
}

static void close_core(struct gd_origin *origin)
{
    struct core *core = (struct core *)origin;
    gd_state_deinit(&core->state);
    gd_program_deinit(&core->program);
    gd_core_file_close(&core->file);
    g_free(core->path);
    g_free(core->name);
    g_free(core);
}

static const struct gd_origin_ops ops = {.freeze = freeze, .close = close_core};

static struct ghcdebug_error *check_program(struct core *core)
{
    const struct gd_binaries *binaries = &core->program.binaries;
    const struct gd_mapping *mapping = gd_mapping_at(binaries->mappings, core->file.entry);
    const struct gd_piece *piece = gd_binaries_piece(binaries, core->file.entry);
    const char *loaded = piece ? piece->file->module.path : mapping ? mapping->path : NULL;
    if (!loaded)
        return gd_error(GHCDEBUG_ERR_BAD_FILE, "the core file %s does not name its program",
                        core->path);
    core->name = g_path_get_basename(loaded);
    if (piece && piece->file->fd >= 0)
        return NULL;
    const char *tried = core->env->exe ? core->env->exe : loaded;
    if (access(tried, R_OK) == 0)
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "%s is not the binary that the core file %s came from; give that very "
                        "build with `exe`",
                        tried, core->path);
    return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                    "cannot read %s, the binary of the core file %s; say where it is with `exe`",
                    tried, core->path);
}

/* A library's info tables are in its file alone. */
static struct ghcdebug_error *check_libraries(const struct core *core)
{
    const GPtrArray *files = core->program.binaries.files;
    for (guint i = 1; i < files->len; i++) {
        const struct gd_loaded *file = files->pdata[i];
        if (file->fd < 0 && strstr(file->module.path, "/libHS"))
            return gd_error(GHCDEBUG_ERR_NOT_FOUND,
                            "the core file %s needs %s, which %s; put the right one beside the "
                            "binary, and name that with `exe`",
                            core->path, file->module.path,
                            file->differs ? "has changed" : "is missing");
    }
    return NULL;
}

static struct ghcdebug_error *find_runtime(struct core *core)
{
    struct gd_program *program = &core->program;
    gd_program_update(program, g_array_ref(core->file.mappings), core->file.entry);
    GD_TRY(check_program(core));
    GD_TRY(check_libraries(core));
    struct gd_build build;
    const struct gd_loaded *file = gd_program_identify(program, &build);
    if (!file)
        return gd_error(GHCDEBUG_ERR_BAD_FILE, "%s is a core of %s, which is not a Haskell program",
                        core->path, core->name);
    GD_TRY(gd_program_adopt(program, file, &build));
    if (!gd_may_have_heap(core->file.mappings))
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "the core file %s holds no Haskell heap; the runtime was not running, or "
                        "coredump_filter left out private memory",
                        core->path);
    if (!gd_program_locate(program) ||
        !gd_read_state(&program->runtime, &program->memory, &core->state))
        return gd_program_misfit(program, core->name);
    return NULL;
}

/* The C library of another machine may not be at hand. Then a runtime without -threaded is taken at
 * its registers' word, as it would otherwise never seem idle. */
static void find_calls(struct core *core)
{
    const struct gd_arch *arch = core->file.machine.arch;
    bool may_suppose = !gd_is_threaded(&core->program.runtime) && !core->state.collecting;
    for (guint i = 0; arch->call_by_code && i < core->file.threads->len; i++) {
        uint64_t *registers = g_array_index(core->file.threads, struct gd_os_thread, i).registers;
        uint64_t code = gd_peek_word(&core->program.memory, registers[arch->pc] - GD_WORD / 2);
        registers[arch->call] =
            code || may_suppose ? arch->call_by_code(registers, code) : UINT64_MAX;
    }
}

static struct ghcdebug_error *taken_during(const struct core *core, const char *what)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "the core file %s was taken in the middle of %s, when the heap cannot be read; "
                    "take another, or read the running program with "
                    "`ghcdebug_target_open_pid(pid)`, which picks its moment",
                    core->path, what);
}

static struct ghcdebug_error *check_moment(struct core *core)
{
    struct gd_program *program = &core->program;
    enum gd_moment moment = gd_judge_moment(&program->runtime, &core->state, core->file.threads);
    if (moment == GD_MOMENT_COLLECTING)
        return taken_during(core, "a garbage collection");
    enum gd_threads_check threads =
        gd_check_threads(&program->runtime, &program->memory, &core->state);
    if (threads == GD_THREADS_MARKING)
        return taken_during(core, "a concurrent garbage collection");
    bool in_runtime = moment == GD_MOMENT_SCHEDULING || moment == GD_MOMENT_PARKED;
    if (threads != GD_THREADS_SOUND && in_runtime)
        return taken_during(core, "a garbage collection, or of the runtime's start or end");
    core->stable_pointers = gd_stable_pointer_table(&program->runtime, &program->memory);
    if (threads != GD_THREADS_SOUND || !core->stable_pointers.start)
        return gd_program_misfit(program, core->name);
    if (in_runtime)
        gd_notice(core->env,
                  "the core file %s was taken inside the runtime, perhaps as a garbage collection "
                  "began or ended",
                  core->path);
    return NULL;
}

struct ghcdebug_error *gd_open_core(const struct gd_env *env, const char *name, int fd,
                                    struct gd_origin **out)
{
    struct core *core = g_new(struct core, 1);
    *core = (struct core){.origin.ops = &ops, .env = env, .path = g_strdup(name)};
    gd_state_init(&core->state);
    struct ghcdebug_error *err = gd_core_file_open(&core->file, name, fd);
    gd_program_init(&core->program,
                    &(struct gd_binaries_access){peek, open_mapped, core, env, core->file.machine});
    *out = &core->origin;
    GD_TRY(err);
    GD_TRY(find_runtime(core));
    find_calls(core);
    return check_moment(core);
}
