/* The numbers that differ between runtimes, by their names on the wire and in snapshots.
 * All are bytes: a size, or a field's offset from the start of its struct. */
#ifndef GD_PROTOCOL_LAYOUT_FIELDS_H
#define GD_PROTOCOL_LAYOUT_FIELDS_H

#define GD_LAYOUT_FIELDS(X)                                                                        \
    X(header_size)   /* sizeof(StgHeader) */                                                       \
    X(info_size)     /* sizeof(StgInfoTable) */                                                    \
    X(srt_word_size) /* Below an info table: 8 on aarch64 before GHC 9.6, and otherwise 0. */      \
    X(tso_size)                                                                                    \
    X(tso_link)                                                                                    \
    X(tso_global_link)                                                                             \
    X(tso_stack)                                                                                   \
    X(tso_what_next)   /* 16 bits */                                                               \
    X(tso_why_blocked) /* Its low 16 bits hold every value. */                                     \
    X(tso_block_info)                                                                              \
    X(tso_id)                                                                                      \
    X(tso_id_size)                                                                                 \
    X(tso_trec)                                                                                    \
    X(tso_label) /* 0 before GHC 9.6 */                                                            \
    X(tso_blocked_exceptions)                                                                      \
    X(tso_bq)                                                                                      \
    X(stack_size) /* 32 bits, counting words */                                                    \
    X(stack_sp)                                                                                    \
    X(stack_payload)                                                                               \
    X(weak_cfinalizers)                                                                            \
    X(weak_key)                                                                                    \
    X(weak_value)                                                                                  \
    X(weak_finalizer)                                                                              \
    X(weak_link)                                                                                   \
    X(trec_entry_size) /* One word more in the threaded runtime. */                                \
    X(bdescr_free)                                                                                 \
    X(bdescr_link)                                                                                 \
    X(bdescr_gen)                                                                                  \
    X(bdescr_gen_no) /* 16 bits */                                                                 \
    X(bdescr_flags)  /* 16 bits */                                                                 \
    X(bdescr_blocks) /* 32 bits */

#endif
