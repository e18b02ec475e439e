/* The input builds closures of the kinds that show and duplicates take apart, wired at random.
 * Each takes one byte for its kind and one for each word. */
#include "../fuzz.h"
#include "base/cursor.h"
#include "fake_heap.h"

#include <ghcdebug.h>
#include <glib.h>

#define CLOSURES 24

static const struct kind {
    const char *name;
    enum ghcdebug_type type;
    uint32_t pointers, words;
} kinds[] = {
    {"ghc-prim:GHC.Types.:", GHCDEBUG_CONSTR, 2, 0},
    {"ghc-prim:GHC.Types.[]", GHCDEBUG_CONSTR, 0, 1},
    {"ghc-prim:GHC.Types.C#", GHCDEBUG_CONSTR, 0, 1},
    {"ghc-prim:GHC.Types.D#", GHCDEBUG_CONSTR, 0, 1},
    {"ghc-prim:GHC.Tuple.(,)", GHCDEBUG_CONSTR, 2, 0},
    {"ghc-bignum:GHC.Num.Integer.IN", GHCDEBUG_CONSTR, 1, 0},
    {"base:GHC.Real.:%", GHCDEBUG_CONSTR, 2, 0},
    {"base:GHC.STRef.STRef", GHCDEBUG_CONSTR, 1, 0},
    {"base:GHC.ForeignPtr.PlainPtr", GHCDEBUG_CONSTR, 1, 0},
    {"text-1.2:Data.Text.Internal.Text", GHCDEBUG_CONSTR, 1, 2},
    {"text-2.0:Data.Text.Internal.Lazy.Chunk", GHCDEBUG_CONSTR, 2, 2},
    {"bytestring:Data.ByteString.Internal.PS", GHCDEBUG_CONSTR, 1, 3},
    {"bytestring:Data.ByteString.Lazy.Internal.Chunk", GHCDEBUG_CONSTR, 2, 2},
    {"containers:Data.Map.Internal.Bin", GHCDEBUG_CONSTR, 4, 1},
    {"containers:Data.Map.Internal.Tip", GHCDEBUG_CONSTR, 0, 1},
    {"containers:Data.IntMap.Internal.Bin", GHCDEBUG_CONSTR, 2, 2},
    {"containers:Data.IntMap.Internal.Tip", GHCDEBUG_CONSTR, 1, 1},
    {"main:Main.Rec", GHCDEBUG_CONSTR, 3, 2},
    {NULL, GHCDEBUG_MVAR_CLEAN, 3, 0},
    {NULL, GHCDEBUG_IND, 1, 0},
    {NULL, GHCDEBUG_ARR_WORDS, 0, 4},
};

/* A small number, an address near a closure, or a word with high bits. */
static uint64_t word_of(uint8_t byte, const uint64_t *closures)
{
    if (byte < 0x80)
        return byte;
    return byte < 0xc0 ? closures[byte % CLOSURES] + 2 * GD_WORD
                       : byte * UINT64_C(0x0101f0d8dc01e1f1);
}

static void build(struct fake_heap *fake, struct gd_cursor *input, uint64_t closures[CLOSURES])
{
    for (size_t i = 0; i < CLOSURES; i++)
        closures[i] = fake_closure(fake, 0, 0, 5);
    for (size_t i = 0; i < CLOSURES; i++) {
        const struct kind *kind = &kinds[gd_take_le(input, 1) % G_N_ELEMENTS(kinds)];
        uint64_t info = fake_info(fake, kind->type, kind->pointers, kind->words, kind->name, 0);
        fake_write(fake, closures[i], &info, sizeof info);
        for (size_t word = 0; word < kind->pointers + kind->words; word++) {
            uint8_t byte = gd_take_le(input, 1);
            fake_set(fake, closures[i], word,
                     word < kind->pointers ? closures[byte % CLOSURES] : word_of(byte, closures));
        }
        fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, closures[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_heap *fake = fake_heap_new(1);
    uint64_t closures[CLOSURES];
    build(fake, &(struct gd_cursor){.at = data, .left = size}, closures);
    struct ghcdebug_target_opts target = {.size = sizeof target, .threads = 1};
    struct ghcdebug_heap *heap = fake_open(fake, &target);
    for (size_t i = 0; i < CLOSURES; i++) {
        struct ghcdebug_show_opts opts = {.size = sizeof opts, .width = 4, .length = 200};
        g_autofree char *text = NULL;
        ghcdebug_error_free(ghcdebug_show(ghcdebug_heap_reader(heap), closures[i], &opts, &text));
        g_assert(!text || strlen(text) <= opts.length + strlen("..."));
    }
    struct ghcdebug_duplicates *duplicates = NULL;
    ghcdebug_error_free(ghcdebug_heap_duplicates(heap, NULL, &duplicates));
    ghcdebug_duplicates_free(duplicates);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
    return 0;
}
