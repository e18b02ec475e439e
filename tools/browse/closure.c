/* All that the browser tells of one closure, and saving its bytes. */
#include "node.h"

#include <errno.h>
#include <fcntl.h>
#include <ghcdebug/describe.h>
#include <ghcdebug/names.h>
#include <ghcdebug/show.h>
#include <inttypes.h>
#include <unistd.h>

static void detail_sizes(struct subject *subject, const struct ghcdebug_closure *closure,
                         GString *details)
{
    bool is_static = closure->flags & GHCDEBUG_CLOSURE_STATIC;
    int64_t retained = subject_retained(subject, closure->address);
    add_detail(details, "size %s%s", CLI_SIZE(closure->size), is_static ? " (static)" : "");
    if (retained != UNKNOWN)
        g_string_append_printf(details, ", retains %s", ghcdebug_format_size(retained).text);
    else if (!subject->sized)
        g_string_append(details, "; z works out what it retains");
}

static struct ghcdebug_error *
detail_source(struct ghcdebug_heap *heap, const struct ghcdebug_closure *closure, GString *details)
{
    const struct ghcdebug_name *name;
    bool is_caf = closure->info->type == GHCDEBUG_IND_STATIC;
    CLI_TRY(ghcdebug_heap_name(heap, is_caf ? closure->address : closure->info->pointer, &name));
    if (name && (name->location || name->module))
        add_detail(details, "source: %s%s", name->location ? name->location : name->module,
                   name->flags & GHCDEBUG_NAME_GUESS ? " (a guess)" : "");
    if (name && name->type)
        add_detail(details, "type: %s", name->type);
    return NULL;
}

static struct ghcdebug_error *detail_cost_centre(struct ghcdebug_heap *heap, uint64_t address,
                                                 GString *details)
{
    uint64_t stack = 0;
    if (ghcdebug_heap_facts(heap)->way & GHCDEBUG_WAY_PROFILED)
        CLI_TRY(ghcdebug_read_bytes(ghcdebug_heap_reader(heap), address + sizeof stack, &stack,
                                    sizeof stack));
    const struct ghcdebug_cost_centre *centre = NULL;
    if (stack)
        CLI_TRY(ghcdebug_heap_cost_centre(heap, stack, &centre));
    if (centre)
        add_detail(details, "made by: %s.%s (%s)", centre->module, centre->label, centre->location);
    return NULL;
}

struct ghcdebug_error *detail_closure(struct subject *subject, uint64_t address, GString *details)
{
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(subject->heap);
    struct ghcdebug_closure closure;
    g_autofree char *description = NULL;
    CLI_TRY(ghcdebug_read_closure(reader, address, &closure));
    CLI_TRY(ghcdebug_describe_closure(reader, &closure, &description));
    add_detail(details, "%s at 0x%" PRIx64 ", key %s", description, address,
               ghcdebug_closure_key(&closure));
    detail_sizes(subject, &closure, details);
    CLI_TRY(detail_source(subject->heap, &closure, details));
    if (!(closure.flags & GHCDEBUG_CLOSURE_STATIC))
        CLI_TRY(detail_cost_centre(subject->heap, address, details));

    struct ghcdebug_show_opts opts = {.size = sizeof opts, .width = 100, .length = 8000};
    g_autofree char *value = NULL;
    CLI_TRY(ghcdebug_show(reader, address, &opts, &value));
    add_detail(details, "value: %s", value);
    return NULL;
}

static struct ghcdebug_error *cannot_write(const char *path)
{
    return cli_error(GHCDEBUG_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
}

static struct ghcdebug_error *copy_bytes(struct ghcdebug_reader *reader, uint64_t from,
                                         uint64_t size, int fd, const char *path,
                                         const struct ghcdebug_cancel *cancel)
{
    char chunk[65536];
    for (uint64_t done = 0; done < size;) {
        if (ghcdebug_cancel_triggered(cancel))
            return ghcdebug_error_new(GHCDEBUG_ERR_CANCELLED, "cancelled");
        size_t length = MIN(sizeof chunk, size - done);
        CLI_TRY(ghcdebug_read_bytes(reader, from + done, chunk, length));
        ssize_t written = write(fd, chunk, length);
        if (written < 0)
            return cannot_write(path);
        done += (uint64_t)written;
    }
    return NULL;
}

struct ghcdebug_error *save_bytes(struct subject *subject, uint64_t address, const char *path,
                                  const struct ghcdebug_cancel *cancel)
{
    if (ghcdebug_heap_facts(subject->heap)->lacks & GHCDEBUG_LACKS_PAYLOADS)
        return ghcdebug_error_new(GHCDEBUG_ERR_MISSING, "a redacted snapshot holds no bytes");
    struct ghcdebug_reader *reader = ghcdebug_heap_reader(subject->heap);
    struct ghcdebug_closure closure;
    uint64_t from, size;
    CLI_TRY(ghcdebug_read_value(reader, address, &closure));
    CLI_TRY(ghcdebug_closure_payload(reader, &closure, &from, &size));
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return cannot_write(path);
    struct ghcdebug_error *err = copy_bytes(reader, from, size, fd, path, cancel);
    if (close(fd) && !err)
        err = cannot_write(path);
    if (err)
        unlink(path);
    return err;
}
