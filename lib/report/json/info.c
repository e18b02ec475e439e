/* What a heap is, and what its source cannot tell. */
#include "base/error.h"
#include "base/json.h"

#include <ghcdebug/heap.h>
#include <ghcdebug/names.h>
#include <ghcdebug/snapshot.h>

/* By bit, from the lowest. */
static const char *const ways[] = {"threaded", "profiled", "dynamic", "debug", "nonmoving", NULL};
static const char *const lacks[] = {"block-detail", "root-kinds", "weak-list",
                                    "saved",        "payloads",   "symbols",
                                    "exact-stacks", "returned",   NULL};

static void put_bits(GString *json, const char *name, const char *const *names, uint64_t bits)
{
    GD_JSON_ARRAY (json, name)
        for (; *names; names++, bits >>= 1)
            if (bits & 1)
                GD_JSON(json, NULL, *names);
}

struct ghcdebug_error *ghcdebug_heap_info_json(struct ghcdebug_heap *heap, char **out)
{
    const struct ghcdebug_facts *facts = ghcdebug_heap_facts(heap);
    const struct ghcdebug_snapshot_summary *snapshot = ghcdebug_heap_snapshot_summary(heap);
    g_autofree char *ghc = ghcdebug_facts_ghc(facts), *time = ghcdebug_facts_time(facts);
    uint64_t block_size;
    GD_TRY(ghcdebug_heap_block_size(heap, &block_size));
    const struct ghcdebug_symbols *symbols;
    GD_TRY(ghcdebug_heap_symbols(heap, &symbols));
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, facts, origin, program);
    GD_JSON(json, "ghc", ghc);
    put_bits(json, "way", ways, facts->way);
    GD_JSON(json, "timestamp", time);
    GD_JSON_FIELDS(json, facts, pid, rss, architecture);
    GD_JSON(json, "block_size", block_size);
    put_bits(json, "lacks", lacks, facts->lacks | (symbols->missing ? GHCDEBUG_LACKS_SYMBOLS : 0));
    GD_JSON_FIELDS(json, symbols, build_id, debug_link);
    GD_JSON(json, "symbol_file", symbols->file);
    gd_json_bool(json, "redacted", facts->lacks & GHCDEBUG_LACKS_PAYLOADS);
    if (snapshot)
        GD_JSON_FIELDS(json, snapshot, taken_from, format_version, file_size, count, size, complete,
                       missed, problem);
    *out = gd_json_end(json);
    return NULL;
}
