/* The table of library types. To add one, give it a gd_type and a row for each constructor.
 *
 * A row's key is a package, or the start of one with its version, then ":" and the end of the
 * qualified name. "base" stands for all of the compiler's own packages. A row applies only to a
 * constructor with just so many pointers and words, which `ghc --show-iface` tells.
 *
 * Pointers:
 *   k  a key        v  a value        e  an element       b  a buffer       f  a finalizer
 *   i  its inside: its own constructors, those of `made_of`, and any arrays and cells between
 *   w  likewise, but a channel's write end, which leads to no more elements
 *   r  likewise, but its elements come last and in reverse
 *   d  likewise, but its items are nested one level deeper
 *   n  an item: a node if it is nested, or else an element
 *   p  the primitive array or cell with its contents
 *   <  the lowest index     c  a cell that counts free room     s  its capacity
 *   -  anything else
 *
 * Words:
 *   n  the number itself    e  its power of ten      a  an address
 *   l  the length of the whole value                 o  an offset into the buffer
 *   k  an Int key           x  a bit for each Int from the key on
 *   m  a mask, which is minBound if the negative keys are on the right
 *   -  anything else */
#include "haskell/table.h"

#define TYPE(id, ...) static const struct gd_type id = {.name = __VA_ARGS__}

const struct gd_type gd_type_list = {.name = "list", GD_KIND_CONTAINER};
const struct gd_type gd_type_char = {.name = "Char", GD_KIND_NUMBER, GD_TRAIT_BY_NAME};
const struct gd_type gd_type_int = {.name = "Int", GD_KIND_NUMBER, GD_TRAIT_BY_NAME};
const struct gd_type gd_type_foreign_ptr = {.name = "ForeignPtr", GD_KIND_WRAPPER};

TYPE(map, "Map", GD_KIND_CONTAINER, .builder = "fromList", .strict = "Data.Map.Strict");
TYPE(set, "Set", GD_KIND_CONTAINER, .builder = "fromList");
TYPE(int_map, "IntMap", GD_KIND_CONTAINER, .builder = "fromList", .strict = "Data.IntMap.Strict");
TYPE(int_set, "IntSet", GD_KIND_CONTAINER, .builder = "fromList");
TYPE(seq, "Seq", GD_KIND_CONTAINER, GD_TRAIT_LAZY_INSIDE, .builder = "fromList");
TYPE(hash_map, "HashMap", GD_KIND_CONTAINER, .builder = "fromList",
     .strict = "Data.HashMap.Strict");
TYPE(hash_set, "HashSet", GD_KIND_CONTAINER, GD_TRAIT_KEYS_ONLY, &hash_map, .builder = "fromList");
TYPE(timers, "timer queue", GD_KIND_CONTAINER, GD_TRAIT_TIMERS, .builder = "fromList");

TYPE(boxed_array, "Array", GD_KIND_CONTAINER, .builder = "array");
TYPE(st_array, "STArray", GD_KIND_CONTAINER);
TYPE(u_array, "UArray", GD_KIND_CONTAINER, .builder = "array");
TYPE(st_u_array, "STUArray", GD_KIND_CONTAINER);
TYPE(vector, "Vector", GD_KIND_CONTAINER, .builder = "", .copy = "Data.Vector.force");
TYPE(m_vector, "MVector", GD_KIND_CONTAINER, .copy = "Data.Vector.Mutable.clone");
TYPE(u_vector, "unboxed Vector", GD_KIND_CONTAINER, .builder = "",
     .copy = "Data.Vector.Unboxed.force");
TYPE(u_m_vector, "unboxed MVector", GD_KIND_CONTAINER, .copy = "Data.Vector.Unboxed.Mutable.clone");
TYPE(s_vector, "storable Vector", GD_KIND_CONTAINER, 0, &gd_type_foreign_ptr, .builder = "",
     .copy = "Data.Vector.Storable.force");
TYPE(s_m_vector, "storable MVector", GD_KIND_CONTAINER, 0, &gd_type_foreign_ptr,
     .copy = "Data.Vector.Storable.Mutable.clone");

TYPE(chan, "Chan", GD_KIND_CHANNEL, .broadcast = "newBroadcastTChanIO");
TYPE(tchan, "TChan", GD_KIND_CHANNEL, .broadcast = "newBroadcastTChanIO");
/* These two reverse their list lazily, to keep the transaction short. */
TYPE(tqueue, "TQueue", GD_KIND_CHANNEL, GD_TRAIT_LAZY_INSIDE, &gd_type_list);
TYPE(tbqueue, "TBQueue", GD_KIND_CHANNEL, GD_TRAIT_LAZY_INSIDE | GD_TRAIT_BOUNDED, &gd_type_list);

TYPE(io_ref, "IORef", GD_KIND_CELL, GD_TRAIT_BY_NAME, .strict = "modifyIORef'");
TYPE(mvar, "MVar", GD_KIND_CELL, GD_TRAIT_BY_NAME);
TYPE(tvar, "TVar", GD_KIND_CELL, GD_TRAIT_BY_NAME, .strict = "modifyTVar'");

TYPE(text, "Text", GD_KIND_STRING, GD_TRAIT_BY_NAME, .copy = "Data.Text.copy");
TYPE(lazy_text, "lazy Text", GD_KIND_STRING, .copy = "Data.Text.Lazy.copy");
TYPE(bytes, "ByteString", GD_KIND_STRING, GD_TRAIT_BY_NAME, &gd_type_foreign_ptr,
     .copy = "Data.ByteString.copy");
TYPE(lazy_bytes, "lazy ByteString", GD_KIND_STRING, 0, &gd_type_foreign_ptr,
     .copy = "Data.ByteString.Lazy.copy");
TYPE(byte_array, "ByteArray", GD_KIND_STRING);
TYPE(short_bytes, "ShortByteString", GD_KIND_STRING, 0, &byte_array);

TYPE(integer, "Integer", GD_KIND_NUMBER, GD_TRAIT_BY_NAME);
TYPE(natural, "Natural", GD_KIND_NUMBER, GD_TRAIT_BY_NAME);
TYPE(ratio, "Ratio", GD_KIND_WRAPPER, .builder = "%");
TYPE(scientific, "Scientific", GD_KIND_NUMBER, GD_TRAIT_BY_NAME);
TYPE(json, "aeson Value", GD_KIND_WRAPPER);
TYPE(async, "Async", GD_KIND_WRAPPER, GD_TRAIT_BY_NAME);
TYPE(thread_id, "ThreadId", GD_KIND_WRAPPER);
TYPE(weak, "Weak", GD_KIND_WRAPPER);
TYPE(finalizers, "finalizers", GD_KIND_WRAPPER);

/* These leave no trace in the heap. Only the declared type of a field tells them from `made_of`. */
const struct gd_type *const gd_newtypes[] = {&hash_set, &short_bytes, NULL};

// clang-format off
#define ROW(id, ...) {.type = &(id), __VA_ARGS__}
// clang-format on
#define NODE(...) ROW(__VA_ARGS__, .is_node = true)
#define SMALL(id, key, kind, size) ROW(id, "base:" key, "", "n", .number = (kind), .bits = (size))
#define BIG(id, key, kind) ROW(id, "base:" key, "b", "", .number = (kind))
#define BOX(title, ...)                                                                            \
    SMALL(((const struct gd_type){.name = (title), GD_KIND_NUMBER, GD_TRAIT_BY_NAME}), __VA_ARGS__)

const struct gd_form gd_constructors[] = {
    ROW(gd_type_list, "base:Types.:", "ei", ""),
    ROW(gd_type_list, "base:Types.[]", "", ""),

    ROW(map, "containers:Map.Internal.Bin", "kvii", "l", .order = "213"),
    ROW(map, "containers:Map.Internal.Tip", "", ""),
    ROW(set, "containers:Set.Internal.Bin", "eii", "l", .order = "102"),
    ROW(set, "containers:Set.Internal.Tip", "", ""),
    ROW(int_map, "containers:IntMap.Internal.Bin", "ii", "-m"),
    ROW(int_map, "containers:IntMap.Internal.Bin", "ii", "m"), /* Since 0.8. */
    ROW(int_map, "containers:IntMap.Internal.Tip", "v", "k"),
    ROW(int_map, "containers:IntMap.Internal.Nil", "", ""),
    ROW(int_set, "containers:IntSet.Internal.Bin", "ii", "-m"),
    ROW(int_set, "containers:IntSet.Internal.Bin", "ii", "m"), /* Since 0.8. */
    ROW(int_set, "containers:IntSet.Internal.Tip", "", "kx"),
    ROW(int_set, "containers:IntSet.Internal.Nil", "", ""),
    ROW(seq, "containers:Sequence.Internal.EmptyT", "", ""),
    ROW(seq, "containers:Sequence.Internal.Single", "n", ""),
    ROW(seq, "containers:Sequence.Internal.Deep", "idi", "l"),
    NODE(seq, "containers:Sequence.Internal.One", "n", ""),
    NODE(seq, "containers:Sequence.Internal.Two", "nn", ""),
    NODE(seq, "containers:Sequence.Internal.Three", "nnn", ""),
    NODE(seq, "containers:Sequence.Internal.Four", "nnnn", ""),
    NODE(seq, "containers:Sequence.Internal.Node2", "nn", "l"),
    NODE(seq, "containers:Sequence.Internal.Node3", "nnn", "l"),
    ROW(hash_map, "unordered-containers:HashMap.Internal.Empty", "", ""),
    ROW(hash_map, "unordered-containers:HashMap.Internal.BitmapIndexed", "i", "-"),
    ROW(hash_map, "unordered-containers:HashMap.Internal.Full", "i", ""),
    ROW(hash_map, "unordered-containers:HashMap.Internal.Leaf", "kv", "-"),
    ROW(hash_map, "unordered-containers:HashMap.Internal.Collision", "i", "-"),
    NODE(hash_map, "unordered-containers:HashMap.Internal.L", "kv", ""),
    ROW(timers, "base:Event.PSQ.Bin", "vii", "k--"),
    ROW(timers, "base:Event.PSQ.Tip", "v", "k-"),
    ROW(timers, "base:Event.PSQ.Nil", "", ""),

    ROW(boxed_array, "base:Arr.Array", "<-p", "l"),
    ROW(st_array, "base:Arr.STArray", "<-p", "l"),
    ROW(u_array, "array:Base.UArray", "<-b", "l", .encoding = GD_UNBOXED),
    ROW(st_u_array, "array:Base.STUArray", "<-b", "l", .encoding = GD_UNBOXED),
    ROW(vector, "vector:Data.Vector.Vector", "p", "ol", .encoding = GD_POINTERS),
    ROW(m_vector, "vector:Data.Vector.Mutable.MVector", "p", "ol", .encoding = GD_POINTERS),
    /* Data.Vector.Unboxed has newtypes of these two. */
    ROW(u_vector, "vector:Primitive.Vector", "b", "ol", .encoding = GD_UNBOXED),
    ROW(u_m_vector, "vector:Primitive.Mutable.MVector", "b", "ol", .encoding = GD_UNBOXED),
    ROW(s_vector, "vector:Storable.Vector", "i", "la", .encoding = GD_UNBOXED),
    ROW(s_m_vector, "vector:Storable.Mutable.MVector", "i", "la", .encoding = GD_UNBOXED),

    ROW(chan, "base:Chan.Chan", "iw", ""),
    NODE(chan, "base:Chan.ChItem", "ei", ""),
    ROW(tchan, "stm:TChan.TChan", "iw", ""),
    NODE(tchan, "stm:TChan.TCons", "ei", ""),
    NODE(tchan, "stm:TChan.TNil", "", ""),
    ROW(tqueue, "stm:TQueue.TQueue", "ir", ""),
    ROW(tbqueue, "stm:TBQueue.TBQueue", "cicrs", ""), /* But for stm 2.5.2, which was withdrawn. */

    ROW(io_ref, "base:STRef.STRef", "p", ""),
    ROW(mvar, "base:MVar.MVar", "p", ""),
    ROW(tvar, "base:Sync.TVar", "p", ""),

    ROW(text, "text-1.:Internal.Text", "b", "ol", .encoding = GD_UTF16),
    ROW(text, "text-2.:Internal.Text", "b", "ol", .encoding = GD_UTF8),
    ROW(lazy_text, "text-1.:Lazy.Chunk", "bi", "ol", .encoding = GD_UTF16),
    ROW(lazy_text, "text-2.:Lazy.Chunk", "bi", "ol", .encoding = GD_UTF8),
    ROW(lazy_text, "text:Lazy.Empty", "", ""),
    /* A ByteString lost its offset in 0.11, and a short one became a ByteArray in 0.12. */
    ROW(bytes, "bytestring:PS", "i", "aol", .encoding = GD_BYTES),
    ROW(bytes, "bytestring:BS", "i", "al", .encoding = GD_BYTES),
    ROW(lazy_bytes, "bytestring:Lazy.Internal.Chunk", "ii", "aol", .encoding = GD_BYTES),
    ROW(lazy_bytes, "bytestring:Lazy.Internal.Chunk", "ii", "al", .encoding = GD_BYTES),
    ROW(lazy_bytes, "bytestring:Lazy.Internal.Empty", "", ""),
    ROW(short_bytes, "bytestring:SBS", "b", "", .encoding = GD_BYTES),
    ROW(byte_array, "base:Byte.ByteArray", "b", "", .encoding = GD_BYTES),
    ROW(byte_array, "data-array-byte:Byte.ByteArray", "b", "", .encoding = GD_BYTES),

    ROW(gd_type_foreign_ptr, "base:ForeignPtr.ForeignPtr", "i", "a", .number = GD_ADDRESS,
        .bits = 64),
    NODE(gd_type_foreign_ptr, "base:ForeignPtr.PlainPtr", "b", ""),
    NODE(gd_type_foreign_ptr, "base:ForeignPtr.MallocPtr", "bf", ""),
    NODE(gd_type_foreign_ptr, "base:ForeignPtr.PlainForeignPtr", "f", ""),
    NODE(gd_type_foreign_ptr, "base:ForeignPtr.FinalPtr", "", ""),
    ROW(finalizers, "base:ForeignPtr.NoFinalizers", "", ""),
    ROW(finalizers, "base:ForeignPtr.CFinalizers", "f", ""),
    ROW(finalizers, "base:ForeignPtr.HaskellFinalizers", "f", ""),

    SMALL(gd_type_int, "I#", GD_SIGNED, 64),
    BOX("Int8", "I8#", GD_SIGNED, 8),
    BOX("Int16", "I16#", GD_SIGNED, 16),
    BOX("Int32", "I32#", GD_SIGNED, 32),
    BOX("Int64", "I64#", GD_SIGNED, 64),
    BOX("Word", "W#", GD_UNSIGNED, 64),
    BOX("Word8", "W8#", GD_UNSIGNED, 8),
    BOX("Word16", "W16#", GD_UNSIGNED, 16),
    BOX("Word32", "W32#", GD_UNSIGNED, 32),
    BOX("Word64", "W64#", GD_UNSIGNED, 64),
    BOX("Float", "F#", GD_FLOATING, 32),
    BOX("Double", "D#", GD_FLOATING, 64),
    BOX("Ptr", "Ptr", GD_ADDRESS, 64),
    BOX("FunPtr", "FunPtr", GD_ADDRESS, 64),
    SMALL(gd_type_char, "C#", GD_CHARACTER, 32),
    SMALL(integer, "IS", GD_SIGNED, 64),
    BIG(integer, "IP", GD_BIG_POSITIVE),
    BIG(integer, "IN", GD_BIG_NEGATIVE),
    SMALL(natural, "NS", GD_UNSIGNED, 64),
    BIG(natural, "NB", GD_BIG_POSITIVE),
    /* Before GHC 9.0. */
    SMALL(integer, "S#", GD_SIGNED, 64),
    BIG(integer, "Jp#", GD_BIG_POSITIVE),
    BIG(integer, "Jn#", GD_BIG_NEGATIVE),
    SMALL(natural, "NatS#", GD_UNSIGNED, 64),
    BIG(natural, "NatJ#", GD_BIG_POSITIVE),
    ROW(ratio, "base:Real.:%", "vv", ""),
    ROW(scientific, "scientific:Scientific.Scientific", "v", "e"),

    ROW(json, "aeson:Types.Internal.Object", "v", ""),
    ROW(json, "aeson:Types.Internal.Array", "v", ""),
    ROW(json, "aeson:Types.Internal.String", "v", ""),
    ROW(json, "aeson:Types.Internal.Number", "v", ""),
    ROW(json, "aeson:Types.Internal.Bool", "v", ""),
    ROW(json, "aeson:Types.Internal.Null", "", ""),
    ROW(async, "async:Async", "vv", ""),
    ROW(thread_id, "base:Sync.ThreadId", "v", ""),
    ROW(weak, "base:Weak.Weak", "v", ""),
    {0},
};

/* What "base" stands for. Since GHC 9.12, base itself has a version like any other package. */
const char *const gd_compiler_libraries[] = {
    "ghc-prim", "base", "ghc-internal", "ghc-bignum", "integer-wired-in", NULL};
/* Packages whose constructors are in every program. */
const char *const gd_libraries[] = {
    "base:",   "containers:", "bytestring:",           "text:", "array:",
    "vector:", "stm:",        "unordered-containers:", NULL};

TYPE(array, "Array#", GD_KIND_CONTAINER, GD_TRAIT_BY_NAME);
TYPE(mutable_array, "MutableArray#", GD_KIND_CONTAINER, GD_TRAIT_BY_NAME);
TYPE(small_array, "SmallArray#", GD_KIND_CONTAINER, GD_TRAIT_BY_NAME);
TYPE(small_mutable_array, "SmallMutableArray#", GD_KIND_CONTAINER, GD_TRAIT_BY_NAME);

#define PRIMITIVE(id, clean, dirty, letters)                                                       \
    [GHCDEBUG_##clean] = ROW(id, "", letters, ""), [GHCDEBUG_##dirty] = ROW(id, "", letters, "")

const struct gd_form gd_primitives[GD_PRIMITIVE_COUNT] = {
    PRIMITIVE(io_ref, MUT_VAR_CLEAN, MUT_VAR_DIRTY, "v"),
    PRIMITIVE(mvar, MVAR_CLEAN, MVAR_DIRTY, "--v"),
    [GHCDEBUG_TVAR] = ROW(tvar, "", "v-", ""),
    PRIMITIVE(array, MUT_ARR_PTRS_FROZEN_CLEAN, MUT_ARR_PTRS_FROZEN_DIRTY, "e"),
    PRIMITIVE(mutable_array, MUT_ARR_PTRS_CLEAN, MUT_ARR_PTRS_DIRTY, "e"),
    PRIMITIVE(small_array, SMALL_MUT_ARR_PTRS_FROZEN_CLEAN, SMALL_MUT_ARR_PTRS_FROZEN_DIRTY, "e"),
    PRIMITIVE(small_mutable_array, SMALL_MUT_ARR_PTRS_CLEAN, SMALL_MUT_ARR_PTRS_DIRTY, "e"),
};
