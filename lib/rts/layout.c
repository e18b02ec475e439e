#include "rts/layout.h"

#include "rts/series.h"

#include <ghcdebug/heap.h>

static struct gd_layout layout_of(const struct gd_tso_layout *tso, uint64_t way)
{
    uint32_t profiling = way & GHCDEBUG_WAY_PROFILED ? 16 : 0, header = 8 + profiling;
    uint32_t trec = header + tso->trec, label = tso->has_label ? 8 : 0;
    return (struct gd_layout){
        .header_size = header,
        .info_size = 16 + profiling,
        .tso_size = header + tso->size + (profiling ? 8 : 0),
        .tso_link = header,
        .tso_global_link = header + 8,
        .tso_stack = header + 16,
        .tso_what_next = header + 24,
        .tso_why_blocked = header + tso->why_blocked,
        .tso_block_info = header + tso->block_info,
        .tso_id = header + tso->block_info + 8,
        .tso_id_size = tso->id_size,
        .tso_trec = trec,
        .tso_label = label ? trec + 8 : 0,
        .tso_blocked_exceptions = trec + label + 8,
        .tso_bq = trec + label + 16,
        .stack_size = header,
        .stack_sp = header + 8,
        .stack_payload = header + 16,
        .weak_cfinalizers = header,
        .weak_key = header + 8,
        .weak_value = header + 16,
        .weak_finalizer = header + 24,
        .weak_link = header + 32,
        .trec_entry_size = way & GHCDEBUG_WAY_THREADED ? 32 : 24,
        .bdescr_free = 8,
        .bdescr_link = 16,
        .bdescr_gen = 32,
        .bdescr_gen_no = 40,
        .bdescr_flags = 46,
        .bdescr_blocks = 48,
    };
}

struct ghcdebug_error *gd_layout_of_series(uint32_t ghc_version, uint64_t way,
                                           struct gd_layout *out)
{
    const struct gd_series *series;
    GD_TRY(gd_series_of(ghc_version, 0, &series));
    *out = layout_of(series->tso, way);
    return NULL;
}

static bool all_fit(const uint32_t *offsets, size_t count, uint64_t size)
{
    for (size_t i = 0; i < count; i++) {
        if (offsets[i] + GD_WORD > size)
            return false;
    }
    return true;
}

#define FIT(size, ...)                                                                             \
    all_fit((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t), size)

struct ghcdebug_error *gd_layout_check(const struct gd_layout *l)
{
    bool sizes =
        (l->header_size == 8 || l->header_size == 24) && l->info_size == l->header_size + 8 &&
        (!l->srt_word_size || l->srt_word_size == GD_WORD) && l->tso_size <= GD_MOST_STRUCT_BYTES &&
        l->stack_payload <= GD_MOST_STRUCT_BYTES && l->stack_payload % GD_WORD == 0 &&
        l->tso_id_size <= GD_WORD && (l->trec_entry_size == 24 || l->trec_entry_size == 32);
    if (sizes &&
        FIT(l->tso_size, l->tso_link, l->tso_global_link, l->tso_stack, l->tso_what_next,
            l->tso_why_blocked, l->tso_block_info, l->tso_id, l->tso_trec, l->tso_label,
            l->tso_blocked_exceptions, l->tso_bq) &&
        FIT(l->stack_payload, l->stack_size, l->stack_sp) &&
        FIT(l->header_size + 5 * GD_WORD, l->weak_cfinalizers, l->weak_key, l->weak_value,
            l->weak_finalizer, l->weak_link) &&
        FIT(GD_BDESCR_SIZE, l->bdescr_free, l->bdescr_link, l->bdescr_gen, l->bdescr_gen_no,
            l->bdescr_flags, l->bdescr_blocks))
        return NULL;
    return gd_error(
        GHCDEBUG_ERR_UNSUPPORTED,
        "the runtime's layout is not that of a 64-bit GHC that we know; upgrade ghcdebug");
}
