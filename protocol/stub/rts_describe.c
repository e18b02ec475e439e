#define _GNU_SOURCE 1
#include <Rts.h>

#include "layout_fields.h"
#include "rts.h"

#include <stdlib.h>

#if defined(__linux__) && defined(__x86_64__)
#define ARCHITECTURE "x86-64"
#elif defined(__linux__) && defined(__AARCH64EL__)
#define ARCHITECTURE "aarch64"
#else
#error "ghcdebug-stub needs Linux on x86-64 or aarch64"
#endif

#define HAS_IPE (__GLASGOW_HASKELL__ >= 902)
#define MAX_NAME 4096

extern int is_debugged(void) GDS_OPTIONAL(rts_isDebugged);
extern void check_sanity(void) GDS_OPTIONAL(checkSanity);

bool gds_runtime_threaded(void)
{
    return rtsSupportsBoundThreads();
}

uint64_t gds_runtime_heap_size(void)
{
    return mblocks_allocated * MBLOCK_SIZE;
}

/* These fields come before any whose place depends on -threaded. */
void gds_runtime_count(struct gds_group reply)
{
    uint64_t small = 0, large = 0, large_room = 0;
    for (const generation *each = g0;; each = each->to) {
        small += each->n_words * sizeof(W_);
        large += each->n_large_words * sizeof(W_) + each->n_compact_blocks * BLOCK_SIZE;
        large_room += (each->n_large_blocks + each->n_compact_blocks) * BLOCK_SIZE;
        if (each == oldest_gen)
            break;
    }
    const GC_FLAGS *flags = &RtsFlags.GcFlags;
    gds_pack_uint(gds_field(reply, "small"), small);
    gds_pack_uint(gds_field(reply, "large"), large);
    gds_pack_uint(gds_field(reply, "large_room"), large_room);
    gds_pack_uint(gds_field(reply, "generations"), flags->generations);
    gds_pack_uint(gds_field(reply, "majors"), oldest_gen->collections);
    gds_pack_uint(gds_field(reply, "max_heap"), (uint64_t)flags->maxHeapSize * BLOCK_SIZE);
    gds_pack_uint(gds_field(reply, "nursery"),
                  (uint64_t)flags->minAllocAreaSize * BLOCK_SIZE * enabled_capabilities);
}

static void pack_layout(struct gds_group map)
{
#define MEMBER(name) size_t name;
    const struct {
        GD_LAYOUT_FIELDS(MEMBER)
    } layout = {
        .header_size = sizeof(StgHeader),
        .info_size = sizeof(StgInfoTable),
        .srt_word_size = sizeof(StgRetInfoTable) - sizeof(StgInfoTable),
        .tso_size = sizeof(StgTSO),
        .tso_link = offsetof(StgTSO, _link),
        .tso_global_link = offsetof(StgTSO, global_link),
        .tso_stack = offsetof(StgTSO, stackobj),
        .tso_what_next = offsetof(StgTSO, what_next),
        .tso_why_blocked = offsetof(StgTSO, why_blocked),
        .tso_block_info = offsetof(StgTSO, block_info),
        .tso_id = offsetof(StgTSO, id),
        .tso_id_size = sizeof(StgThreadID),
        .tso_trec = offsetof(StgTSO, trec),
#if __GLASGOW_HASKELL__ >= 906
        .tso_label = offsetof(StgTSO, label),
#endif
        .tso_blocked_exceptions = offsetof(StgTSO, blocked_exceptions),
        .tso_bq = offsetof(StgTSO, bq),
        .stack_size = offsetof(StgStack, stack_size),
        .stack_sp = offsetof(StgStack, sp),
        .stack_payload = offsetof(StgStack, stack),
        .weak_cfinalizers = offsetof(StgWeak, cfinalizers),
        .weak_key = offsetof(StgWeak, key),
        .weak_value = offsetof(StgWeak, value),
        .weak_finalizer = offsetof(StgWeak, finalizer),
        .weak_link = offsetof(StgWeak, link),
        .trec_entry_size =
            gds_runtime_threaded() ? gds_threaded_trec_entry_size : sizeof(TRecEntry),
        .bdescr_free = offsetof(bdescr, free),
        .bdescr_link = offsetof(bdescr, link),
        .bdescr_gen = offsetof(bdescr, gen),
        .bdescr_gen_no = offsetof(bdescr, gen_no),
        .bdescr_flags = offsetof(bdescr, flags),
        .bdescr_blocks = offsetof(bdescr, blocks),
    };
#define PACK(name) gds_pack_uint(gds_field(map, #name), layout.name);
    GD_LAYOUT_FIELDS(PACK)
}

void gds_runtime_describe(struct gds_group reply)
{
    gds_pack_string(gds_field(reply, "architecture"), ARCHITECTURE);
    gds_pack_uint(gds_field(reply, "ghc"), __GLASGOW_HASKELL__);
    gds_pack_uint(gds_field(reply, "ghc_patch"), __GLASGOW_HASKELL_PATCHLEVEL1__);
    gds_pack_bool(gds_field(reply, "threaded"), gds_runtime_threaded());
    gds_pack_bool(gds_field(reply, "profiled"), rts_isProfiled());
    gds_pack_bool(gds_field(reply, "dynamic"), rts_isDynamic());
    gds_pack_bool(gds_field(reply, "debug"), is_debugged ? is_debugged() : check_sanity != NULL);
    gds_pack_bool(gds_field(reply, "nonmoving"), RtsFlags.GcFlags.useNonmoving);
    gds_pack_bool(gds_field(reply, "ipe"), HAS_IPE);
    pack_layout(gds_pack_map(gds_field(reply, "layout")));
}

#if HAS_IPE
static void pack_name_part(struct gds_group reply, const char *key, const char *text)
{
    char cut[MAX_NAME];
    if (text && *text && snprintf(cut, sizeof cut, "%s", text) > 0)
        gds_pack_string(gds_field(reply, key), cut);
}

#if __GLASGOW_HASKELL__ == 902
static int compare_entries(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)(*(const InfoProvEnt *const *)a)->info;
    uintptr_t right = (uintptr_t)(*(const InfoProvEnt *const *)b)->info;
    return (left > right) - (left < right);
}

/* This runtime's lookupIPE goes through the whole list each time, so we sort it once. Loading more
 * code adds to its head, and nothing leaves it. Calls come one at a time. */
static const InfoProvEnt *find_entry(StgInfoTable *info)
{
    static const InfoProvEnt **sorted, *sorted_head;
    static size_t count;
    const InfoProvEnt *head = IPE_LIST;
    if (head != sorted_head) {
        size_t length = 0;
        for (const InfoProvEnt *entry = head; entry; entry = entry->link)
            length++;
        const InfoProvEnt **larger = realloc(sorted, (length + 1) * sizeof(void *));
        if (!larger)
            return lookupIPE(info);
        sorted = larger;
        sorted_head = head;
        for (count = 0; count < length; head = head->link)
            sorted[count++] = head;
        qsort(sorted, count, sizeof(void *), compare_entries);
    }
    const InfoProvEnt *key = &(InfoProvEnt){.info = info};
    const InfoProvEnt **found =
        count ? bsearch(&key, sorted, count, sizeof(void *), compare_entries) : NULL;
    return found ? *found : NULL;
}
#else
#define find_entry lookupIPE
#endif

static bool look_up(uint64_t address, InfoProvEnt *out)
{
#if __GLASGOW_HASKELL__ >= 910
    return lookupIPE((StgInfoTable *)address, out);
#else
    const InfoProvEnt *entry = find_entry((StgInfoTable *)address);
    if (entry)
        *out = *entry;
    return entry != NULL;
#endif
}

void gds_runtime_name(struct gds_group reply, uint64_t address)
{
    /* The first lookup builds a table, which a second, or a fork, would find half built. */
    InfoProvEnt entry;
    gds_defer_forks();
    bool found = look_up(address, &entry);
    gds_allow_forks();
    if (!found)
        return;
    pack_name_part(reply, "module", entry.prov.module);
    pack_name_part(reply, "label", entry.prov.label);
    pack_name_part(reply, "type", entry.prov.ty_desc);
#if __GLASGOW_HASKELL__ >= 910
    pack_name_part(reply, "package", entry.prov.unit_id);
#endif
#if __GLASGOW_HASKELL__ >= 906
    char location[MAX_NAME];
    if (*entry.prov.src_file &&
        snprintf(location, sizeof location, "%s:%s", entry.prov.src_file, entry.prov.src_span) > 0)
        pack_name_part(reply, "location", location);
#else
    pack_name_part(reply, "location", entry.prov.srcloc);
#endif
}
#else
void gds_runtime_name(struct gds_group reply, uint64_t address)
{
    (void)reply;
    (void)address;
}
#endif
