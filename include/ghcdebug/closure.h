/* Decoding one closure: its type, size, pointers, payload and stack frames.
 *
 * A reader is a cursor into a heap for one thread. Get one from ghcdebug_heap_reader(), or use
 * the one that a visitor is given. Callbacks may use the reader that they run under. */
#ifndef GHCDEBUG_CLOSURE_H
#define GHCDEBUG_CLOSURE_H

#include <ghcdebug/error.h>
#include <ghcdebug/type.h>

struct ghcdebug_reader;
struct ghcdebug_heap;

/** What all closures or frames with one info pointer share. Borrowed from the heap. */
struct ghcdebug_info {
    uint64_t pointer;
    uint64_t srt;    /**< The static closure through which its code reaches CAFs, or 0. */
    const char *key; /**< As -hT spells it: "main:Main.Rec", "THUNK_1_0". */
    enum ghcdebug_type type;
    uint32_t index;        /**< Counts up from 0 within one heap, in no fixed order. */
    uint32_t pointers;     /**< Fields of a constructor; free variables of a function or thunk. */
    uint32_t non_pointers; /**< Words that follow those. */
    uint32_t tag;          /**< A constructor's number from 0, or a selector's field. */
    uint32_t arity;        /**< Of a function. */
};

enum ghcdebug_closure_flag {
    GHCDEBUG_CLOSURE_STATIC = 1,      /**< In the program's image, not in the heap. */
    GHCDEBUG_CLOSURE_INDIRECTION = 2, /**< An evaluated thunk or CAF: its one edge is its value. */
};

/** Yours to allocate and copy. Valid while the heap is open. */
struct ghcdebug_closure {
    uint64_t address; /**< Without a tag. */
    uint64_t size;    /**< Bytes. For COMPACT_NFDATA, those of the whole region. */
    const struct ghcdebug_info *info;
    uint64_t flags; /**< ghcdebug_closure_flag bits. */
};

GHCDEBUG_API struct ghcdebug_heap *ghcdebug_reader_heap(const struct ghcdebug_reader *reader);

/** Decodes the value that a pointer, tagged or not, leads to through any indirections. */
GHCDEBUG_API struct ghcdebug_error *
ghcdebug_read_value(struct ghcdebug_reader *reader, uint64_t pointer, struct ghcdebug_closure *out);
/** Decodes the very closure at a pointer, indirection or not. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_read_closure(struct ghcdebug_reader *reader,
                                                          uint64_t pointer,
                                                          struct ghcdebug_closure *out);
/** Copies raw bytes. A snapshot holds those of live closures only. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_read_bytes(struct ghcdebug_reader *reader,
                                                        uint64_t address, void *into, size_t size);

/** The closure's key in a census. */
GHCDEBUG_API const char *ghcdebug_closure_key(const struct ghcdebug_closure *closure);

/** Pointer `index` of a constructor, function, thunk, array, MVar, TVar or IORef, untagged. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_closure_field(struct ghcdebug_reader *reader,
                                                           const struct ghcdebug_closure *closure,
                                                           uint64_t index, uint64_t *pointer);
/** Where the data that is no pointer lies: the bytes of an ARR_WORDS, or the unboxed words of a
 * constructor, function or thunk. For any other closure `size` is 0. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_closure_payload(struct ghcdebug_reader *reader,
                                                             const struct ghcdebug_closure *closure,
                                                             uint64_t *address, uint64_t *size);

enum ghcdebug_edge_kind {
    GHCDEBUG_EDGE_FIELD = 0,          /**< A field, element, free variable or argument. */
    GHCDEBUG_EDGE_SRT = 1,            /**< From code to the static closures that it uses. */
    GHCDEBUG_EDGE_FRAME = 2,          /**< A slot of a stack frame. */
    GHCDEBUG_EDGE_WEAK_KEY = 3,       /**< Keeps nothing alive. */
    GHCDEBUG_EDGE_WEAK_VALUE = 4,     /**< Strong only while the key lives. */
    GHCDEBUG_EDGE_WEAK_FINALIZER = 5, /**< Strong, but cannot keep a weak pointer's key alive. */
};

struct ghcdebug_edge {
    uint64_t target; /**< Untagged. It may be an indirection. */
    uint64_t slot;   /**< The address of the word that holds it, or 0 for an SRT. */
    enum ghcdebug_edge_kind kind;
};

/** Return false to stop. */
typedef bool ghcdebug_edge_fn(void *context, const struct ghcdebug_edge *edge);
/** Lists a closure's pointers in the order of its fields, those of its stack frames included. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_closure_edges(struct ghcdebug_reader *reader,
                                                           const struct ghcdebug_closure *closure,
                                                           ghcdebug_edge_fn *each, void *context);

/** With no struct and no callback, these two tell of the value that a pointer leads to through any
 * indirections. `size` may be NULL. The key is borrowed from the heap. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_read_key(struct ghcdebug_reader *reader,
                                                      uint64_t pointer, uint64_t *size,
                                                      const char **key);
/** Stores the targets of its first `capacity` edges and, unless `kinds` is NULL, their
 * ghcdebug_edge_kind. `count` is how many it has in all. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_read_edges(struct ghcdebug_reader *reader,
                                                        uint64_t pointer, uint64_t *targets,
                                                        uint32_t *kinds, size_t capacity,
                                                        size_t *count);

struct ghcdebug_frame {
    uint64_t address;
    uint64_t size;
    const struct ghcdebug_info *info;
};

/** Return false to stop. */
typedef bool ghcdebug_frame_fn(void *context, const struct ghcdebug_frame *frame);
/** Lists the frames of one STACK chunk, AP_STACK or CONTINUATION, newest first. The edge of an
 * UNDERFLOW_FRAME is the next older chunk. Other closures have no frames. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_closure_frames(struct ghcdebug_reader *reader,
                                                            const struct ghcdebug_closure *closure,
                                                            ghcdebug_frame_fn *each, void *context);
GHCDEBUG_API struct ghcdebug_error *ghcdebug_frame_edges(struct ghcdebug_reader *reader,
                                                         const struct ghcdebug_frame *frame,
                                                         ghcdebug_edge_fn *each, void *context);

#endif
