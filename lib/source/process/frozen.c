#include "source/process/frozen.h"

#include "base/sort.h"
#include "rts/live/fit.h"
#include "rts/live/megablocks.h"
#include "source/process/unwind.h"
#include "source/raw.h"
#include "source/symbols/ipe.h"

static void apply_patches(const GArray *patches, const struct gd_read *read)
{
    const struct gd_patch *all = (const struct gd_patch *)(const void *)patches->data;
    size_t low = 0, high = patches->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].address + GD_WORD <= read->address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < patches->len && all[i].address < read->address + read->got; i++) {
        for (uint64_t byte = 0; byte < GD_WORD; byte++) {
            uint64_t offset = all[i].address + byte - read->address;
            if (offset < read->got)
                ((uint8_t *)read->into)[offset] = (uint8_t)(all[i].word >> 8 * byte);
        }
    }
}

static struct ghcdebug_error *read_all(struct gd_source *source, struct gd_read *reads,
                                       size_t count)
{
    struct gd_frozen *frozen = (struct gd_frozen *)source;
    for (struct gd_read *read = reads; read < reads + count; read++) {
        read->got = 0;
        if (read->address < GD_ADDRESS_LIMIT)
            GD_TRY(frozen->kind->read(frozen, read));
        apply_patches(frozen->settled.patches, read);
    }
    return NULL;
}

static struct ghcdebug_error *list_roots(struct gd_source *source, gd_root_fn *each, void *context)
{
    struct gd_frozen *frozen = (struct gd_frozen *)source;
    for (guint i = 0; i < frozen->settled.roots->len; i++) {
        const struct gd_runtime_root *root =
            &g_array_index(frozen->settled.roots, struct gd_runtime_root, i);
        GD_TRY(each(context, &(struct gd_root){root->address, root->kind, root->is_list}));
    }
    struct gd_extent table = frozen->stable_pointers;
    return gd_raw_stable_pointers(source, table.start, (table.end - table.start) / GD_WORD, each,
                                  context);
}

static struct ghcdebug_error *list_blocks(struct gd_source *source, gd_block_fn *each,
                                          void *context)
{
    const GArray *runs = ((struct gd_frozen *)source)->runs;
    return gd_raw_blocks(source, (const void *)runs->data, runs->len, each, context);
}

static struct ghcdebug_error *find_name(struct gd_source *source, uint64_t address,
                                        struct gd_name *out)
{
    return gd_ipe_name(((struct gd_frozen *)source)->ipe, address, out);
}

static struct ghcdebug_error *read_module(struct gd_source *source, size_t index,
                                          struct gd_read *read)
{
    return gd_binaries_read_module(&((struct gd_frozen *)source)->program->binaries, index, read);
}

static struct gd_settlement new_settlement(void)
{
    return (struct gd_settlement){g_array_new(false, false, sizeof(struct gd_patch)),
                                  g_array_new(false, false, sizeof(struct gd_runtime_root)),
                                  g_array_new(false, false, sizeof(uint64_t))};
}

static void clear_settlement(struct gd_settlement *settlement)
{
    g_array_unref(settlement->patches);
    g_array_unref(settlement->roots);
    g_array_unref(settlement->doubts);
}

static void close_frozen(struct gd_source *source)
{
    struct gd_frozen *frozen = (struct gd_frozen *)source;
    if (frozen->kind->close)
        frozen->kind->close(frozen);
    gd_ipe_free(frozen->ipe);
    g_array_unref(frozen->runs);
    g_array_unref(frozen->returned);
    clear_settlement(&frozen->settled);
    g_free(frozen);
}

static const struct gd_source_ops ops = {
    .read = read_all,
    .roots = list_roots,
    .blocks = list_blocks,
    .name = find_name,
    .read_module = read_module,
    .close = close_frozen,
};

static void add_run(GArray *runs, uint64_t start, uint64_t end)
{
    struct gd_range *last = runs->len ? &g_array_index(runs, struct gd_range, runs->len - 1) : NULL;
    if (last && last->address + last->size == start)
        last->size += end - start;
    else
        g_array_append_vals(runs, &(struct gd_range){start, end - start}, 1);
}

/* Divides the megablocks that the runtime has ever used into those it holds and the rest. */
static void list_runs(struct gd_frozen *frozen)
{
    struct gd_program *program = frozen->program;
    g_autoptr(GArray) unused = gd_unused_extents(&program->runtime, &program->memory);
    if (!unused)
        frozen->source.facts.lacks |= GHCDEBUG_LACKS_RETURNED;
    const GArray *mappings = program->binaries.mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const struct gd_mapping *mapping = &g_array_index(mappings, struct gd_mapping, i);
        if (!mapping->writable || !gd_within(program->runtime.heap, mapping->extent.start))
            continue;
        for (uint64_t at = mapping->extent.start; mapping->extent.end - at >= GD_MEGABLOCK;
             at += GD_MEGABLOCK)
            add_run(unused && gd_find_extent(unused, at) ? frozen->returned : frozen->runs, at,
                    at + GD_MEGABLOCK);
    }
}

void gd_frozen_init(struct gd_frozen *frozen, const struct gd_frozen_kind *kind,
                    const struct gd_env *env, struct gd_program *program, const char *name)
{
    const struct gd_build *build = &program->runtime.build;
    *frozen = (struct gd_frozen){
        .source.ops = &frozen->ops,
        .source.env = env,
        .source.facts = {.program = name,
                         .origin = kind->origin,
                         .ghc_version = build->version,
                         .ghc_patch = build->patch,
                         .way = build->way,
                         .architecture = build->arch->name,
                         .lacks = GHCDEBUG_LACKS_SAVED},
        .source.layout = program->runtime.layout,
        .source.modules = (const void *)program->binaries.modules->data,
        .source.module_count = program->binaries.modules->len,
        .source.concurrent_reads = true,
        .source.cheap_reads = true,
        .ops = ops,
        .kind = kind,
        .program = program,
        .runs = g_array_new(false, false, sizeof(struct gd_range)),
        .returned = g_array_new(false, false, sizeof(struct gd_range)),
        .settled = new_settlement(),
    };
    frozen->ops.release = kind->release;
    frozen->ipe = gd_ipe_new(&frozen->source);
    list_runs(frozen);
}

struct settling {
    struct gd_frozen *frozen;
    struct ghcdebug_error *failure; /* The first. */
    bool is_done;                   /* So the patches are complete, and sorted. */
};

static size_t peek(void *context, uint64_t address, void *into, size_t size)
{
    struct settling *settling = context;
    struct gd_read read = {address, size, into, 0};
    if (!settling->failure)
        settling->failure = settling->frozen->kind->read(settling->frozen, &read);
    if (!settling->failure && settling->is_done)
        apply_patches(settling->frozen->settled.patches, &read);
    return settling->failure ? 0 : read.got;
}

static enum gd_region region(void *context, uint64_t address)
{
    return gd_binaries_region(&((struct settling *)context)->frozen->program->binaries, address);
}

static bool settle_running(const struct gd_program *program, struct gd_memory *memory,
                           const struct gd_state *state, const GArray *threads,
                           struct gd_settlement *settlement)
{
    const struct gd_runtime *runtime = &program->runtime;
    for (guint i = 0; i < state->capabilities->len; i++) {
        const struct gd_capability *capability =
            &g_array_index(state->capabilities, struct gd_capability, i);
        if (!capability->in_haskell)
            continue;
        const struct gd_os_thread *owner = gd_capability_owner(runtime, capability, threads);
        if (!owner)
            return false;
        struct gd_os_thread unwound = gd_unwind_c(&program->binaries, memory, *owner);
        if (!gd_settle_running(runtime, memory, state, capability, owner, &unwound, settlement))
            return false;
    }
    g_array_sort(settlement->patches, gd_compare_addresses);
    return true;
}

bool gd_can_settle_exactly(struct gd_program *program, const struct gd_state *state,
                           const GArray *threads)
{
    struct gd_settlement trial = new_settlement();
    bool exact =
        settle_running(program, &program->memory, state, threads, &trial) && !trial.doubts->len;
    clear_settlement(&trial);
    return exact;
}

static bool uses_nonmoving(const struct gd_frozen *frozen, struct gd_memory *memory)
{
    for (guint i = 0; i < frozen->settled.roots->len; i++) {
        const struct gd_runtime_root *root =
            &g_array_index(frozen->settled.roots, struct gd_runtime_root, i);
        if ((root->kind == GHCDEBUG_ROOT_THREAD || root->kind == GHCDEBUG_ROOT_WEAK) &&
            gd_peek_block_flags(&frozen->program->runtime, memory, root->address) &
                GHCDEBUG_BLOCK_NONMOVING)
            return true;
    }
    return false;
}

static struct ghcdebug_error *check_layout(struct settling *settling, struct gd_memory *memory,
                                           const struct gd_state *state)
{
    struct gd_frozen *frozen = settling->frozen;
    struct gd_program *program = frozen->program;
    settling->is_done = true;
    const char *misfit = gd_find_misfit(&program->runtime, memory, state, frozen->settled.roots);
    if (settling->failure)
        return settling->failure;
    const struct ghcdebug_facts *facts = &frozen->source.facts;
    g_autofree char *untested = g_strdup_printf(
        "%s was built by GHC %u.%u.%u, which this release has not been tested with", facts->program,
        facts->ghc_version / 100, facts->ghc_version % 100, facts->ghc_patch);
    if (misfit)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "%s, and %s; upgrade ghcdebug, or build the program with ghcdebug-stub, "
                        "which reports its own layout",
                        untested, misfit);
    gd_notice(frozen->source.env, "%s; its heap passed the checks of the layout", untested);
    program->trusted = true;
    return NULL;
}

struct ghcdebug_error *gd_frozen_settle(struct gd_frozen *frozen, const struct gd_state *state,
                                        const GArray *threads, struct gd_extent stable_pointers)
{
    struct settling settling = {.frozen = frozen};
    struct gd_memory memory;
    gd_memory_init(&memory, frozen->program->memory.arch, &frozen->source.layout, peek, region,
                   &settling);
    frozen->stable_pointers = stable_pointers;
    gd_runtime_roots(&frozen->program->runtime, &memory, state, frozen->settled.roots);
    if (uses_nonmoving(frozen, &memory))
        frozen->source.facts.way |= GHCDEBUG_WAY_NONMOVING;
    bool settled = settle_running(frozen->program, &memory, state, threads, &frozen->settled);
    frozen->source.doubts = (const void *)frozen->settled.doubts->data;
    frozen->source.doubt_count = frozen->settled.doubts->len;
    if (frozen->source.doubt_count)
        frozen->source.facts.lacks |= GHCDEBUG_LACKS_EXACT_STACKS;
    if (settled && !settling.failure && !frozen->program->trusted)
        settling.failure = check_layout(&settling, &memory, state);
    gd_memory_deinit(&memory);
    if (settled || settling.failure)
        return settling.failure;
    return gd_error(GHCDEBUG_ERR_REFUSED,
                    "a thread of %s was caught running, with its stack in no state to be read; try "
                    "again at another moment",
                    frozen->source.facts.program);
}
