#include "rts/live/runtime.h"

#include "rts/block.h"
#include "rts/series.h"

#define MOST_CAPABILITIES 4096
#define MOST_CANDIDATES 64
#define FIRST_TABLE_ENTRIES 64
#define MOST_TABLE_ENTRIES (UINT64_C(1) << 31)
/* The runtime makes more stable pointers than this, to its own static closures, as it starts. */
#define LEAST_STATIC_ENTRIES 8

const char *const gd_variable_names[GD_VARIABLE_COUNT] = {
    [GD_VARIABLE_CAPABILITIES] = "capabilities",
    [GD_VARIABLE_STABLE_POINTERS] = "stable_ptr_table",
    [GD_VARIABLE_DYNAMIC_CAFS] = "dyn_caf_list",
    [GD_VARIABLE_REVERTIBLE_CAFS] = "revertible_caf_list",
    [GD_VARIABLE_NONMOVING_WEAKS] = "nonmoving_weak_ptr_list",
    [GD_VARIABLE_HIGH_WATER_MARK] = "mblock_high_watermark",
};

struct search {
    struct gd_runtime *runtime;
    struct gd_memory *memory;
};

struct ghcdebug_error *gd_runtime_init(struct gd_runtime *runtime, const struct gd_build *build)
{
    *runtime = (struct gd_runtime){
        .build = *build,
        .variables = g_array_new(false, false, sizeof(struct gd_extent)),
        .capability_variables = g_array_new(false, false, sizeof(uint64_t)),
        .stable_pointer_variables = g_array_new(false, false, sizeof(uint64_t)),
    };
    if (!build->version)
        return gd_error(GHCDEBUG_ERR_UNSUPPORTED,
                        "the runtime does not say which GHC built it; build the program with "
                        "ghcdebug-stub, which reports its own layout");
    const struct gd_series *series;
    GD_TRY(gd_series_nearest(build->version, build->patch, &series));
    GD_TRY(gd_runtime_layout_of(build, &runtime->offsets));
    GD_TRY(gd_layout_of_series(series->version, build->way, &runtime->layout));
    runtime->layout.srt_word_size = build->version < build->arch->inline_srt_since ? GD_WORD : 0;
    return NULL;
}

void gd_runtime_deinit(struct gd_runtime *runtime)
{
    g_clear_pointer(&runtime->variables, g_array_unref);
    g_clear_pointer(&runtime->capability_variables, g_array_unref);
    g_clear_pointer(&runtime->stable_pointer_variables, g_array_unref);
}

uint32_t gd_peek_block_flags(const struct gd_runtime *runtime, struct gd_memory *memory,
                             uint64_t address)
{
    uint16_t flags;
    uint64_t field = gd_descriptor_of(address) + runtime->layout.bdescr_flags;
    return gd_peek(memory, field, &flags, sizeof flags) ? gd_block_flags(flags) : 0;
}

static void each_variable(const struct gd_runtime *runtime, struct gd_memory *memory,
                          gd_word_fn *each, void *context)
{
    for (guint i = 0; i < runtime->variables->len; i++)
        gd_each_word(memory, g_array_index(runtime->variables, struct gd_extent, i), each, context);
}

void gd_each_candidate(const struct gd_runtime *runtime, struct gd_memory *memory,
                       enum gd_variable variable, gd_word_fn *each, void *context)
{
    uint64_t symbol = runtime->symbols[variable];
    if (symbol)
        gd_each_word(memory, (struct gd_extent){symbol, symbol + GD_WORD}, each, context);
    else
        each_variable(runtime, memory, each, context);
}

/* A library's variable may have been moved into the program, which leaves its symbol behind. */
static void find_variable(struct search *search, enum gd_variable variable, gd_word_fn *consider,
                          GArray *found_at)
{
    g_array_set_size(found_at, 0);
    gd_each_candidate(search->runtime, search->memory, variable, consider, search);
    if (!found_at->len && search->runtime->symbols[variable])
        each_variable(search->runtime, search->memory, consider, search);
}

/* A capability begins with the eager black hole's info pointer and two code addresses. */
static bool is_capability(const struct gd_runtime *runtime, struct gd_memory *memory,
                          uint64_t address, uint32_t number)
{
    uint64_t head[3];
    uint32_t its_number;
    return address % GD_WORD == 0 && gd_peek(memory, address, head, sizeof head) &&
           memory->region(memory->context, head[1]) == GD_REGION_CODE &&
           memory->region(memory->context, head[2]) == GD_REGION_CODE &&
           gd_peek_info_type(memory, head[0]) == GHCDEBUG_BLACKHOLE &&
           gd_peek(memory, address + runtime->offsets.capability_number, &its_number,
                   sizeof its_number) &&
           its_number == number;
}

/* The variable is the array in some releases, and points to it in others. */
static uint64_t capability_array(const struct gd_runtime *runtime, struct gd_memory *memory,
                                 uint64_t at, uint64_t word)
{
    if (is_capability(runtime, memory, word, 0))
        return at;
    return is_capability(runtime, memory, gd_peek_word(memory, word), 0) ? word : 0;
}

static void consider_capabilities(void *context, uint64_t at, uint64_t word)
{
    struct search *search = context;
    GArray *found_at = search->runtime->capability_variables;
    if (word % GD_WORD == 0 && found_at->len < MOST_CANDIDATES &&
        capability_array(search->runtime, search->memory, at, word))
        g_array_append_val(found_at, at);
}

static GArray *capabilities_at(const struct gd_runtime *runtime, struct gd_memory *memory,
                               uint64_t at)
{
    GArray *found = g_array_new(false, false, sizeof(uint64_t));
    uint64_t array = capability_array(runtime, memory, at, gd_peek_word(memory, at));
    while (array && found->len < MOST_CAPABILITIES) {
        uint64_t address = gd_peek_word(memory, array + found->len * GD_WORD);
        if (!is_capability(runtime, memory, address, found->len))
            break;
        g_array_append_val(found, address);
    }
    return found;
}

/* Other variables lead to the first capability too, but only one leads to them all. */
GArray *gd_list_capabilities(const struct gd_runtime *runtime, struct gd_memory *memory)
{
    GArray *longest = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < runtime->capability_variables->len; i++) {
        GArray *found = capabilities_at(runtime, memory,
                                        g_array_index(runtime->capability_variables, uint64_t, i));
        bool longer = found->len > longest->len;
        g_array_unref(longer ? longest : found);
        longest = longer ? found : longest;
    }
    return longest;
}

uint64_t gd_locate_capabilities(struct gd_runtime *runtime, struct gd_memory *memory)
{
    find_variable(&(struct search){runtime, memory}, GD_VARIABLE_CAPABILITIES,
                  consider_capabilities, runtime->capability_variables);
    g_autoptr(GArray) capabilities = gd_list_capabilities(runtime, memory);
    if (!capabilities->len)
        return 0;
    uint64_t field = g_array_index(capabilities, uint64_t, 0) + runtime->offsets.capability_nursery;
    uint64_t descriptor = gd_peek_word(memory, gd_peek_word(memory, field));
    uint64_t block = gd_peek_word(memory, descriptor);
    return gd_descriptor_of(block) == descriptor ? block : 0;
}

struct table_scan {
    uint64_t table;
    uint64_t last_link; /* The highest address on the free list. */
    unsigned nulls, statics;
};

/* An entry is a closure or a link of the free list, which ends with the table's only NULL. */
static bool accept_entry(const struct gd_runtime *runtime, struct gd_memory *memory,
                         struct table_scan *scan, uint64_t entry, uint64_t entries)
{
    if (!entry)
        return ++scan->nulls <= 2;
    if (gd_within(runtime->heap, entry))
        return true;
    if (memory->region(memory->context, entry) != GD_REGION_OTHER) {
        scan->statics++;
        return true;
    }
    uint64_t index = (entry - scan->table) / GD_WORD;
    /* The runtime's own linker puts static closures outside any module. */
    if (index >= 2 * entries && gd_peek_type(memory, entry) != GHCDEBUG_INVALID_OBJECT)
        return true;
    scan->last_link = MAX(scan->last_link, entry);
    return entry % GD_WORD == 0 && index < MOST_TABLE_ENTRIES;
}

/* Accepts the entries from `first` to `entries`. */
static bool accept_entries(const struct gd_runtime *runtime, struct gd_memory *memory,
                           struct table_scan *scan, uint64_t first, uint64_t entries)
{
    uint64_t words[1024];
    while (first < entries) {
        size_t count = MIN(entries - first, G_N_ELEMENTS(words));
        if (!gd_peek(memory, scan->table + first * GD_WORD, words, count * GD_WORD))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!accept_entry(runtime, memory, scan, words[i], entries))
                return false;
        }
        first += count;
    }
    return true;
}

static bool begins_like_table(const struct gd_runtime *runtime, struct gd_memory *memory,
                              struct table_scan *scan)
{
    return scan->table % GD_WORD == 0 && !gd_within(runtime->heap, scan->table) &&
           memory->region(memory->context, scan->table) == GD_REGION_OTHER &&
           accept_entries(runtime, memory, scan, 0, FIRST_TABLE_ENTRIES) &&
           scan->statics >= LEAST_STATIC_ENTRIES;
}

/* The table doubles as it grows, and what follows it is no entry. */
static uint64_t table_entries(const struct gd_runtime *runtime, struct gd_memory *memory,
                              uint64_t table)
{
    struct table_scan scan = {.table = table};
    uint64_t whole = 0;
    bool accepted = begins_like_table(runtime, memory, &scan);
    for (uint64_t entries = FIRST_TABLE_ENTRIES; accepted; entries *= 2) {
        whole = scan.last_link < table + entries * GD_WORD ? entries : 0;
        accepted = entries < MOST_TABLE_ENTRIES &&
                   accept_entries(runtime, memory, &scan, entries, 2 * entries);
    }
    return whole;
}

static void consider_table(void *context, uint64_t at, uint64_t word)
{
    struct search *search = context;
    GArray *found_at = search->runtime->stable_pointer_variables;
    struct table_scan scan = {.table = word};
    if (found_at->len < MOST_CANDIDATES &&
        begins_like_table(search->runtime, search->memory, &scan) &&
        gd_peek_type(search->memory, gd_peek_word(search->memory, word)) != GHCDEBUG_INVALID_OBJECT)
        g_array_append_val(found_at, at);
}

bool gd_locate_stable_pointers(struct gd_runtime *runtime, struct gd_memory *memory)
{
    find_variable(&(struct search){runtime, memory}, GD_VARIABLE_STABLE_POINTERS, consider_table,
                  runtime->stable_pointer_variables);
    return runtime->stable_pointer_variables->len > 0;
}

/* The smaller tables that it has outgrown are kept until the next collection. */
struct gd_extent gd_stable_pointer_table(const struct gd_runtime *runtime, struct gd_memory *memory)
{
    struct gd_extent largest = {0};
    for (guint i = 0; i < runtime->stable_pointer_variables->len; i++) {
        uint64_t table =
            gd_peek_word(memory, g_array_index(runtime->stable_pointer_variables, uint64_t, i));
        uint64_t size = table_entries(runtime, memory, table) * GD_WORD;
        if (size > largest.end - largest.start)
            largest = (struct gd_extent){table, table + size};
    }
    return largest;
}
