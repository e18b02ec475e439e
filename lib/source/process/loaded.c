#include "source/process/loaded.h"

#include "base/file.h"
#include "base/inputs.h"
#include "source/mirror.h"

#include <errno.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define MOST_FILES 4096

struct gd_machine gd_this_machine(void)
{
    return (struct gd_machine){GD_NATIVE_ARCH, (uint64_t)getpagesize()};
}

static uint64_t page_down(uint64_t address, uint64_t page_size)
{
    return address - address % page_size;
}

static uint64_t page_up(uint64_t address, uint64_t page_size)
{
    return page_down(address + page_size - 1, page_size);
}

static void free_loaded(void *data)
{
    struct gd_loaded *file = data;
    if (!file)
        return;
    gd_close(&file->fd);
    g_free((char *)file->module.path);
    g_free(file);
}

void gd_binaries_init(struct gd_binaries *binaries)
{
    *binaries = (struct gd_binaries){
        .mappings = gd_mappings_new(),
        .files = g_ptr_array_new_with_free_func(free_loaded),
        .modules = g_array_new(false, false, sizeof(struct gd_module)),
        .pieces = g_array_new(false, false, sizeof(struct gd_piece)),
    };
}

void gd_binaries_deinit(struct gd_binaries *binaries)
{
    g_array_unref(binaries->mappings);
    g_ptr_array_unref(binaries->files);
    g_array_unref(binaries->modules);
    g_array_unref(binaries->pieces);
}

/* The memory's head is the authority, and the file must agree with it. */
static bool read_head(struct gd_loaded *file, const struct gd_mapping *mapping, bool is_program,
                      const struct gd_binaries_access *access)
{
    uint8_t page[GD_PAGE];
    size_t got = access->peek ? access->peek(access->context, file->start, page, sizeof page) : 0;
    if (got && !gd_parse_elf_head(page, got, &file->head))
        return false;
    file->fd = access->open(access->context, mapping, is_program);
    if (access->env)
        gd_input_add(access->env, file->fd, "");
    ssize_t size = file->fd < 0 ? 0 : gd_read_at(file->fd, 0, page, sizeof page);
    struct gd_elf_head head;
    bool parsed = size > 0 && gd_parse_elf_head(page, (size_t)size, got ? &head : &file->head);
    if (!got)
        return parsed;
    if (file->fd >= 0 && !(parsed && gd_same_elf(&head, &file->head))) {
        gd_close(&file->fd);
        file->differs = true;
    }
    return true;
}

/* A program may also map an ELF file just to read it. */
static bool is_loaded(const struct gd_loaded *file, const GArray *mappings, const char *path)
{
    for (size_t i = 0; i < file->head.load_count; i++) {
        const Elf64_Phdr *load = &file->head.loads[i];
        uint64_t address = file->module.bias + load->p_vaddr;
        const struct gd_mapping *mapping = gd_mapping_at(mappings, address);
        if (address >= GD_ADDRESS_LIMIT)
            return false;
        if (load->p_filesz &&
            !(mapping && g_strcmp0(mapping->path, path) == 0 &&
              mapping->offset + address - mapping->extent.start == load->p_offset))
            return false;
    }
    return true;
}

static void describe(struct gd_loaded *file, const char *path)
{
    for (size_t i = 0; i < file->head.load_count; i++) {
        const Elf64_Phdr *load = &file->head.loads[i];
        file->segments[i] = (struct gd_segment){file->module.bias + load->p_vaddr, load->p_memsz,
                                                load->p_flags & PF_W, load->p_flags & PF_X};
    }
    file->module.path =
        g_strndup(path, strlen(path) - (g_str_has_suffix(path, DELETED) ? strlen(DELETED) : 0));
    gd_complete_build_id(file->fd, &file->head);
    file->module.build_id = file->head.build_id[0] ? file->head.build_id : NULL;
    file->module.segments = file->segments;
    file->module.segment_count = file->head.load_count;
}

static struct gd_loaded *load(const GArray *mappings, const struct gd_mapping *mapping,
                              bool is_program, const struct gd_binaries_access *access)
{
    struct gd_loaded *file = g_new0(struct gd_loaded, 1);
    file->start = mapping->extent.start;
    file->inode = mapping->inode;
    file->fd = -1;
    /* An emulator maps the files of another processor. */
    if (read_head(file, mapping, is_program, access) && file->head.arch == access->machine.arch) {
        file->module.bias =
            file->start - page_down(file->head.loads[0].p_vaddr, access->machine.page_size);
        if (is_loaded(file, mappings, mapping->path)) {
            describe(file, mapping->path);
            return file;
        }
    }
    free_loaded(file);
    return NULL;
}

static struct gd_loaded *take_known(GPtrArray *known, const struct gd_mapping *mapping)
{
    for (guint i = 0; i < known->len; i++) {
        const struct gd_loaded *file = known->pdata[i];
        if (file->start == mapping->extent.start && file->inode == mapping->inode)
            return g_ptr_array_steal_index(known, i);
    }
    return NULL;
}

static void add_pieces(struct gd_binaries *binaries, const struct gd_loaded *file)
{
    for (size_t i = 0; i < file->head.load_count; i++) {
        const struct gd_segment *segment = &file->segments[i];
        struct gd_piece piece = {
            {page_down(segment->address, binaries->page_size),
             page_up(segment->address + segment->size, binaries->page_size)},
            file,
            &file->head.loads[i],
        };
        /* A page that two segments share is mapped as the later one. */
        if (i > 0) {
            struct gd_piece *last =
                &g_array_index(binaries->pieces, struct gd_piece, binaries->pieces->len - 1);
            last->extent.end = MIN(last->extent.end, piece.extent.start);
        }
        g_array_append_val(binaries->pieces, piece);
    }
}

static uint64_t end_of_pieces(const struct gd_binaries *binaries)
{
    const GArray *pieces = binaries->pieces;
    return pieces->len ? g_array_index(pieces, struct gd_piece, pieces->len - 1).extent.end : 0;
}

/* Reading the memory of a device could have effects. */
static bool may_begin_module(const struct gd_mapping *mapping)
{
    const char *path = mapping->path;
    return !mapping->offset && path && path[0] == '/' && !g_str_has_prefix(path, "/sys/") &&
           (!g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/dev/shm/"));
}

void gd_binaries_update(struct gd_binaries *binaries, GArray *mappings, uint64_t entry,
                        const struct gd_binaries_access *access)
{
    struct gd_binaries old = *binaries;
    gd_binaries_init(binaries);
    g_array_unref(binaries->mappings);
    binaries->mappings = mappings;
    binaries->page_size = access->machine.page_size;
    const struct gd_mapping *program = gd_mapping_at(mappings, entry);
    for (guint i = 0; i < mappings->len && binaries->files->len < MOST_FILES; i++) {
        const struct gd_mapping *mapping = &g_array_index(mappings, struct gd_mapping, i);
        if (!may_begin_module(mapping) || mapping->extent.start < end_of_pieces(binaries))
            continue;
        bool is_program = program ? g_strcmp0(program->path, mapping->path) == 0 : i == 0;
        struct gd_loaded *file = take_known(old.files, mapping);
        if (!file && !(file = load(mappings, mapping, is_program, access)))
            continue;
        guint place = is_program ? 0 : binaries->files->len;
        g_ptr_array_insert(binaries->files, (gint)place, file);
        g_array_insert_val(binaries->modules, place, file->module);
        add_pieces(binaries, file);
    }
    gd_binaries_deinit(&old);
}

const struct gd_piece *gd_binaries_piece(const struct gd_binaries *binaries, uint64_t address)
{
    return gd_find_extent(binaries->pieces, address);
}

enum gd_region gd_binaries_region(const struct gd_binaries *binaries, uint64_t address)
{
    const struct gd_piece *piece = gd_binaries_piece(binaries, address);
    if (piece)
        return piece->load->p_flags & PF_X ? GD_REGION_CODE : GD_REGION_DATA;
    const struct gd_mapping *mapping = gd_mapping_at(binaries->mappings, address);
    return mapping && mapping->executable ? GD_REGION_CODE : GD_REGION_OTHER;
}

static uint64_t end_of_file_pages(const struct gd_binaries *binaries, const struct gd_piece *piece)
{
    uint64_t end = piece->file->module.bias + piece->load->p_vaddr + piece->load->p_filesz;
    return MIN(piece->extent.end, page_up(end, binaries->page_size));
}

bool gd_binaries_began_as_zero(const struct gd_binaries *binaries, uint64_t address)
{
    const struct gd_piece *piece = gd_binaries_piece(binaries, address);
    return piece && address >= end_of_file_pages(binaries, piece);
}

size_t gd_binaries_read(const struct gd_binaries *binaries, uint64_t address, void *into,
                        size_t size)
{
    const struct gd_piece *piece = gd_binaries_piece(binaries, address);
    if (!piece || piece->file->fd < 0 || address >= end_of_file_pages(binaries, piece))
        return 0;
    const Elf64_Phdr *load = piece->load;
    uint64_t start = piece->file->module.bias + load->p_vaddr, stored_end = start + load->p_filesz;
    size = MIN(size, end_of_file_pages(binaries, piece) - address);
    size_t stored = address < stored_end ? MIN(size, stored_end - address) : 0;
    ssize_t got = gd_read_at(piece->file->fd, load->p_offset + address - start, into, stored);
    if (got != (ssize_t)stored)
        return got < 0 ? 0 : (size_t)got;
    memset((uint8_t *)into + stored, 0, size - stored);
    return size;
}

struct ghcdebug_error *gd_binaries_read_module(const struct gd_binaries *binaries, size_t index,
                                               struct gd_read *read)
{
    const struct gd_loaded *file =
        index < binaries->files->len ? binaries->files->pdata[index] : NULL;
    read->got = 0;
    if (!file || file->fd < 0 || read->address > G_MAXINT64 / 2)
        return NULL;
    ssize_t got = gd_read_at(file->fd, read->address, read->into, read->size);
    if (got < 0)
        return gd_error_errno(errno, "cannot read %s", file->module.path);
    read->got = (size_t)got;
    return NULL;
}
