/* A frozen heap: facts about its program, its roots and its blocks. */
#ifndef GHCDEBUG_HEAP_H
#define GHCDEBUG_HEAP_H

#include <ghcdebug/error.h>

struct ghcdebug_heap;
struct ghcdebug_reader;

enum ghcdebug_way {
    GHCDEBUG_WAY_THREADED = 1,
    GHCDEBUG_WAY_PROFILED = 2,
    GHCDEBUG_WAY_DYNAMIC = 4,
    GHCDEBUG_WAY_DEBUG = 8,
    GHCDEBUG_WAY_NONMOVING = 16,
};

/** What a source cannot tell. */
enum ghcdebug_lack {
    GHCDEBUG_LACKS_BLOCK_DETAIL = 1, /**< Fill levels, generations and free blocks. */
    GHCDEBUG_LACKS_ROOT_KINDS = 2,   /**< Which root is a stable pointer and which is not. */
    GHCDEBUG_LACKS_WEAK_LIST = 4,    /**< Weak pointers that nothing else points to. */
    GHCDEBUG_LACKS_SAVED = 8,        /**< The objects given to saveClosures. */
    GHCDEBUG_LACKS_PAYLOADS = 16,    /**< Redacted: all but the shape of the data. */
    GHCDEBUG_LACKS_SYMBOLS = 32,     /**< The program's ELF symbols. */
    /** A thread was running, and it is unknown whether it still needs some closures. They are
     * left out, and a walk is incomplete if they alone keep more than 4 KiB. */
    GHCDEBUG_LACKS_EXACT_STACKS = 64,
    GHCDEBUG_LACKS_RETURNED = 128, /**< `returned_rss`. */
};

struct ghcdebug_facts {
    const char *program;  /**< Its name, without folders. */
    const char *origin;   /**< "stub", "process", "core", "snapshot", "ghc-debug-stub", ... */
    uint32_t ghc_version; /**< 906 for 9.6.6. */
    uint32_t ghc_patch;   /**< 6 for 9.6.6, or 0 if unknown. */
    uint64_t way;         /**< ghcdebug_way bits. */
    uint64_t lacks;       /**< ghcdebug_lack bits. */
    int64_t pid;          /**< 0 if unknown. */
    uint64_t rss;         /**< The program's resident bytes when frozen, or 0 if unknown. */
    uint64_t heap_rss;    /**< The part of rss that the Haskell heap holds, or 0 if unknown. */
    int64_t timestamp_ns; /**< When it was frozen, since 1970. */
    uint64_t pause_ns;    /**< How long the program has been stopped for this heap. */
    /** The part of rss, beside heap_rss, that the runtime has given back and the kernel has not
     * yet taken. A core tells this too. */
    uint64_t returned_rss;
    uint64_t instance;        /**< Tells apart runs of the program that have one pid, or 0. */
    const char *architecture; /**< "x86-64" or "aarch64", or NULL if unknown. */
};

/** Valid until the heap is closed. Ask again for a current `pause_ns` while the program is held. */
GHCDEBUG_API const struct ghcdebug_facts *ghcdebug_heap_facts(struct ghcdebug_heap *heap);
/** What `ghcdebug info --format json` prints. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_info_json(struct ghcdebug_heap *heap, char **out);
/** Such as "9.6.6", and "2025-01-31T09:30:00Z" or NULL. Release them with ghcdebug_free(). */
GHCDEBUG_API char *ghcdebug_facts_ghc(const struct ghcdebug_facts *facts);
GHCDEBUG_API char *ghcdebug_facts_time(const struct ghcdebug_facts *facts);
/** The heap's own reader, for the functions of ghcdebug/closure.h. */
GHCDEBUG_API struct ghcdebug_reader *ghcdebug_heap_reader(struct ghcdebug_heap *heap);
/** Copies the heap to a temporary file and lets the program, or its frozen copy, go. The heap
 * stays usable, for as long as you like. On a file it does nothing. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_detach(struct ghcdebug_heap *heap);
/** Lets the program go, if it is held, and frees the heap. */
GHCDEBUG_API void ghcdebug_heap_close(struct ghcdebug_heap *heap);

enum ghcdebug_root_kind {
    GHCDEBUG_ROOT_THREAD = 1,         /**< A thread that has not finished. */
    GHCDEBUG_ROOT_STABLE_POINTER = 2, /**< Foreign exports and the runtime's own are among them. */
    GHCDEBUG_ROOT_WEAK = 3,           /**< A weak pointer. Its value lives while its key does. */
    GHCDEBUG_ROOT_CAF = 4,            /**< A CAF that the runtime never collects, as in GHCi. */
    GHCDEBUG_ROOT_SAVED = 5,          /**< Given to saveClosures. */
    GHCDEBUG_ROOT_OTHER = 6,
};

struct ghcdebug_root {
    uint64_t address;
    enum ghcdebug_root_kind kind;
};

/** Return false to stop. It may use the heap's reader. */
typedef bool ghcdebug_root_fn(void *context, const struct ghcdebug_root *root);
/** A closure may be listed more than once. If some roots cannot be decoded it lists the rest, and
 * then fails with the first such error. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_roots(struct ghcdebug_heap *heap,
                                                        ghcdebug_root_fn *each, void *context);

enum ghcdebug_block_flag {
    GHCDEBUG_BLOCK_FREE = 1,    /**< The runtime holds it for later. */
    GHCDEBUG_BLOCK_LARGE = 2,   /**< One large object, or small pinned ones. */
    GHCDEBUG_BLOCK_PINNED = 4,  /**< Never moved, and freed only as a whole. */
    GHCDEBUG_BLOCK_COMPACT = 8, /**< Part of a compact region. */
    GHCDEBUG_BLOCK_NONMOVING = 16,
    GHCDEBUG_BLOCK_NURSERY = 32,
};

/** A group of adjacent 4 KiB blocks. The first 16 KiB of a megablock describe it, and are in no
 * group, unless one that began in an earlier megablock runs over them. */
struct ghcdebug_block {
    uint64_t address;
    uint64_t size;
    uint64_t
        used; /**< Bytes filled, live or not. Equal to size where the runtime keeps no count. */
    uint32_t flags; /**< ghcdebug_block_flag bits. */
    uint32_t generation;
};

/** Return false to stop. It may use the heap's reader. */
typedef bool ghcdebug_block_fn(void *context, const struct ghcdebug_block *block);
/** Lists the block table by rising address. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_blocks(struct ghcdebug_heap *heap,
                                                         ghcdebug_block_fn *each, void *context);
/** The bytes of the blocks that are not free. */
GHCDEBUG_API struct ghcdebug_error *ghcdebug_heap_block_size(struct ghcdebug_heap *heap,
                                                             uint64_t *out);

#endif
