#define _GNU_SOURCE 1
#include "modules.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_BUILD_ID 64
#define MAX_SEGMENTS 64
/* More than one module can take: its path, its build id and its segments. */
#define MODULE_ROOM (PATH_MAX + 4096)
#define SELF "/proc/self/exe"

static int each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    gds_defer_forks();
    int result = dl_iterate_phdr(visit, context);
    gds_allow_forks();
    return result;
}

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

static void pack_build_id(struct gds_group map, const uint8_t *notes, size_t size)
{
    for (ElfW(Nhdr) note; size >= sizeof note;) {
        memcpy(&note, notes, sizeof note);
        size_t value = sizeof note + padded(note.n_namesz), end = value + padded(note.n_descsz);
        if (end > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz <= MAX_BUILD_ID) {
            char hex[2 * MAX_BUILD_ID + 1] = "";
            for (size_t i = 0; i < note.n_descsz; i++)
                snprintf(hex + 2 * i, 3, "%02x", notes[value + i]);
            gds_pack_string(gds_field(map, "build_id"), hex);
            return;
        }
        notes += end;
        size -= end;
    }
}

static bool is_loaded(const struct dl_phdr_info *module, uint64_t address)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type == PT_LOAD &&
            address - (module->dlpi_addr + header->p_vaddr) < header->p_memsz)
            return true;
    }
    return false;
}

static void pack_segments(struct gds_group segments, const struct dl_phdr_info *module)
{
    for (size_t i = 0; i < module->dlpi_phnum && i < MAX_SEGMENTS; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type != PT_LOAD)
            continue;
        struct gds_group segment = gds_pack_array(gds_item(segments));
        gds_pack_uint(gds_item(segment), module->dlpi_addr + header->p_vaddr);
        gds_pack_uint(gds_item(segment), header->p_memsz);
        gds_pack_uint(gds_item(segment), header->p_flags);
    }
}

static void pack_module(struct gds_group map, const struct dl_phdr_info *module, bool is_program)
{
    char path[PATH_MAX] = "";
    if (!is_program || readlink(SELF, path, sizeof path - 1) < 0)
        snprintf(path, sizeof path, "%s", module->dlpi_name);
    gds_pack_string(gds_field(map, "path"), path);
    gds_pack_uint(gds_field(map, "bias"), module->dlpi_addr);
    pack_segments(gds_pack_array(gds_field(map, "segments")), module);
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uint64_t notes = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_NOTE && is_loaded(module, notes))
            pack_build_id(map, (const uint8_t *)notes, header->p_filesz);
    }
}

struct listing {
    struct gds_group modules;
    uint64_t index, first;
};

static int list_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    const struct gds_packer *out = listing->modules.out;
    if (out->end - out->at < MODULE_ROOM)
        return 1;
    if (listing->index >= listing->first)
        pack_module(gds_pack_map(gds_item(listing->modules)), module, listing->index == 0);
    listing->index++;
    return 0;
}

void gds_modules_list(struct gds_group reply, uint64_t first)
{
    struct listing listing = {gds_pack_array(gds_field(reply, "modules")), 0, first};
    if (each_module(list_module, &listing))
        gds_pack_uint(gds_field(reply, "next"), listing.index);
}

struct search {
    uint64_t index, address;
    char path[PATH_MAX];
};

static int find_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    snprintf(search->path, sizeof search->path, "%s", search->index++ ? module->dlpi_name : SELF);
    return is_loaded(module, search->address);
}

int gds_modules_open(uint64_t address)
{
    struct search search = {.address = address};
    /* The kernel's vDSO has a name, but no file. */
    if (!each_module(find_module, &search) || !strchr(search.path, '/'))
        return -1;
    return open(search.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct data_search {
    const char *name;
    struct gds_range found;
};

static int find_data(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct data_search *search = context;
    if (!strstr(module->dlpi_name, search->name))
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uint64_t segment = module->dlpi_addr + header->p_vaddr, end = segment + header->p_memsz;
        uint64_t start = (segment + header->p_filesz + 7) & ~UINT64_C(7);
        /* Not simply the last writable segment: patchelf appends one, as on Nix. */
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && end > start + search->found.size)
            search->found = (struct gds_range){start, end - start};
    }
    return 1;
}

struct gds_range gds_modules_data(const char *name)
{
    struct data_search search = {name, {0, 0}};
    each_module(find_data, &search);
    return search.found;
}
