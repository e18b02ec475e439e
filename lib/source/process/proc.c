#include "source/process/proc.h"

#include "base/cursor.h"
#include "base/file.h"
#include "source/mirror.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILE_BYTES (64 << 20)

bool gd_proc_open(struct gd_proc *proc, int64_t pid)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%" PRId64, pid);
    *proc = (struct gd_proc){pid, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    return proc->folder >= 0;
}

void gd_proc_close(struct gd_proc *proc)
{
    gd_close(&proc->folder);
}

bool gd_is_gone(int number)
{
    return number == ESRCH || number == ENOENT;
}

GString *gd_proc_read(const struct gd_proc *proc, const char *name)
{
    gd_autofd int fd = openat(proc->folder, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[8192];
    ssize_t got;
    while ((got = read(fd, chunk, sizeof chunk)) > 0 && text->len < MOST_FILE_BYTES)
        g_string_append_len(text, chunk, got);
    return got < 0 ? NULL : g_steal_pointer(&text);
}

uint64_t gd_proc_field(const struct gd_proc *proc, const char *name, const char *field)
{
    g_autoptr(GString) text = gd_proc_read(proc, name);
    g_autofree char *label = g_strconcat("\n", field, ":", NULL);
    const char *found = text ? strstr(text->str, label) : NULL;
    return found ? g_ascii_strtoull(found + strlen(label), NULL, 10) : 0;
}

bool gd_proc_stat(const struct gd_proc *proc, int64_t thread, struct gd_proc_stat *out)
{
    char name[48] = "stat";
    if (thread)
        g_snprintf(name, sizeof name, "task/%" PRId64 "/stat", thread);
    g_autoptr(GString) text = gd_proc_read(proc, name);
    if (!text)
        return false;
    errno = ESRCH;
    /* The name before it may hold any character. */
    const char *rest = strrchr(text->str, ')');
    uint64_t user, system;
    if (!rest ||
        sscanf(rest, ") %c %" SCNd64 " %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64,
               &out->state, &out->parent, &user, &system) != 4)
        return false;
    out->cpu_ms = (user + system) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return true;
}

bool gd_proc_has_ended(const struct gd_proc *proc)
{
    struct gd_proc_stat status;
    return gd_proc_stat(proc, 0, &status) ? strchr("ZX", status.state) != NULL : gd_is_gone(errno);
}

bool gd_proc_is_stub_copy(const struct gd_proc *proc)
{
    g_autoptr(GString) name = gd_proc_read(proc, "comm");
    return name && strcmp(name->str, "ghcdebug-copy\n") == 0;
}

GArray *gd_proc_numbers(const struct gd_proc *proc, const char *folder)
{
    GArray *numbers = g_array_new(false, false, sizeof(int64_t));
    int fd = openat(proc ? proc->folder : AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries) {
        gd_close(&fd);
        return numbers;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        int64_t number;
        if (g_ascii_string_to_signed(entry->d_name, 10, 0, G_MAXINT, &number, NULL))
            g_array_append_val(numbers, number);
    }
    closedir(entries);
    errno = ESRCH;
    return numbers;
}

char *gd_proc_name(const struct gd_proc *proc)
{
    g_autoptr(GString) command = gd_proc_read(proc, "cmdline");
    if (command && command->str[0])
        return g_path_get_basename(command->str);
    g_autoptr(GString) name = gd_proc_read(proc, "comm");
    return g_strchomp(g_strdup(name ? name->str : "?"));
}

char *gd_proc_link(const struct gd_proc *proc, const char *name)
{
    char target[4096];
    ssize_t size = readlinkat(proc->folder, name, target, sizeof target);
    return size < 0 ? NULL : g_strndup(target, (size_t)size);
}

static bool parse_mapping(const char *line, struct gd_mapping *out)
{
    char modes[5];
    int path = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
               &out->extent.start, &out->extent.end, modes, &out->offset, &out->inode, &path) != 5)
        return false;
    out->readable = strchr(modes, 'r');
    out->writable = strchr(modes, 'w');
    out->executable = strchr(modes, 'x');
    bool named = line[path] && !g_str_has_prefix(line + path, "[anon:");
    out->path = named ? g_strdup(line + path) : NULL;
    return true;
}

GArray *gd_proc_mappings(const struct gd_proc *proc)
{
    g_autoptr(GString) text = gd_proc_read(proc, "maps");
    if (!text)
        return gd_is_gone(errno) ? gd_mappings_new() : NULL;
    GArray *mappings = gd_mappings_new();
    uint64_t end = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text->str, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct gd_mapping mapping;
        if (!parse_mapping(line, &mapping))
            continue;
        /* Those of a running process change between our reads. */
        mapping.extent.start = MAX(mapping.extent.start, end);
        end = mapping.extent.end = MAX(mapping.extent.end, end);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

uint64_t gd_auxv_value(const void *bytes, size_t size, uint64_t type)
{
    struct gd_cursor cursor = {bytes, size, false};
    while (!cursor.overrun) {
        uint64_t key = gd_take_le(&cursor, GD_WORD), value = gd_take_le(&cursor, GD_WORD);
        if (key == type)
            return value;
    }
    return 0;
}

uint64_t gd_proc_entry(const struct gd_proc *proc)
{
    g_autoptr(GString) auxv = gd_proc_read(proc, "auxv");
    return auxv ? gd_auxv_value(auxv->str, auxv->len, AT_ENTRY) : 0;
}

uint64_t gd_proc_rss(const struct gd_proc *proc)
{
    return gd_proc_field(proc, "status", "VmRSS") * 1024;
}

uint64_t gd_proc_rss_within(const struct gd_proc *proc, struct gd_extent extent)
{
    g_autoptr(GString) text = gd_proc_read(proc, "smaps");
    if (!text)
        return 0;
    uint64_t total = 0, start = 0;
    char *rest = NULL;
    for (char *line = strtok_r(text->str, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *after;
        uint64_t number = g_ascii_strtoull(line, &after, 16);
        if (*after == '-')
            start = number;
        else if (g_str_has_prefix(line, "Rss:") && gd_within(extent, start))
            total += g_ascii_strtoull(line + strlen("Rss:"), NULL, 10) * 1024;
    }
    return total;
}

uint64_t gd_proc_rss_of_ranges(const struct gd_proc *proc, const GArray *ranges)
{
    /* The second bit rules out the kernel's page of zeros, which a debugger's reads leave. */
    const uint64_t present_and_own = UINT64_C(1) << 63 | UINT64_C(1) << 56;
    uint64_t total = 0, page_size = (uint64_t)getpagesize(), pages[GD_MEGABLOCK / GD_PAGE];
    gd_autofd int fd = openat(proc->folder, "pagemap", O_RDONLY | O_CLOEXEC);
    for (guint i = 0; fd >= 0 && i < ranges->len; i++) {
        struct gd_range range = g_array_index(ranges, struct gd_range, i);
        for (uint64_t at = 0; at < range.size; at += GD_MEGABLOCK) {
            ssize_t got =
                gd_read_at(fd, (range.address + at) / page_size * sizeof *pages, pages,
                           MIN(range.size - at, GD_MEGABLOCK) / page_size * sizeof *pages);
            for (ssize_t page = 0; page < got / (ssize_t)sizeof *pages; page++)
                total += (pages[page] & present_and_own) == present_and_own ? page_size : 0;
        }
    }
    return total;
}

int gd_open_regular(int folder, const char *path)
{
    struct stat status;
    if (fstatat(folder, path, &status, 0) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode)
               ? openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
               : -1;
}

int gd_proc_open_mapped(const struct gd_proc *proc, const struct gd_mapping *mapping)
{
    /* The first needs privilege, and the last two find whatever has that name now. */
    g_autofree char *by_address = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64,
                                                  mapping->extent.start, mapping->extent.end);
    g_autofree char *exe = gd_proc_link(proc, "exe");
    g_autofree char *in_root = g_strconcat("root", mapping->path, NULL);
    const char *names[] = {by_address, g_strcmp0(exe, mapping->path) ? in_root : "exe",
                           mapping->path};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(names); i++) {
        fd = gd_open_regular(proc->folder, names[i]);
        if (errno == EMFILE || errno == ENFILE)
            break;
    }
    return fd;
}

unsigned gd_proc_busy_threads(const struct gd_proc *proc)
{
    g_autoptr(GArray) threads = gd_proc_numbers(proc, "task");
    unsigned count = 0;
    for (guint i = 0; i < threads->len; i++) {
        int64_t thread = g_array_index(threads, int64_t, i);
        struct gd_proc_stat stat;
        if (!gd_proc_stat(proc, thread, &stat) || stat.state != 'R')
            continue;
        g_autofree char *file = g_strdup_printf("task/%" PRId64 "/comm", thread);
        g_autoptr(GString) name = gd_proc_read(proc, file);
        count += name && !g_str_has_prefix(name->str, "ghcdebug");
    }
    return count;
}
