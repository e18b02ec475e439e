/* The names of the stashed files, and the bound on their folder. */
#include "base/room.h"
#include "base/trust.h"
#include "graph/stash.h"
#include "heap/parts.h"

#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_BYTES (4096 * GD_MIB)
#define MOST_AGE_SECONDS (INT64_C(7) * 24 * 3600)

static int stat_own_code(struct dl_phdr_info *object, size_t size, void *status)
{
    (void)size;
    uintptr_t address = (uintptr_t)stat_own_code - object->dlpi_addr;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return stat(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", status) ? -1 : 1;
    }
    return 0;
}

/* Another build of the library may number or choose differently, so it is part of the name. */
char *gd_stash_path(const struct ghcdebug_graph *graph, const char *part)
{
    const char *content = graph->heap->source->content_id;
    struct stat code;
    if (!content || dl_iterate_phdr(stat_own_code, &code) != 1)
        return NULL;
    g_autofree char *folder = gd_cache_folder("graphs");
    g_autofree char *identity = g_strdup_printf(
        "%s %ju %jd %jd.%09ld", content, (uintmax_t)code.st_ino, (intmax_t)code.st_size,
        (intmax_t)code.st_ctim.tv_sec, code.st_ctim.tv_nsec);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return folder ? g_strdup_printf("%s/%.32s.%s", folder, hash, part) : NULL;
}

struct file {
    const char *path;
    uint64_t size;
    int64_t used;
};

static int newest_first(const void *left, const void *right)
{
    const struct file *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static GArray *list_files(const char *folder, GStringChunk *paths)
{
    GArray *files = g_array_new(false, false, sizeof(struct file));
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0)
            g_array_append_val(files, ((struct file){g_string_chunk_insert(paths, path),
                                                     (uint64_t)status.st_size, status.st_mtime}));
    }
    g_array_sort(files, newest_first);
    return files;
}

bool gd_stash_make_room(const char *path, uint64_t size)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (size > MOST_BYTES / 2)
        return false;
    g_autoptr(GStringChunk) paths = g_string_chunk_new(4096);
    g_autoptr(GArray) files = list_files(folder, paths);
    int64_t oldest = g_get_real_time() / G_USEC_PER_SEC - MOST_AGE_SECONDS;
    uint64_t total = size;
    for (guint i = 0; i < files->len; i++) {
        const struct file *file = &g_array_index(files, struct file, i);
        total += MIN(file->size, MOST_BYTES);
        if (total > MOST_BYTES || file->used < oldest)
            unlink(file->path);
    }
    /* Temporary files may need the same disk, and they are no mere short cut. */
    struct gd_room room = gd_room_in(folder);
    return !room.is_memory && size <= room.size / 4;
}
