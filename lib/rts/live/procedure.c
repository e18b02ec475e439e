#include "rts/live/procedure.h"

#define MOST_CODE_BYTES (256 * UINT64_C(1024))
/* Machine code seldom has several such small numbers in a row. */
#define MOST_FREE_VARIABLES 1024
#define MOST_ARITY 256
#define MOST_ARGUMENT_TYPE 32

static bool takes_arguments(struct gd_memory *memory, uint64_t pointer)
{
    struct {
        uint32_t type, arity;
    } extra;
    return gd_peek(memory, pointer - memory->access.layout->info_size - sizeof extra, &extra,
                   sizeof extra) &&
           extra.type <= MOST_ARGUMENT_TYPE && extra.arity >= 1 && extra.arity <= MOST_ARITY;
}

static bool begins_procedure(struct gd_memory *memory, uint64_t pointer, uint32_t type)
{
    struct {
        uint32_t pointers, others;
    } fields;
    return type >= GHCDEBUG_FUN && type <= GHCDEBUG_THUNK_STATIC &&
           gd_peek(memory, pointer - 2 * GD_WORD, &fields, sizeof fields) &&
           fields.pointers <= MOST_FREE_VARIABLES && fields.others <= MOST_FREE_VARIABLES &&
           (type > GHCDEBUG_FUN_STATIC || takes_arguments(memory, pointer));
}

uint64_t gd_find_procedure(struct gd_memory *memory, uint64_t address, uint64_t floor)
{
    /* The last word of an info table begins with its type. */
    uint64_t words[GD_BLOCK / GD_WORD];
    for (uint64_t end = gd_untag(address); end > floor && address - end < MOST_CODE_BYTES;) {
        size_t count = MIN(G_N_ELEMENTS(words), (end - floor) / GD_WORD);
        if (!count || !gd_peek(memory, end - count * GD_WORD, words, count * GD_WORD))
            break;
        for (; count; count--, end -= GD_WORD) {
            if (begins_procedure(memory, end, (uint32_t)words[count - 1]))
                return end;
        }
    }
    return 0;
}
