#include "haskell/records/code.h"

#include "base/file.h"
#include "base/sort.h"
#include "rts/arch.h"
#include "source/elf_file.h"
#include "source/symbols/demangle.h"
#include "source/symbols/modules.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>

#define MOST_CODE_BYTES (32 * GD_MIB)
#define HOLE_BYTES 4
#define PAGE_BYTES 4096

static int open_regular(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode)
               ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
               : -1;
}

/* Clears the holes, each given by its distance from the last, and hashes the rest. */
static char *hash_around(uint8_t *code, size_t size, const char *holes)
{
    uint64_t offset = 0;
    for (char *next; *holes == ' '; holes = next) {
        offset += strtoull(holes + 1, &next, 16);
        if (offset < size)
            memset(code + offset, 0, MIN(HOLE_BYTES, size - offset));
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, code, size);
}

static void append_holes(GString *out, const struct gd_arch *arch, Elf_Data *relocations)
{
    g_autoptr(GArray) holes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        int spill = arch->relocation_spill(GELF_R_TYPE(relocation.r_info));
        g_array_append_val(holes, relocation.r_offset);
        if (spill)
            g_array_append_vals(holes, &(uint64_t){relocation.r_offset + (uint64_t)spill}, 1);
    }
    g_array_sort(holes, gd_compare_addresses);
    for (size_t i = 0; i < holes->len; i++) {
        const uint64_t *hole = &g_array_index(holes, uint64_t, i);
        g_string_append_printf(out, " %" PRIx64, i ? hole[0] - hole[-1] : hole[0]);
    }
}

static char *digest_of(Elf *elf, size_t section)
{
    size_t names;
    GElf_Shdr header = {0};
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 && gelf_getshdr(elf_getscn(elf, section), &header)
            ? elf_strptr(elf, names, header.sh_name)
            : NULL;
    Elf_Data *code = g_strcmp0(name, ".text") == 0 && header.sh_size <= MOST_CODE_BYTES
                         ? elf_getdata(elf_getscn(elf, section), NULL)
                         : NULL;
    const struct gd_arch *arch = gd_arch_of_elf(elf64_getehdr(elf)->e_machine);
    if (!code || !code->d_buf || !arch)
        return NULL;
    g_autoptr(GString) holes = g_string_new(NULL);
    for (Elf_Scn *other = NULL; !holes->len && (other = elf_nextscn(elf, other));)
        if (gelf_getshdr(other, &header) && header.sh_type == SHT_RELA && header.sh_info == section)
            append_holes(holes, arch, elf_getdata(other, NULL));
    g_autofree char *hash = hash_around(code->d_buf, code->d_size, holes->str);
    return g_strdup_printf("%zx %s%s", code->d_size, hash, holes->str);
}

/* The symbol is PACKAGE_MODULE_NAME_con_info, with no package for "main". */
static bool add_anchor(struct gd_object *object, const char *symbol, uint64_t offset)
{
    g_auto(GStrv) parts = g_strsplit(symbol, "_", 6);
    guint count = g_strv_length(parts);
    if (count != 4 && count != 5)
        return false;
    if (!object->package)
        object->package = count == 5 ? gd_z_decode(parts[0]) : g_strdup("main");
    g_autofree char *module = gd_z_decode(parts[count - 4]), *name = gd_z_decode(parts[count - 3]);
    g_hash_table_insert(object->anchors, g_strdup_printf("%s:%s.%s", object->package, module, name),
                        GSIZE_TO_POINTER(offset));
    return true;
}

/* Returns the one section with all the constructors, or 0. */
static size_t read_anchors(Elf *elf, Elf_Scn *table, const GElf_Shdr *header,
                           struct gd_object *object)
{
    Elf_Data *symbols = elf_getdata(table, NULL);
    size_t section = 0;
    bool scattered = false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (symbol.st_shndx == SHN_UNDEF || !name || !g_str_has_suffix(name, "_con_info") ||
            !add_anchor(object, name, symbol.st_value))
            continue;
        scattered |= section && section != symbol.st_shndx;
        section = symbol.st_shndx;
    }
    return scattered ? 0 : section;
}

struct gd_object *gd_object_read(const char *path)
{
    gd_autofd int fd = open_regular(path, &(struct stat){0});
    if (fd < 0)
        return NULL;
    g_autoptr(Elf) elf = gd_elf_open(fd);
    struct gd_object *object = NULL;
    GElf_Shdr header;
    for (Elf_Scn *table = NULL;
         !object && elf64_getehdr(elf) && (table = elf_nextscn(elf, table));) {
        if (!gelf_getshdr(table, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        object = g_new0(struct gd_object, 1);
        object->anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        object->digest = digest_of(elf, read_anchors(elf, table, &header, object));
    }
    return object;
}

void gd_object_free(struct gd_object *object)
{
    if (!object)
        return;
    g_hash_table_destroy(object->anchors);
    g_free(object->package);
    g_free(object->digest);
    g_free(object);
}

/* From its file, as the program itself may have been let go. */
static bool read_module(struct gd_source *source, const struct gd_module *module, uint64_t offset,
                        void *into, size_t size)
{
    struct gd_read read = {.address = offset, .size = size, .into = into};
    return module && source->ops->read_module &&
           gd_succeeded(
               source->ops->read_module(source, (size_t)(module - source->modules), &read)) &&
           read.got == size;
}

static bool head_of_module(struct gd_source *source, const struct gd_module *module,
                           struct gd_elf_head *out)
{
    uint8_t page[PAGE_BYTES];
    return read_module(source, module, 0, page, sizeof page) &&
           gd_parse_elf_head(page, sizeof page, out);
}

static enum gd_verdict compare(struct gd_source *source, const char *digest, uint64_t pointer,
                               uint64_t anchor)
{
    const struct gd_module *module = gd_module_at(source, pointer);
    struct gd_elf_head head;
    char *hash;
    uint64_t size = strtoull(digest, &hash, 16);
    if (size > MOST_CODE_BYTES || *hash++ != ' ' || !head_of_module(source, module, &head))
        return GD_CODE_UNKNOWN;
    for (const Elf64_Phdr *load = head.loads; load < head.loads + head.load_count; load++) {
        uint64_t offset = pointer - anchor - module->bias - load->p_vaddr;
        if (offset > load->p_filesz || size > load->p_filesz - offset)
            continue;
        g_autofree uint8_t *code = g_malloc(size + 1);
        if (!read_module(source, module, load->p_offset + offset, code, size))
            return GD_CODE_UNKNOWN;
        g_autofree char *found = hash_around(code, size, hash + strcspn(hash, " "));
        return g_str_has_prefix(hash, found) ? GD_CODE_SAME : GD_CODE_DIFFERS;
    }
    return GD_CODE_DIFFERS;
}

enum gd_verdict gd_code_compare(struct ghcdebug_heap *heap, const char *digest, uint64_t pointer,
                                uint64_t anchor)
{
    enum gd_verdict verdict = compare(gd_heap_lock_source(heap), digest, pointer, anchor);
    gd_heap_unlock_source(heap);
    return verdict;
}

static bool head_of_file(const char *path, struct stat *status, struct gd_elf_head *out)
{
    uint8_t page[PAGE_BYTES];
    gd_autofd int fd = open_regular(path, status);
    ssize_t got = gd_read_at(fd, 0, page, sizeof page);
    return got > 0 && gd_parse_elf_head(page, (size_t)got, out);
}

int64_t gd_linked_at(struct ghcdebug_heap *heap, uint64_t address)
{
    struct gd_source *source = gd_heap_lock_source(heap);
    const struct gd_module *module = gd_module_at(source, address);
    /* This still leads to a binary that a later build has replaced. */
    g_autofree char *running = g_strdup_printf("/proc/%" PRId64 "/exe", source->facts.pid);
    struct gd_elf_head loaded, file;
    struct stat status;
    bool found = head_of_module(source, module, &loaded) &&
                 ((head_of_file(running, &status, &file) && gd_same_elf(&loaded, &file)) ||
                  (head_of_file(module->path, &status, &file) && gd_same_elf(&loaded, &file)));
    gd_heap_unlock_source(heap);
    return found ? gd_modified_at(&status) : 0;
}

bool gd_binary_at(const char *path, struct gd_binary *out)
{
    struct gd_elf_head head;
    struct stat status;
    gd_autofd int fd = open_regular(path, &status);
    if (!head_of_file(path, &status, &head))
        return false;
    gd_complete_build_id(fd, &head);
    if (!*head.build_id)
        return false;
    *out = (struct gd_binary){.name = strrchr(path, '/') + 1, .linked_ns = gd_modified_at(&status)};
    g_strlcpy(out->build_id, head.build_id, sizeof out->build_id);
    return true;
}
