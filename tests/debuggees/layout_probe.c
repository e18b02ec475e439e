/* Prints, from a compiler's own headers, the numbers that our tables hold for its series. */
#include "Rts.h"

#include <stddef.h>
#include <stdio.h>

#define SHOW(name, value) printf("%s %zu\n", #name, (size_t)(value))

static void show_closures(void)
{
    SHOW(header_size, sizeof(StgHeader));
    SHOW(info_size, sizeof(StgInfoTable));
    SHOW(srt_word_size, sizeof(StgRetInfoTable) - sizeof(StgInfoTable));
    SHOW(tso_size, sizeof(StgTSO));
    SHOW(tso_link, offsetof(StgTSO, _link));
    SHOW(tso_global_link, offsetof(StgTSO, global_link));
    SHOW(tso_stack, offsetof(StgTSO, stackobj));
    SHOW(tso_what_next, offsetof(StgTSO, what_next));
    SHOW(tso_why_blocked, offsetof(StgTSO, why_blocked));
    SHOW(tso_block_info, offsetof(StgTSO, block_info));
    SHOW(tso_id, offsetof(StgTSO, id));
    SHOW(tso_id_size, sizeof(StgThreadID));
    SHOW(tso_trec, offsetof(StgTSO, trec));
#if __GLASGOW_HASKELL__ >= 906
    SHOW(tso_label, offsetof(StgTSO, label));
#else
    SHOW(tso_label, 0);
#endif
    SHOW(tso_blocked_exceptions, offsetof(StgTSO, blocked_exceptions));
    SHOW(tso_bq, offsetof(StgTSO, bq));
    SHOW(stack_size, offsetof(StgStack, stack_size));
    SHOW(stack_sp, offsetof(StgStack, sp));
    SHOW(stack_payload, offsetof(StgStack, stack));
    SHOW(weak_cfinalizers, offsetof(StgWeak, cfinalizers));
    SHOW(weak_key, offsetof(StgWeak, key));
    SHOW(weak_value, offsetof(StgWeak, value));
    SHOW(weak_finalizer, offsetof(StgWeak, finalizer));
    SHOW(weak_link, offsetof(StgWeak, link));
    SHOW(trec_entry_size, sizeof(TRecEntry));
}

static void show_storage(void)
{
    SHOW(bdescr_free, offsetof(bdescr, free));
    SHOW(bdescr_link, offsetof(bdescr, link));
    SHOW(bdescr_gen, offsetof(bdescr, gen));
    SHOW(bdescr_gen_no, offsetof(bdescr, gen_no));
    SHOW(bdescr_flags, offsetof(bdescr, flags));
    SHOW(bdescr_blocks, offsetof(bdescr, blocks));
    SHOW(generation_blocks, offsetof(generation, blocks));
    SHOW(generation_block_count, offsetof(generation, n_blocks));
    SHOW(generation_word_count, offsetof(generation, n_words));
    SHOW(generation_threads, offsetof(generation, threads));
    SHOW(generation_weak_list, offsetof(generation, weak_ptr_list));
    SHOW(generation_to, offsetof(generation, to));
    SHOW(generation_old_blocks, offsetof(generation, old_blocks));
    SHOW(generation_old_threads, offsetof(generation, old_threads));
    SHOW(generation_size, sizeof(generation));
}

#include "DerivedConstants.h"

/* A capability's struct is private. Its other fields are placed by their public neighbours. */
static void show_capability(void)
{
    const size_t registers = OFFSET_Capability_r;
    SHOW(capability_registers, registers);
    SHOW(capability_thread, registers + offsetof(StgRegTable, rCurrentTSO));
    SHOW(capability_nursery, registers + offsetof(StgRegTable, rNursery));
    SHOW(capability_nursery_block, registers + offsetof(StgRegTable, rCurrentNursery));
    SHOW(capability_number, OFFSET_Capability_no);
    SHOW(capability_task, OFFSET_Capability_no + 8);
    SHOW(capability_in_haskell, OFFSET_Capability_no + 16);
    SHOW(capability_run_queue, OFFSET_Capability_mut_lists - 40);
    SHOW(capability_calls, OFFSET_Capability_mut_lists - 16);
    SHOW(capability_weak_list, OFFSET_Capability_weak_ptr_list_hd);
#ifdef THREADED_RTS
    SHOW(capability_inbox, OFFSET_Capability_sparks - 16);
#else
    SHOW(capability_inbox, 0);
#endif
}

int main(void)
{
    show_closures();
    show_storage();
    show_capability();
    return 0;
}
