#include "source/process/program.h"

#include "rts/series.h"

static size_t peek_once(struct gd_program *program, uint64_t address, void *into, size_t size)
{
    const struct gd_piece *piece = gd_binaries_piece(&program->binaries, address);
    size_t got = 0;
    if (piece && !(piece->load->p_flags & PF_W))
        got = gd_binaries_read(&program->binaries, address, into, size);
    if (!got && program->access.peek)
        got = program->access.peek(program->access.context, address, into, size);
    return got;
}

size_t gd_program_peek(struct gd_program *program, uint64_t address, void *into, size_t size)
{
    size_t done = 0, got = 1;
    for (; done < size && got; done += got)
        got = peek_once(program, address + done, (uint8_t *)into + done, size - done);
    return done;
}

static size_t peek(void *program, uint64_t address, void *into, size_t size)
{
    return gd_program_peek(program, address, into, size);
}

static enum gd_region region(void *program, uint64_t address)
{
    return gd_binaries_region(&((struct gd_program *)program)->binaries, address);
}

void gd_program_init(struct gd_program *program, const struct gd_binaries_access *access)
{
    *program = (struct gd_program){.access = *access};
    gd_binaries_init(&program->binaries);
    gd_memory_init(&program->memory, access->machine.arch, &program->runtime.layout, peek, region,
                   program);
}

void gd_program_deinit(struct gd_program *program)
{
    gd_memory_deinit(&program->memory);
    gd_runtime_deinit(&program->runtime);
    gd_binaries_deinit(&program->binaries);
}

void gd_program_update(struct gd_program *program, GArray *mappings, uint64_t entry)
{
    gd_binaries_update(&program->binaries, mappings, entry, &program->access);
}

static GArray *constant_segments(const struct gd_loaded *file, bool only_code)
{
    GArray *extents = g_array_new(false, false, sizeof(struct gd_extent));
    for (size_t i = 0; i < file->module.segment_count; i++) {
        const struct gd_segment *segment = &file->segments[i];
        struct gd_extent extent = {segment->address, segment->address + segment->size};
        if (only_code ? segment->executable : !segment->writable)
            g_array_append_val(extents, extent);
    }
    return extents;
}

bool gd_program_has_text(struct gd_program *program, const struct gd_loaded *file, const char *text)
{
    g_autoptr(GArray) constants = constant_segments(file, false);
    return gd_holds_text(&program->memory, constants, text);
}

static bool has_runtime(struct gd_program *program, const struct gd_loaded *file,
                        struct gd_build *out)
{
    g_autoptr(GArray) constants = constant_segments(file, false);
    g_autoptr(GArray) code = constant_segments(file, true);
    return gd_identify_build(&program->memory, constants, code, out);
}

const struct gd_loaded *gd_program_identify(struct gd_program *program, struct gd_build *out)
{
    const GPtrArray *files = program->binaries.files;
    for (guint i = 0; i < files->len; i++) {
        const struct gd_loaded *file = files->pdata[i];
        if (strstr(file->module.path, "/libHSrts") && has_runtime(program, file, out))
            return file;
    }
    /* A program in another language may have loaded a library with the runtime inside. */
    guint searched =
        gd_has_usual_heap(program->binaries.mappings) ? files->len : MIN(files->len, 1);
    for (guint i = 0; i < searched; i++) {
        if (has_runtime(program, files->pdata[i], out))
            return files->pdata[i];
    }
    return NULL;
}

static void add_bss(GArray *extents, const struct gd_loaded *file)
{
    for (size_t i = 0; i < file->head.load_count; i++) {
        const Elf64_Phdr *load = &file->head.loads[i];
        uint64_t start = file->module.bias + load->p_vaddr;
        struct gd_extent bss = {start + load->p_filesz, start + load->p_memsz};
        if (bss.start < bss.end)
            g_array_append_val(extents, bss);
    }
}

struct lookup {
    const struct gd_loaded *file;
    uint64_t *addresses;
    bool seen[GD_VARIABLE_COUNT];
};

/* Only the names of variables are read, which spares us all of the Haskell ones. A name that two of
 * them have tells nothing. */
static struct ghcdebug_error *match_variable(void *context, const struct gd_elf_symbol *symbol)
{
    struct lookup *lookup = context;
    char name[GD_MOST_NAME_BYTES];
    if (!symbol->is_variable)
        return NULL;
    GD_TRY(gd_elf_name((struct gd_elf_file){.fd = lookup->file->fd}, symbol->name, name));
    uint64_t address = lookup->file->module.bias + symbol->address;
    for (size_t i = 0; i < GD_VARIABLE_COUNT; i++) {
        if (strcmp(name, gd_variable_names[i]) != 0)
            continue;
        lookup->addresses[i] = !lookup->seen[i] || lookup->addresses[i] == address ? address : 0;
        lookup->seen[i] = true;
    }
    return NULL;
}

struct ghcdebug_error *gd_program_adopt(struct gd_program *program, const struct gd_loaded *file,
                                        const struct gd_build *build)
{
    struct gd_runtime *runtime = &program->runtime;
    GD_TRY(gd_runtime_init(runtime, build));
    program->trusted = gd_series_is_tested(build->version, build->patch);
    add_bss(runtime->variables, file);
    /* The linker may move a library's variables into the program. */
    if (file != program->binaries.files->pdata[0])
        add_bss(runtime->variables, program->binaries.files->pdata[0]);
    struct lookup lookup = {.file = file, .addresses = runtime->symbols};
    return gd_elf_symbols((struct gd_elf_file){.fd = file->fd}, match_variable, &lookup);
}

bool gd_program_locate(struct gd_program *program)
{
    struct gd_runtime *runtime = &program->runtime;
    if (program->located)
        return true;
    uint64_t block = gd_locate_capabilities(runtime, &program->memory);
    runtime->heap = gd_heap_reservation(program->binaries.mappings, block);
    program->located =
        gd_within(runtime->heap, block) && gd_locate_stable_pointers(runtime, &program->memory);
    return program->located;
}

struct ghcdebug_error *gd_program_misfit(const struct gd_program *program, const char *name)
{
    const struct gd_build *build = &program->runtime.build;
    return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                    "the runtime of %s is not running, or is not laid out as that of GHC %u.%u; "
                    "build the program with ghcdebug-stub, which reports its own layout",
                    name, build->version / 100, build->version % 100);
}
