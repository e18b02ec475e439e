#include "source/process/copy.h"

#include "base/file.h"
#include "base/thread.h"
#include "rts/block.h"
#include "rts/live/running.h"

#include <fcntl.h>
#include <ghcdebug/text.h>
#include <sys/uio.h>
#include <unistd.h>

/* Small enough to stay in the processor's cache between the read and the write. */
#define CHUNK (256 * GD_KIB)
#define BYTES_PER_COPIER (16 * GD_MIB)
#define ROOM_TO_PREPARE 4
/* Copying a gap this small costs less than two more system calls. */
#define MOST_GAP (4 * GD_PAGE)
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)
#define LEAST_PINNED_READ (64 * GD_KIB)
/* The runtime's own linker puts the objects that it loads below this. */
#define LOW_MEMORY (UINT64_C(1) << 32)

/* Each goes through all that is to be copied, and copies what belongs in its own mirror. */
struct copier {
    const struct gd_process *process;
    const struct gd_hold *hold; /* NULL before the stop, to reserve room and copy nothing. */
    const GArray *runs;
    const struct gd_copy *whole;
    struct gd_mirror *mirror; /* NULL to copy nothing, and only add up the size. */
    uint64_t size;
    uint8_t *buffer;
    struct gd_extent pending;
    int pagemap;
};

static struct ghcdebug_error *check(const struct copier *copier)
{
    GD_TRY(gd_check_cancel(copier->process->env));
    return copier->hold ? gd_tracees_check(copier->hold->tracees) : NULL;
}

static bool shares_no_page(const struct copier *copier, uint64_t address, size_t size)
{
    uint64_t entries[CHUNK / GD_PAGE], page = (uint64_t)getpagesize(), first = address / page;
    size_t count = (address + size - 1) / page + 1 - first;
    bool is_own = gd_read_at(copier->pagemap, first * GD_WORD, entries, count * GD_WORD) ==
                  (ssize_t)(count * GD_WORD);
    for (size_t i = 0; is_own && i < count; i++)
        is_own = entries[i] & PAGE_EXCLUSIVE || !(entries[i] & (PAGE_PRESENT | PAGE_SWAPPED));
    return is_own;
}

/* The quicker call would unshare pages: see gd_process_read. */
static size_t read_chunk(const struct copier *copier, uint64_t address, size_t size)
{
    struct iovec ours = {copier->buffer, size}, theirs = {(void *)(uintptr_t)address, size};
    ssize_t got = size >= LEAST_PINNED_READ && shares_no_page(copier, address, size)
                      ? process_vm_readv((pid_t)copier->process->proc.pid, &ours, 1, &theirs, 1, 0)
                      : 0;
    return got > 0 ? (size_t)got : gd_process_read(copier->process, address, copier->buffer, size);
}

/* Pages that do not exist are left out. */
static struct ghcdebug_error *flush(struct copier *copier)
{
    struct gd_extent *pending = &copier->pending;
    copier->size += pending->end - pending->start;
    while (copier->mirror && pending->start < pending->end) {
        size_t size = MIN(CHUNK - pending->start % CHUNK, pending->end - pending->start);
        if (gd_copy_mirror(copier->whole, pending->start) != copier->mirror) {
            pending->start += size;
            continue;
        }
        if (!copier->hold) {
            GD_TRY(gd_mirror_reserve(copier->mirror, pending->start, copier->buffer, size));
            pending->start += size;
            continue;
        }
        size_t got = read_chunk(copier, pending->start, size);
        got -= got % GD_PAGE;
        GD_TRY(check(copier));
        GD_TRY(got ? gd_mirror_write(copier->mirror, pending->start, copier->buffer, got)
                   : gd_process_check(copier->process));
        pending->start += got ? got : GD_PAGE;
    }
    return NULL;
}

static struct ghcdebug_error *copy(struct copier *copier, uint64_t start, uint64_t end)
{
    struct gd_extent *pending = &copier->pending;
    start -= start % GD_PAGE;
    end += -end % GD_PAGE;
    if (start < pending->start || start > pending->end + MOST_GAP) {
        GD_TRY(flush(copier));
        *pending = (struct gd_extent){start, end};
    }
    pending->end = MAX(pending->end, end);
    return NULL;
}

/* Sets `*next` to the first megablock that no group in use runs over. */
static struct ghcdebug_error *copy_megablock(struct copier *copier, uint64_t base, uint64_t limit,
                                             uint64_t *next)
{
    uint8_t descriptors[GD_DESCRIPTORS_SIZE];
    struct ghcdebug_block groups[GD_BLOCKS_PER_MEGABLOCK];
    size_t count = 0;
    if (gd_process_read(copier->process, base, descriptors, sizeof descriptors) ==
        sizeof descriptors)
        count =
            gd_parse_megablock(&copier->process->program.runtime.layout, base, descriptors, groups);
    *next = base + GD_MEGABLOCK;
    GD_TRY(copy(copier, base, base + GD_DESCRIPTORS_SIZE));
    for (size_t i = 0; i < count; i++) {
        uint64_t end = MIN(groups[i].address + groups[i].size, limit);
        if (groups[i].flags & GHCDEBUG_BLOCK_FREE)
            continue;
        GD_TRY(copy(copier, groups[i].address, end));
        *next = MAX(*next, end + -end % GD_MEGABLOCK);
    }
    return NULL;
}

static struct ghcdebug_error *copy_heap(struct copier *copier)
{
    const GArray *runs = copier->runs;
    for (guint i = 0; i < runs->len; i++) {
        const struct gd_range *run = &g_array_index(runs, struct gd_range, i);
        uint64_t limit = run->address + run->size;
        for (uint64_t base = run->address; base < limit;) {
            GD_TRY(check(copier));
            GD_TRY(copy_megablock(copier, base, limit, &base));
        }
    }
    return NULL;
}

/* The other pages are as in their file, or zeros, and reading them would make them resident. */
static struct ghcdebug_error *copy_written(struct copier *copier, struct gd_extent extent)
{
    uint64_t entries[512], page = (uint64_t)getpagesize();
    for (uint64_t at = extent.start; at < extent.end; at += G_N_ELEMENTS(entries) * page) {
        size_t count = MIN(G_N_ELEMENTS(entries), (extent.end - at) / page);
        bool known = gd_read_at(copier->pagemap, at / page * GD_WORD, entries, count * GD_WORD) ==
                     (ssize_t)(count * GD_WORD);
        for (size_t i = 0; i < count; i++) {
            if (!known ||
                (entries[i] & (PAGE_PRESENT | PAGE_SWAPPED) && !(entries[i] & PAGE_OF_FILE)))
                GD_TRY(copy(copier, at + i * page, at + (i + 1) * page));
        }
    }
    return NULL;
}

static struct ghcdebug_error *copy_modules(struct copier *copier)
{
    const GArray *pieces = copier->process->program.binaries.pieces;
    for (guint i = 0; i < pieces->len; i++) {
        const struct gd_piece *piece = &g_array_index(pieces, struct gd_piece, i);
        if (!(piece->load->p_flags & PF_W))
            continue;
        GD_TRY(piece->file->fd < 0 ? copy(copier, piece->extent.start, piece->extent.end)
                                   : copy_written(copier, piece->extent));
    }
    return NULL;
}

/* As GHCi makes: info tables for interpreted constructors, and objects from its own linker. */
static struct ghcdebug_error *copy_loaded_code(struct copier *copier)
{
    const struct gd_binaries *binaries = &copier->process->program.binaries;
    for (guint i = 0; i < binaries->mappings->len; i++) {
        const struct gd_mapping *mapping = &g_array_index(binaries->mappings, struct gd_mapping, i);
        if (!mapping->path && mapping->readable &&
            !gd_binaries_piece(binaries, mapping->extent.start) &&
            (mapping->executable || mapping->extent.end <= LOW_MEMORY))
            GD_TRY(copy_written(copier, mapping->extent));
    }
    return NULL;
}

static struct ghcdebug_error *copy_machine_stacks(struct copier *copier)
{
    const GArray *capabilities = copier->hold->stop.state.capabilities;
    for (guint i = 0; i < capabilities->len; i++) {
        const struct gd_capability *capability =
            &g_array_index(capabilities, struct gd_capability, i);
        const struct gd_os_thread *owner = gd_capability_owner(&copier->process->program.runtime,
                                                               capability, copier->hold->threads);
        if (capability->in_haskell && owner)
            GD_TRY(copy(copier, gd_machine_stack(owner).start, gd_machine_stack(owner).end));
    }
    return NULL;
}

static struct ghcdebug_error *copy_all(struct copier *copier)
{
    struct gd_extent table = copier->hold->stop.stable_pointers;
    GD_TRY(copy_modules(copier));
    GD_TRY(copy_loaded_code(copier));
    GD_TRY(copy(copier, table.start, table.end));
    GD_TRY(copy_machine_stacks(copier));
    GD_TRY(copy_heap(copier));
    GD_TRY(flush(copier));
    return gd_process_check(copier->process);
}

/* A megablock that was given back is not read, as that would map its pages again. */
static struct ghcdebug_error *reserve_heap(struct copier *copier)
{
    const struct gd_program *program = &copier->process->program;
    for (guint i = 0; i < program->binaries.mappings->len; i++) {
        const struct gd_mapping *mapping =
            &g_array_index(program->binaries.mappings, struct gd_mapping, i);
        if (!mapping->writable || !gd_within(program->runtime.heap, mapping->extent.start))
            continue;
        for (uint64_t base = mapping->extent.start; base < mapping->extent.end;) {
            uint64_t entry = 0;
            GD_TRY(check(copier));
            gd_read_at(copier->pagemap, base / (uint64_t)getpagesize() * GD_WORD, &entry,
                       sizeof entry);
            if (entry & PAGE_PRESENT)
                GD_TRY(copy_megablock(copier, base, mapping->extent.end, &base));
            else
                base += GD_MEGABLOCK;
        }
    }
    return flush(copier);
}

/* Returns the error. */
static void *run_copier(void *context)
{
    struct copier *copier = context;
    copier->buffer = g_malloc0(CHUNK);
    copier->pagemap = openat(copier->process->proc.folder, "pagemap", O_RDONLY | O_CLOEXEC);
    struct ghcdebug_error *err = copier->hold ? copy_all(copier) : reserve_heap(copier);
    if (copier->pagemap >= 0)
        close(copier->pagemap);
    g_free(copier->buffer);
    return err;
}

/* Counting takes a pass over the block table, so it is only done if the copy may not fit. */
static struct ghcdebug_error *check_room(struct copier counter, uint64_t heap_size,
                                         struct gd_room room)
{
    const struct gd_process *process = counter.process;
    if (heap_size + gd_proc_rss(&process->proc) <= room.size)
        return NULL;
    GD_TRY(run_copier(&counter));
    if (counter.size <= room.size)
        return NULL;
    return gd_error(GHCDEBUG_ERR_LIMIT,
                    "a copy of the heap of %s takes %s, and %s can spare only %s%s; name another "
                    "folder with `tmpdir`, or make no copy with `GHCDEBUG_TARGET_PAUSE`",
                    process->title, ghcdebug_format_size((int64_t)counter.size).text,
                    process->env->tmpdir, ghcdebug_format_size((int64_t)room.size).text,
                    room.is_memory ? " of memory" : "");
}

static struct ghcdebug_error *run_copiers(struct copier model, uint64_t size, struct gd_copy *out)
{
    const struct gd_env *env = model.process->env;
    struct copier copiers[GD_MOST_COPIERS];
    GThread *threads[GD_MOST_COPIERS] = {NULL};
    if (!out->count)
        out->count = (unsigned)MIN(1 + size / BYTES_PER_COPIER, MIN(env->threads, GD_MOST_COPIERS));
    unsigned count = out->count;
    for (unsigned i = 0; i < count; i++) {
        if (!out->mirrors[i])
            out->mirrors[i] = gd_mirror_new(env->tmpdir);
        copiers[i] = model;
        copiers[i].mirror = out->mirrors[i];
    }
    struct ghcdebug_error *err = NULL;
    for (unsigned i = 0; i < count && !err; i++)
        err = gd_start_thread("ghcdebug-copier", run_copier, &copiers[i], &threads[i]);
    for (unsigned i = 0; i < count && threads[i]; i++)
        err = gd_first_error(err, g_thread_join(threads[i]));
    return err;
}

void gd_copy_prepare(const struct gd_process *process, struct gd_room room, struct gd_copy *out)
{
    /* A collection may yet move the heap, and the room that was taken is then wasted. */
    uint64_t size = gd_proc_rss(&process->proc);
    if (size < BYTES_PER_COPIER || size > room.size / ROOM_TO_PREPARE || room.is_memory)
        return;
    if (!gd_succeeded(run_copiers((struct copier){.process = process, .whole = out}, size, out))) {
        gd_copy_deinit(out);
        *out = (struct gd_copy){0};
    }
}

struct ghcdebug_error *gd_copy_process(const struct gd_process *process, const struct gd_hold *hold,
                                       const GArray *runs, struct gd_room room, struct gd_copy *out)
{
    uint64_t size = 0;
    for (guint i = 0; i < runs->len; i++)
        size += g_array_index(runs, struct gd_range, i).size;
    const struct copier model = {.process = process, .hold = hold, .runs = runs, .whole = out};
    GD_TRY(check_room(model, size, room));
    return run_copiers(model, size, out);
}

struct gd_mirror *gd_copy_mirror(const struct gd_copy *copy, uint64_t address)
{
    return copy->mirrors[address / GD_MEGABLOCK % copy->count];
}

void gd_copy_deinit(struct gd_copy *copy)
{
    for (unsigned i = 0; i < copy->count; i++)
        gd_mirror_free(copy->mirrors[i]);
}
