/* The source for one freeze. */
#include "source/stub/stub.h"

#include "base/file.h"
#include "source/process/proc.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The runtime's heap is at most 1 TiB unless it is told otherwise. */
#define MAX_MEGABLOCK_RUNS (UINT64_C(1) << 19)
#define MAX_ROOTS (UINT64_C(1) << 32)
#define RENEWALS_PER_LEASE 5
#define SINGLE_MODULE_READS 100
#define MODULE_PIECE (256 * GD_KIB)

static struct gd_channel *channel_of(const struct gd_source *source)
{
    return ((const struct gd_stub_heap *)source)->stub->channel;
}

static GMutexLocker *talk(struct gd_source *source)
{
    return g_mutex_locker_new(&((struct gd_stub_heap *)source)->talking);
}

static struct ghcdebug_error *read_memory(struct gd_source *source, struct gd_read *reads,
                                          size_t count)
{
    int memory = ((struct gd_stub_heap *)source)->memory;
    for (; count && memory >= 0; reads++, count--) {
        if (gd_read_at(memory, reads->address, reads->into, reads->size) != (ssize_t)reads->size)
            break;
        reads->got = reads->size;
    }
    if (!count)
        return gd_check_cancel(source->env);
    /* Only the stub can tell bytes that do not exist from a copy that has ended. */
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = talk(source);
    return gd_stub_read(channel_of(source), 0, reads, count);
}

/* Puts the piece of a module's file around a read into the mirror, as far as that works. */
static void keep_piece(struct gd_stub_heap *heap, uint64_t module, uint64_t kept_at,
                       uint64_t offset)
{
    g_autofree uint8_t *bytes = g_malloc(MODULE_PIECE);
    struct gd_read piece = {offset - offset % MODULE_PIECE, MODULE_PIECE, bytes, 0};
    if (!gd_succeeded(gd_stub_read(heap->stub->channel, module, &piece, 1)) ||
        !gd_succeeded(gd_mirror_write(heap->files, kept_at + piece.address, bytes,
                                      piece.got - piece.got % GD_PAGE)))
        heap->small_reads = 0;
}

/* The names of symbols are read one by one, so after the first few each brings its neighbours. */
static struct ghcdebug_error *read_module(struct gd_source *source, size_t index,
                                          struct gd_read *read)
{
    struct gd_stub_heap *heap = (struct gd_stub_heap *)source;
    const struct gd_module *module = &source->modules[index];
    read->got = 0;
    if (module->segment_count == 0 || module->segments[0].address == 0)
        return NULL;
    struct gd_read kept = {index * GD_ADDRESS_LIMIT + read->address, read->size, read->into, 0};
    if (gd_succeeded(gd_mirror_read(heap->files, &kept, 1)) && kept.got == read->size) {
        read->got = kept.got;
        return NULL;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = talk(source);
    if (read->size < GD_PAGE && ++heap->small_reads > SINGLE_MODULE_READS)
        keep_piece(heap, module->segments[0].address, kept.address - read->address,
                   read->address + kept.got);
    struct ghcdebug_error *err =
        gd_stub_read(channel_of(source), module->segments[0].address, read, 1);
    if (ghcdebug_error_code(err) != GHCDEBUG_ERR_MISSING)
        return err;
    ghcdebug_error_free(err);
    return NULL;
}

static struct ghcdebug_error *look_up_name(struct gd_source *source, uint64_t address,
                                           struct gd_name *out)
{
    if (!((struct gd_stub_heap *)source)->stub->has_ipe)
        return NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = talk(source);
    struct gd_value reply;
    gd_put_uint(gd_channel_begin(channel_of(source), "name", 1), "address", address);
    GD_TRY(gd_channel_call(channel_of(source), &reply));
    out->package = gd_value_string(gd_value_field(reply, "package"));
    out->module = gd_value_string(gd_value_field(reply, "module"));
    out->label = gd_value_string(gd_value_field(reply, "label"));
    out->type = gd_value_string(gd_value_field(reply, "type"));
    out->location = gd_value_string(gd_value_field(reply, "location"));
    if (out->package || out->module || out->label || out->type || out->location)
        out->flags = GHCDEBUG_NAME_IPE;
    return NULL;
}

/* The stub vouched for each read as it ended, so nothing that happens now can spoil them. If the
 * request fails, the connection is gone and the freeze with it. */
static struct ghcdebug_error *release(struct gd_source *source)
{
    struct gd_value reply;
    gd_channel_begin(channel_of(source), "release", 0);
    struct ghcdebug_error *err = gd_channel_call(channel_of(source), &reply);
    if (source->held_since_ns)
        source->facts.pause_ns = err ? gd_monotonic_ns() - source->held_since_ns
                                     : gd_value_uint(gd_value_field(reply, "pause_ns"));
    source->held_since_ns = 0;
    ghcdebug_error_free(err);
    return NULL;
}

static void close_heap(struct gd_source *source)
{
    struct gd_stub_heap *heap = (struct gd_stub_heap *)source;
    struct gd_value reply;
    gd_channel_stop_renewing(channel_of(source));
    gd_channel_begin(channel_of(source), "resume", 0);
    ghcdebug_error_free(gd_channel_call(channel_of(source), &reply));
    g_array_unref(heap->modules);
    if (heap->memory >= 0)
        close(heap->memory);
    g_mutex_clear(&heap->talking);
    gd_mirror_free(heap->files);
    g_free(heap);
}

static struct ghcdebug_error *request_freeze(const struct gd_stub *stub, struct gd_value *reply)
{
    const struct gd_env *env = stub->env;
    msgpack_packer *request = gd_channel_begin(stub->channel, "freeze", 5);
    gd_put_bool(request, "linger", stub->watched);
    gd_put_bool(request, "hold", env->flags & GHCDEBUG_TARGET_PAUSE);
    gd_put_bool(request, "gc", env->flags & GHCDEBUG_TARGET_GC);
    gd_put_uint(request, "wait_ms", env->timeout_ms);
    gd_put_uint(request, "max_pause_ms", env->max_pause_ms);
    GD_TRY(gd_channel_send(stub->channel));
    /* The stub takes up to the whole timeout, and its reason is better than our own would be. */
    bool readable;
    GD_TRY(gd_channel_wait(stub->channel, env->timeout_ms, &readable));
    return gd_channel_receive(stub->channel, reply);
}

static struct gd_stub_table table_of(struct gd_value reply, const char *key, uint64_t most)
{
    struct gd_value pair = gd_value_field(reply, key);
    struct gd_stub_table table = {gd_value_uint(gd_value_item(pair, 0)),
                                  gd_value_uint(gd_value_item(pair, 1))};
    *reply.bad |= table.address >= GD_ADDRESS_LIMIT || table.count > most;
    return table;
}

static void take_facts(struct gd_source *source, struct gd_value reply)
{
    struct ghcdebug_facts *facts = &source->facts;
    facts->rss = gd_value_uint(gd_value_field(reply, "rss"));
    facts->heap_rss = gd_value_uint(gd_value_field(reply, "heap_rss"));
    facts->timestamp_ns =
        (int64_t)(gd_value_uint(gd_value_field(reply, "timestamp_ns")) & INT64_MAX);
    facts->pause_ns = gd_value_uint(gd_value_field(reply, "pause_ns"));
    if (gd_value_flag(gd_value_field(reply, "lacks_weaks")))
        facts->lacks |= GHCDEBUG_LACKS_WEAK_LIST;
    uint64_t now = gd_monotonic_ns();
    if (gd_value_flag(gd_value_field(reply, "held")))
        source->held_since_ns = now - MIN(facts->pause_ns, now - 1);
}

/* A stub that does not send `reserved_rss` may be on this host, where the kernel tells the same. */
static uint64_t reserved_rss_of_peer(struct gd_stub_heap *heap)
{
    struct gd_source *source = &heap->source;
    struct gd_range first;
    struct gd_read read = {heap->megablocks.address, sizeof first, &first, 0};
    struct gd_proc proc;
    if (!heap->stub->peer || heap->stub->relayed || !gd_succeeded(read_memory(source, &read, 1)) ||
        read.got < sizeof first || !gd_proc_open(&proc, heap->stub->peer))
        return 0;
    g_autoptr(GArray) mappings = gd_proc_mappings(&proc);
    uint64_t size =
        mappings ? gd_proc_rss_within(&proc, gd_heap_reservation(mappings, first.address)) : 0;
    gd_proc_close(&proc);
    return size;
}

static void take_returned(struct gd_stub_heap *heap, uint64_t reserved_rss)
{
    struct ghcdebug_facts *facts = &heap->source.facts;
    uint64_t reserved = reserved_rss ? reserved_rss : reserved_rss_of_peer(heap);
    facts->returned_rss = reserved - MIN(reserved, facts->heap_rss);
    if (!reserved)
        facts->lacks |= GHCDEBUG_LACKS_RETURNED;
}

static unsigned busy_threads_of_peer(const struct gd_stub *stub)
{
    g_auto(gd_proc) proc = {.folder = -1};
    return stub->peer && !stub->relayed && gd_proc_open(&proc, stub->peer)
               ? gd_proc_busy_threads(&proc)
               : 0;
}

static void give_notices(const struct gd_stub_heap *heap, struct gd_value reply)
{
    struct gd_stub *stub = heap->stub;
    g_autofree char *why_held = gd_value_string(gd_value_field(reply, "why_held"));
    if (why_held && !stub->told_held)
        gd_notice(stub->env,
                  "holding the program instead of a copy of it, as %.200s; `max_pause_ms` bounds "
                  "the hold",
                  why_held);
    stub->told_held = why_held != NULL;

    bool lacks_weaks = heap->source.facts.lacks & GHCDEBUG_LACKS_WEAK_LIST;
    if (lacks_weaks && !stub->told_weaks)
        gd_notice(stub->env, "with this runtime and --nonmoving-gc, old weak pointers that "
                             "nothing points to are missed; link the program statically");
    stub->told_weaks = lacks_weaks;
}

/* On one host the bytes need not cross the socket. Where the stub lends nothing, they do. */
static struct ghcdebug_error *borrow_memory(struct gd_stub_heap *heap)
{
    gd_autofd int fd = -1;
    struct statfs system;
    gd_channel_begin(heap->stub->channel, "lend", 0);
    ghcdebug_error_free(gd_channel_call_for_descriptor(heap->stub->channel, &fd));
    /* A file of another kind might keep a read waiting for ever. */
    if (fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        heap->memory = g_steal_fd(&fd);
        heap->source.concurrent_reads = heap->source.cheap_reads = heap->source.reads_a_process =
            true;
        heap->source.round_trip_ns = 0;
    }
    return gd_channel_check(heap->stub->channel, true);
}

static struct ghcdebug_error *freeze(struct gd_stub_heap *heap)
{
    struct gd_stub *stub = heap->stub;
    struct gd_value reply;
    GD_TRY(gd_stub_modules(stub->channel, &heap->modules));
    heap->source.modules = (const struct gd_module *)(void *)heap->modules->data;
    heap->source.module_count = heap->modules->len;

    /* Beforehand, as going on after the stop wakes even an idle program. */
    unsigned busy = busy_threads_of_peer(stub);
    GD_TRY(request_freeze(stub, &reply));
    take_facts(&heap->source, reply);
    heap->source.busy_cores = heap->source.held_since_ns ? 0 : busy;
    heap->roots = table_of(reply, "roots", MAX_ROOTS);
    heap->megablocks = table_of(reply, "megablocks", MAX_MEGABLOCK_RUNS);
    heap->unused = table_of(reply, "unused", MAX_MEGABLOCK_RUNS);
    heap->stable_pointers = table_of(reply, "stable_pointers", MAX_ROOTS);
    heap->lacks_cafs = gd_value_flag(gd_value_field(reply, "lacks_cafs"));
    struct gd_value reserved = gd_value_field(reply, "reserved_rss");
    uint64_t reserved_rss = reserved.object ? gd_value_uint(reserved) : 0;
    GD_TRY(gd_channel_check(stub->channel, true));
    GD_TRY(gd_channel_start_renewing(stub->channel, stub->lease_ms / RENEWALS_PER_LEASE));
    give_notices(heap, reply);
    if (stub->lends && !heap->source.held_since_ns)
        GD_TRY(borrow_memory(heap));
    take_returned(heap, reserved_rss);
    return NULL;
}

struct ghcdebug_error *gd_stub_freeze(struct gd_stub *stub, struct gd_source **out)
{
    static const struct gd_source_ops ops = {
        .read = read_memory,
        .roots = gd_stub_roots,
        .blocks = gd_stub_blocks,
        .name = look_up_name,
        .read_module = read_module,
        .release = release,
        .close = close_heap,
    };
    struct gd_stub_heap *heap = g_new0(struct gd_stub_heap, 1);
    heap->stub = stub;
    heap->memory = -1;
    heap->files = gd_mirror_new(stub->env->tmpdir);
    g_mutex_init(&heap->talking);
    heap->source = (struct gd_source){
        .ops = &ops,
        .env = stub->env,
        .facts = stub->facts,
        .layout = stub->layout,
        .round_trip_ns = stub->round_trip_ns,
    };
    struct ghcdebug_error *err = freeze(heap);
    if (err)
        close_heap(&heap->source);
    else
        *out = &heap->source;
    return err;
}
