/* The places are gdb's. libdw's own search is not used: it needs the stripped file on this host,
 * and it asks the servers in $DEBUGINFOD_URLS, which its caller cannot turn off. */
#include "source/symbols/debug_file.h"

#include "base/file.h"
#include "base/inputs.h"
#include "source/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"
#define CHECKSUM_CHUNK (256 * GD_KIB)

enum fit {
    OTHER_BUILD,
    SAME_SIZES,
    SAME_BUILD
};

/* A path may come from a snapshot or another host, and opening a device could have effects. */
static int open_regular(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                                                     : -1;
}

/* In hex, or NULL. */
static char *build_id_of(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size <= 0)
        return NULL;
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < MIN(size, 64); i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, FALSE);
}

static uint32_t checksum_of(int fd)
{
    g_autofree uint8_t *chunk = g_malloc(CHECKSUM_CHUNK);
    uLong sum = 0;
    ssize_t got;
    for (uint64_t at = 0; (got = gd_read_at(fd, at, chunk, CHECKSUM_CHUNK)) > 0; at += got)
        sum = crc32(sum, chunk, (uInt)got);
    return (uint32_t)sum;
}

static bool has_segments_of(Elf *elf, const struct gd_module *module)
{
    size_t count = 0;
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
        if (load.p_type != PT_LOAD || !load.p_memsz)
            continue;
        if (count == module->segment_count ||
            module->segments[count].address != module->bias + load.p_vaddr ||
            module->segments[count].size != load.p_memsz)
            return false;
        count++;
    }
    return count && count == module->segment_count;
}

static enum fit fit_of(int fd, const struct gd_module *module, const struct gd_stripping *stripping)
{
    g_autoptr(Elf) elf = gd_elf_open(fd);
    if (!elf64_getehdr(elf))
        return OTHER_BUILD;
    if (module->build_id) {
        g_autofree char *build_id = build_id_of(elf);
        return g_strcmp0(build_id, module->build_id) == 0 ? SAME_BUILD : OTHER_BUILD;
    }
    if (*stripping->link)
        return checksum_of(fd) == stripping->checksum ? SAME_BUILD : OTHER_BUILD;
    return has_segments_of(elf, module) ? SAME_SIZES : OTHER_BUILD;
}

static bool has_symbols(int fd)
{
    struct gd_stripping stripping;
    return gd_succeeded(gd_elf_stripping((struct gd_elf_file){.fd = fd}, &stripping)) &&
           stripping.has_symbols;
}

static struct ghcdebug_error *stripping_of(struct gd_source *source, const struct gd_module *module,
                                           struct gd_stripping *out)
{
    *out = module->saved ? *module->saved : (struct gd_stripping){0};
    return source->ops->read_module
               ? gd_elf_stripping((struct gd_elf_file){source, module, -1}, out)
               : NULL;
}

struct search {
    const struct gd_module *module;
    struct gd_debug_file *found;
};

/* Takes `path`. Does nothing once a file has been found. */
static void try_path(const struct search *search, char *path, enum fit least)
{
    struct gd_debug_file *found = search->found;
    int fd = found->path ? -1 : open_regular(path);
    if (fd >= 0 && has_symbols(fd) && fit_of(fd, search->module, &found->stripping) >= least) {
        found->path = path;
        found->fd = fd;
        return;
    }
    if (fd >= 0)
        close(fd);
    g_free(path);
}

#define TRY_JOINED(search, ...) try_path(search, g_build_filename(__VA_ARGS__, NULL), SAME_BUILD)

static void try_build_id(const struct search *search, const char *folder)
{
    const char *id = search->module->build_id;
    if (id && strlen(id) > 2 && !id[strspn(id, "0123456789abcdef")])
        try_path(search, g_strdup_printf("%s/.build-id/%.2s/%s.debug", folder, id, id + 2),
                 SAME_BUILD);
}

static void try_usual_places(const struct search *search, const char *root)
{
    const char *link = search->found->stripping.link;
    g_autofree char *system = g_build_filename(root, SYSTEM_FOLDER, NULL);
    g_autofree char *home = g_path_get_dirname(search->module->path);
    try_build_id(search, system);
    if (!*link || !g_path_is_absolute(home))
        return;
    TRY_JOINED(search, root, home, link);
    TRY_JOINED(search, root, home, ".debug", link);
    TRY_JOINED(search, system, home, link);
}

/* A file, or a folder. */
static void try_named(const struct search *search, const char *named)
{
    g_autofree char *name = g_path_get_basename(search->module->path);
    g_autofree char *usual = g_strconcat(name, ".debug", NULL);
    try_path(search, g_strdup(named), SAME_SIZES);
    try_build_id(search, named);
    TRY_JOINED(search, named, search->found->stripping.link);
    TRY_JOINED(search, named, usual);
    TRY_JOINED(search, named, name);
}

struct ghcdebug_error *gd_debug_file_find(struct gd_source *source, const struct gd_module *module,
                                          struct gd_debug_file **out)
{
    g_autofree struct gd_debug_file *found = g_new0(struct gd_debug_file, 1);
    struct search search = {module, found};
    GD_TRY(stripping_of(source, module, &found->stripping));
    if (source->env->symbols)
        try_named(&search, source->env->symbols);
    if (!found->stripping.has_symbols) {
        /* A program in a container has a root of its own. */
        g_autofree char *root = g_strdup_printf("/proc/%" PRId64 "/root", source->facts.pid);
        try_usual_places(&search, "/");
        if (source->facts.pid && !module->saved)
            try_usual_places(&search, root);
    }
    if (found->path)
        gd_input_add(source->env, found->fd, "");
    *out = g_steal_pointer(&found);
    return NULL;
}

void gd_debug_file_free(struct gd_debug_file *file)
{
    if (file && file->path) {
        close(file->fd);
        g_free(file->path);
    }
    g_free(file);
}

static struct ghcdebug_error *refuse_other_build(const struct gd_source *source, int fd)
{
    g_autoptr(Elf) elf = gd_elf_open(fd);
    g_autofree char *build_id = build_id_of(elf);
    const char *wanted = source->modules->build_id;
    if (!wanted)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`symbols` %s is of another build than %s, or is not the file that its "
                        "debug link was made from",
                        source->env->symbols, source->facts.program);
    return gd_error(GHCDEBUG_ERR_USAGE,
                    "`symbols` %s is of another build: its build id is %s, and that of %s is %s",
                    source->env->symbols, build_id ? build_id : "missing", source->facts.program,
                    wanted);
}

static struct ghcdebug_error *check_file(struct gd_source *source, int fd)
{
    const char *path = source->env->symbols;
    if (!has_symbols(fd))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`symbols` %s has no ELF symbols; give the debug file, uncompressed, or "
                        "the binary as it was before stripping",
                        path);
    for (size_t i = 0; i < source->module_count; i++) {
        const struct gd_module *module = &source->modules[i];
        struct gd_stripping stripping = {0};
        if (!module->build_id)
            GD_TRY(stripping_of(source, module, &stripping));
        enum fit fit = fit_of(fd, module, &stripping);
        if (fit == SAME_SIZES)
            gd_notice(source->env,
                      "%s has no build id or debug link, so only the sizes of its segments show "
                      "that %s is of the same build",
                      module->path, path);
        if (fit != OTHER_BUILD)
            return NULL;
    }
    return refuse_other_build(source, fd);
}

struct ghcdebug_error *gd_check_named_symbols(struct gd_source *source)
{
    const char *path = source->env->symbols;
    if (path && !source->module_count)
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "`symbols` needs to know where the program was loaded, which ghc-debug's "
                        "stub and snapshots, and those of ghcdebug 0.1, do not tell");
    if (!path || g_file_test(path, G_FILE_TEST_IS_DIR))
        return NULL;
    gd_autofd int fd = open_regular(path);
    if (fd < 0)
        return gd_error(GHCDEBUG_ERR_USAGE, "`symbols` %s is no file or folder that can be read",
                        path);
    return check_file(source, fd);
}
