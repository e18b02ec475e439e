/* The linker merges strings, so "9.0.2" may lie anywhere among a program's own. The one function
 * that uses the banner of +RTS --info goes on to use the version and the way, so we find that. */
#include "rts/live/build.h"

#include <ghcdebug/heap.h>

#define CHUNK (64 * UINT64_C(1024))
#define OVERLAP GD_MOST_REFERENCE_BYTES
#define CODE_BEFORE 32
#define CODE_AFTER 320
/* A program that reads the output of +RTS --info may hold the banner too. */
#define MOST_BANNERS 8

static const char banner[] = " [(\"GHC RTS\", \"YES\")";

/* The offset of the last match that begins in the first `size` of `available` bytes, or -1. */
typedef gssize match_fn(const uint8_t *bytes, size_t size, size_t available, uint64_t address,
                        const void *sought);

static gssize match_text(const uint8_t *bytes, size_t size, size_t available, uint64_t address,
                         const void *text)
{
    (void)address;
    gssize last = -1;
    for (size_t from = 0; from < size; from = (size_t)last + 1) {
        const uint8_t *hit = memmem(bytes + from, available - from, text, strlen(text));
        if (!hit || hit >= bytes + size)
            break;
        last = hit - bytes;
    }
    return last;
}

struct reference {
    const struct gd_arch *arch;
    uint64_t target;
};

static gssize match_reference(const uint8_t *bytes, size_t size, size_t available, uint64_t address,
                              const void *sought)
{
    const struct reference *reference = sought;
    size_t whole = available - MIN(available, reference->arch->reference_bytes - 1);
    return reference->arch->last_reference(bytes, MIN(size, whole), address, reference->target);
}

/* The last match below `limit`, or 0. The runtime is linked last, so it is soon met this way. */
static uint64_t search_back(struct gd_memory *memory, const GArray *extents, uint64_t limit,
                            match_fn *match, const void *sought)
{
    g_autofree uint8_t *bytes = g_malloc(CHUNK + OVERLAP);
    for (guint i = extents->len; i-- > 0;) {
        struct gd_extent extent = g_array_index(extents, struct gd_extent, i);
        for (uint64_t end = MIN(extent.end, limit); end > extent.start;) {
            uint64_t size = MIN(CHUNK, end - extent.start), start = end - size;
            size_t available = MIN(size + OVERLAP, extent.end - start);
            if (!gd_peek(memory, start, bytes, available))
                break;
            gssize found = match(bytes, size, available, start, sought);
            if (found >= 0)
                return start + (uint64_t)found;
            end = start;
        }
    }
    return 0;
}

bool gd_holds_text(struct gd_memory *memory, const GArray *constants, const char *text)
{
    return search_back(memory, constants, GD_ADDRESS_LIMIT, match_text, text) != 0;
}

static bool parse_version(const char *text, struct gd_build *build)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 0);
    guint64 numbers[4] = {0};
    guint count = g_strv_length(parts);
    if (count < 3 || count > G_N_ELEMENTS(numbers))
        return false;
    for (guint i = 0; i < count; i++) {
        if (!g_ascii_string_to_unsigned(parts[i], 10, 0, i < 2 ? 99 : G_MAXUINT32, &numbers[i],
                                        NULL))
            return false;
    }
    build->version = (uint32_t)(100 * numbers[0] + numbers[1]);
    build->patch = (uint32_t)numbers[2];
    return true;
}

static bool parse_way(const char *text, struct gd_build *build)
{
    if (!g_str_has_prefix(text, "rts_") || !text[strlen("rts_")])
        return false;
    g_auto(GStrv) parts = g_strsplit(text, "_", 0);
    const char *const *words = (const char *const *)parts;
    build->way = (g_strv_contains(words, "thr") ? GHCDEBUG_WAY_THREADED : 0) |
                 (g_strv_contains(words, "p") ? GHCDEBUG_WAY_PROFILED : 0) |
                 (g_strv_contains(words, "dyn") ? GHCDEBUG_WAY_DYNAMIC : 0) |
                 (g_strv_contains(words, "debug") ? GHCDEBUG_WAY_DEBUG : 0);
    return true;
}

/* Parses the first fitting string that the code around `reference` uses. */
static bool parse_nearby(struct gd_memory *memory, const GArray *constants, uint64_t reference,
                         bool (*parse)(const char *, struct gd_build *), struct gd_build *build)
{
    uint8_t code[CODE_BEFORE + CODE_AFTER];
    uint64_t start = reference - CODE_BEFORE;
    if (!gd_peek(memory, start, code, sizeof code))
        return false;
    for (size_t i = 0; i + memory->arch->reference_bytes <= sizeof code; i++) {
        uint64_t targets[2];
        memory->arch->references_at(code + i, start + i, targets);
        for (size_t j = 0; j < G_N_ELEMENTS(targets); j++) {
            char text[32];
            if (gd_within_any(constants, targets[j]) &&
                gd_peek(memory, targets[j], text, sizeof text) && memchr(text, 0, sizeof text) &&
                parse(text, build))
                return true;
        }
    }
    return false;
}

bool gd_identify_build(struct gd_memory *memory, const GArray *constants, const GArray *code,
                       struct gd_build *out)
{
    bool has_runtime = false;
    out->arch = memory->arch;
    uint64_t text = GD_ADDRESS_LIMIT;
    for (int i = 0; i < MOST_BANNERS; i++) {
        text = search_back(memory, constants, text, match_text, banner);
        if (!text)
            break;
        /* In a large program, other code may hold the same four bytes by chance. */
        uint64_t use = GD_ADDRESS_LIMIT;
        for (int j = 0; j < MOST_BANNERS; j++) {
            use = search_back(memory, code, use, match_reference,
                              &(struct reference){memory->arch, text});
            if (!use)
                break;
            if (!parse_nearby(memory, constants, use, parse_way, out))
                continue;
            has_runtime = true;
            if (parse_nearby(memory, constants, use, parse_version, out))
                return true;
        }
    }
    *out = (struct gd_build){.arch = memory->arch};
    return has_runtime;
}
