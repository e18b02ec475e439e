#include "source/process/core_file.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/sort.h"
#include "rts/live/state.h"
#include "source/elf_file.h"
#include "source/mirror.h"
#include "source/process/proc.h"

#include <errno.h>
#include <ghcdebug/text.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_SEGMENTS (UINT32_C(1) << 18)
#define MOST_NOTE_BYTES (UINT64_C(64) << 20)
/* Offsets into struct elf_prstatus and struct elf_prpsinfo. */
#define STATUS_ID 32
#define STATUS_REGISTERS 112
#define INFO_PID 24

struct stored {
    struct gd_extent extent;
    uint64_t offset;
};

struct parser {
    struct gd_core_file *core;
    const char *name;
    uint64_t file_size;
    GArray *segments; /* Elf64_Phdr */
};

static struct ghcdebug_error *corrupt(const struct parser *parser, const char *what)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE, "the core file %s is corrupt: %s", parser->name, what);
}

static struct ghcdebug_error *check_holds(const struct parser *parser, uint64_t offset,
                                          uint64_t size)
{
    if ((offset | size) > G_MAXINT64 / 2)
        return corrupt(parser, "an offset is out of range");
    if (size && offset + size > parser->file_size)
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "the core file %s is cut short: it has %s bytes of at least %s; make room "
                        "on the disk, raise the program's own core limit (ulimit -c, "
                        "LimitCORE=) and, if core_pattern pipes cores to a handler, that "
                        "handler's (coredump.conf), and take another",
                        parser->name, ghcdebug_format_count((int64_t)parser->file_size).text,
                        ghcdebug_format_count((int64_t)(offset + size)).text);
    return NULL;
}

static struct ghcdebug_error *read_whole(const struct parser *parser, uint64_t offset, void *into,
                                         size_t size)
{
    GD_TRY(check_holds(parser, offset, size));
    ssize_t got = gd_read_at(parser->core->fd, offset, into, size);
    if (got != (ssize_t)size)
        return gd_error_errno(got < 0 ? errno : EIO, "cannot read %s", parser->name);
    return NULL;
}

static struct ghcdebug_error *read_segments(struct parser *parser)
{
    Elf64_Ehdr header;
    GD_TRY(read_whole(parser, 0, &header, sizeof header));
    parser->core->machine.arch = gd_elf_arch(&header);
    if (!parser->core->machine.arch)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "%s is a core of neither x86-64 nor aarch64, and no other processor is "
                        "supported",
                        parser->name);
    Elf64_Shdr first = {.sh_info = header.e_phnum};
    if (header.e_phnum == PN_XNUM)
        GD_TRY(read_whole(parser, header.e_shoff, &first, sizeof first));
    if (!first.sh_info || first.sh_info > MOST_SEGMENTS)
        return corrupt(parser, "it has no segments, or too many");
    size_t size = first.sh_info * sizeof(Elf64_Phdr);
    GD_TRY(check_holds(parser, header.e_phoff, size));
    g_array_set_size(parser->segments, first.sh_info);
    GD_TRY(read_whole(parser, header.e_phoff, parser->segments->data, size));
    uint64_t stored = 0;
    /* From the last, so that the message tells the whole size. */
    for (guint i = parser->segments->len; i-- > 0;) {
        const Elf64_Phdr *segment = &g_array_index(parser->segments, Elf64_Phdr, i);
        GD_TRY(check_holds(parser, segment->p_offset, segment->p_filesz));
        if ((stored += segment->p_filesz) > parser->file_size)
            return corrupt(parser, "its segments share bytes");
    }
    return NULL;
}

static void add_thread(struct gd_core_file *core, const struct gd_elf_note *note)
{
    struct gd_os_thread thread = {.arch = core->machine.arch};
    size_t size = thread.arch->register_count * sizeof *thread.registers;
    if (note->size < STATUS_REGISTERS + size)
        return;
    thread.id = gd_load32(note->bytes + STATUS_ID);
    memcpy(thread.registers, note->bytes + STATUS_REGISTERS, size);
    g_array_append_val(core->threads, thread);
}

/* It follows the thread's other registers. */
static void add_thread_pointer(struct gd_core_file *core, const struct gd_elf_note *note)
{
    if (!core->threads->len || note->size < GD_WORD)
        return;
    struct gd_os_thread *thread =
        &g_array_index(core->threads, struct gd_os_thread, core->threads->len - 1);
    thread->registers[thread->arch->thread_pointer] = gd_load64(note->bytes);
}

static void take_auxv(struct gd_core_file *core, const struct gd_elf_note *note)
{
    uint64_t page_size = gd_auxv_value(note->bytes, note->size, AT_PAGESZ);
    core->entry = gd_auxv_value(note->bytes, note->size, AT_ENTRY);
    if (page_size >= GD_PAGE && GD_MEGABLOCK % page_size == 0)
        core->machine.page_size = page_size;
}

static void add_files(struct gd_core_file *core, const struct gd_elf_note *note)
{
    struct gd_cursor names = {note->bytes, note->size, false};
    uint64_t count = gd_take_le(&names, GD_WORD), unit = gd_take_le(&names, GD_WORD);
    struct gd_cursor entries = names;
    if (count > MOST_SEGMENTS || !gd_take(&names, count * 3 * GD_WORD))
        return;
    for (uint64_t i = 0; i < count; i++) {
        const char *path = (const char *)names.at;
        if (!gd_take(&names, strnlen(path, names.left) + 1))
            return;
        struct gd_mapping mapping = {.readable = true, .path = g_strdup(path)};
        mapping.extent.start = gd_take_le(&entries, GD_WORD);
        mapping.extent.end = gd_take_le(&entries, GD_WORD);
        mapping.offset = gd_take_le(&entries, GD_WORD) * unit;
        g_array_append_val(core->mappings, mapping);
    }
}

static void take_note(void *context, const struct gd_elf_note *note)
{
    struct gd_core_file *core = context;
    if (strcmp(note->owner, "LINUX") == 0 && note->type &&
        note->type == core->machine.arch->thread_pointer_note)
        add_thread_pointer(core, note);
    if (strcmp(note->owner, "CORE") != 0)
        return;
    if (note->type == NT_PRSTATUS)
        add_thread(core, note);
    else if (note->type == NT_FILE)
        add_files(core, note);
    else if (note->type == NT_AUXV)
        take_auxv(core, note);
    else if (note->type == NT_PRPSINFO && note->size >= INFO_PID + 4)
        core->pid = gd_load32(note->bytes + INFO_PID);
}

static struct ghcdebug_error *read_all_notes(struct parser *parser)
{
    g_autoptr(Elf) elf = gd_elf_open(parser->core->fd);
    uint64_t total = 0;
    for (guint i = 0; i < parser->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(parser->segments, Elf64_Phdr, i);
        if (segment->p_type != PT_NOTE)
            continue;
        if ((total += segment->p_filesz) > MOST_NOTE_BYTES)
            return corrupt(parser, "its notes are too large");
        gd_elf_notes(elf, segment, take_note, parser->core);
    }
    if (!parser->core->threads->len || !parser->core->mappings->len)
        return corrupt(parser, "it lists no threads or no files");
    return NULL;
}

/* Sorts an array of structs that begin with an extent, which must not overlap. */
static struct ghcdebug_error *sort_extents(const struct parser *parser, GArray *array)
{
    g_array_sort(array, gd_compare_addresses);
    size_t size = g_array_get_element_size(array);
    uint64_t end = 0;
    for (guint i = 0; i < array->len; i++) {
        const struct gd_extent *extent = (const void *)(array->data + i * size);
        if (extent->start < end || extent->end <= extent->start || extent->end > GD_ADDRESS_LIMIT)
            return corrupt(parser, "its mappings overlap, or are out of range");
        end = extent->end;
    }
    return NULL;
}

/* Files are known from the notes, and the other mappings only by their segments. */
static struct ghcdebug_error *add_memory(struct parser *parser)
{
    struct gd_core_file *core = parser->core;
    g_autoptr(GArray) anonymous = g_array_new(false, false, sizeof(struct gd_mapping));
    for (guint i = 0; i < parser->segments->len; i++) {
        const Elf64_Phdr *load = &g_array_index(parser->segments, Elf64_Phdr, i);
        if (load->p_type != PT_LOAD || !load->p_memsz || load->p_vaddr >= GD_ADDRESS_LIMIT)
            continue;
        struct stored stored = {{load->p_vaddr, load->p_vaddr + load->p_filesz}, load->p_offset};
        if (load->p_filesz)
            g_array_append_val(core->stored, stored);
        /* Memory that was not dumped is as good as reserved. */
        bool whole = load->p_filesz == load->p_memsz;
        struct gd_mapping mapping = {.extent = {load->p_vaddr, load->p_vaddr + load->p_memsz},
                                     .readable = whole,
                                     .writable = whole && load->p_flags & PF_W,
                                     .executable = load->p_flags & PF_X};
        if (!gd_mapping_at(core->mappings, load->p_vaddr))
            g_array_append_val(anonymous, mapping);
    }
    g_array_append_vals(core->mappings, anonymous->data, anonymous->len);
    GD_TRY(sort_extents(parser, core->mappings));
    return sort_extents(parser, core->stored);
}

struct ghcdebug_error *gd_core_file_open(struct gd_core_file *core, const char *name, int fd)
{
    *core = (struct gd_core_file){
        .fd = fd,
        .machine.page_size = GD_PAGE,
        .stored = g_array_new(false, false, sizeof(struct stored)),
        .mappings = gd_mappings_new(),
        .threads = g_array_new(false, false, sizeof(struct gd_os_thread)),
    };
    struct stat status;
    if (fstat(fd, &status) != 0)
        return gd_error_errno(errno, "cannot read %s", name);
    core->timestamp_ns = CLAMP(status.st_mtime, 0, G_MAXINT64 / 1000000000) * 1000000000;
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(Elf64_Phdr));
    struct parser parser = {core, name, (uint64_t)status.st_size, segments};
    GD_TRY(read_segments(&parser));
    GD_TRY(read_all_notes(&parser));
    for (guint i = 0; i < core->threads->len; i++) {
        struct gd_os_thread *thread = &g_array_index(core->threads, struct gd_os_thread, i);
        thread->is_main = thread->id == core->pid;
    }
    GD_TRY(sort_extents(&parser, core->mappings));
    return add_memory(&parser);
}

void gd_core_file_close(struct gd_core_file *core)
{
    close(core->fd);
    g_array_unref(core->stored);
    g_array_unref(core->mappings);
    g_array_unref(core->threads);
}

ssize_t gd_core_file_read(const struct gd_core_file *core, uint64_t address, void *into,
                          size_t size)
{
    const struct stored *stored = gd_find_extent(core->stored, address);
    if (!stored)
        return 0;
    return gd_read_at(core->fd, stored->offset + address - stored->extent.start, into,
                      MIN(size, stored->extent.end - address));
}
