/* The input builds closures of the kinds that show and duplicates take apart, wired at random.
 * Each takes one byte for its kind and one for each word. */
#include "../fuzz.h"
#include "base/cursor.h"
#include "fake_heap.h"
#include "haskell/elements.h"
#include "haskell/slice.h"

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
    {NULL, GHCDEBUG_TVAR, 2, 1},
    {NULL, GHCDEBUG_THUNK, 0, 1},
    {NULL, GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN, 4, 0},
    {"END_TSO_QUEUE", GHCDEBUG_CONSTR, 0, 1},
    {"ghc-bignum:GHC.Num.Natural.NS", GHCDEBUG_CONSTR, 0, 1},
    {"base:GHC.Arr.Array", GHCDEBUG_CONSTR, 3, 1},
    {"base:GHC.ForeignPtr.MallocPtr", GHCDEBUG_CONSTR, 2, 0},
    {"base:GHC.Event.PSQ.Bin", GHCDEBUG_CONSTR, 3, 3},
    {"base:Control.Concurrent.Chan.Chan", GHCDEBUG_CONSTR, 2, 0},
    {"base:Control.Concurrent.Chan.ChItem", GHCDEBUG_CONSTR, 2, 0},
    {"stm:Control.Concurrent.STM.TBQueue.TBQueue", GHCDEBUG_CONSTR, 5, 0},
    {"containers:Data.IntSet.Internal.Bin", GHCDEBUG_CONSTR, 2, 1},
    {"containers:Data.IntSet.Internal.Tip", GHCDEBUG_CONSTR, 0, 2},
    {"containers:Data.Sequence.Internal.Deep", GHCDEBUG_CONSTR, 3, 1},
    {"containers:Data.Sequence.Internal.Two", GHCDEBUG_CONSTR, 2, 0},
    {"containers:Data.Sequence.Internal.Node2", GHCDEBUG_CONSTR, 2, 1},
    {"unordered-containers:Data.HashMap.Internal.Full", GHCDEBUG_CONSTR, 1, 0},
    {"unordered-containers:Data.HashMap.Internal.Leaf", GHCDEBUG_CONSTR, 2, 1},
    {"vector:Data.Vector.Vector", GHCDEBUG_CONSTR, 1, 2},
    {"vector:Data.Vector.Primitive.Vector", GHCDEBUG_CONSTR, 1, 2},
    {"vector:Data.Vector.Storable.Vector", GHCDEBUG_CONSTR, 1, 2},
    {"scientific:Data.Scientific.Scientific", GHCDEBUG_CONSTR, 1, 1},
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
        closures[i] = fake_closure(fake, 0, 0, 6);
    for (size_t i = 0; i < CLOSURES; i++) {
        const struct kind *kind = &kinds[gd_take_le(input, 1) % G_N_ELEMENTS(kinds)];
        uint64_t info = fake_info(fake, kind->type, kind->pointers, kind->words, kind->name, 0);
        fake_write(fake, closures[i], &info, sizeof info);
        for (size_t word = 0; word < kind->pointers + kind->words; word++) {
            uint8_t byte = gd_take_le(input, 1);
            fake_set(fake, closures[i], word,
                     word < kind->pointers ? closures[byte % CLOSURES] : word_of(byte, closures));
        }
        if (ghcdebug_type_family(kind->type) == GHCDEBUG_FAMILY_ARRAY)
            fake_set(fake, closures[i], 0, kind->pointers - 1);
        fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, closures[i]);
    }
}

static void take_apart(struct ghcdebug_reader *reader, uint64_t address)
{
    struct gd_term term;
    struct gd_length length;
    struct gd_slice slice;
    if (!gd_succeeded(gd_term_read(reader, address, &term)))
        return;
    term.declared = address & 8 ? "Vector Int16" : "HashSet Int";
    ghcdebug_error_free(gd_term_length(&term, 200, &length));
    if (gd_succeeded(gd_term_slice(&term, &slice)) && slice.buffer.address)
        g_assert(slice.used.size <= slice.buffer.size);
    g_autoptr(gd_elements) elements = gd_elements_new(&term);
    struct gd_element element;
    bool found = true;
    for (int i = 0; found && i < 200; i++)
        found = gd_succeeded(gd_elements_next(elements, &element, &found)) && found;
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
        take_apart(ghcdebug_heap_reader(heap), closures[i]);
    }
    struct ghcdebug_duplicates *duplicates = NULL;
    ghcdebug_error_free(ghcdebug_heap_duplicates(heap, NULL, &duplicates));
    ghcdebug_duplicates_free(duplicates);
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
    return 0;
}
