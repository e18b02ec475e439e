/* Closures, stacks, info tables and block descriptors over an arbitrary image.
 *
 * The input is words of two bytes, each of which stands for a word of the image: a small number, a
 * pointer into the heap or the program, or an info table of any type. The image is used for both
 * the heap and the program, so that info tables and static closures can be nonsense too. */
#include "../fuzz.h"
#include "fake_heap.h"
#include "heap/heap.h"
#include "rts/block.h"

#include <ghcdebug.h>
#include <glib.h>

#define MOST_WORDS 2048
#define TYPES 68

struct image {
    struct fake_heap *fake;
    uint64_t heap, program;
    uint64_t infos[TYPES][4];
};

static uint64_t info_of(struct image *image, unsigned type, unsigned variant)
{
    uint64_t *info = &image->infos[type][variant];
    if (*info)
        return *info;
    if (ghcdebug_type_family(type) == GHCDEBUG_FAMILY_FRAME)
        return *info = fake_frame_info(image->fake, type, variant, 2);
    const char *name = ghcdebug_type_family(type) == GHCDEBUG_FAMILY_CONSTRUCTOR ? "t:T.C" : NULL;
    return *info =
               fake_info(image->fake, type, variant, 1, name, variant == 3 ? image->program : 0);
}

static uint64_t expand(struct image *image, unsigned code)
{
    unsigned value = code >> 3;
    switch (code & 7) {
    case 0:
        return value;
    case 1:
        return image->heap + value % MOST_WORDS * GD_WORD + value / MOST_WORDS;
    case 2:
        return image->program + value % MOST_WORDS * GD_WORD;
    case 3:
        return (uint64_t)(value >> 6) << (value % 64);
    case 4:
        return (uint64_t)(value >> 6) << 32 | value % 64;
    case 5:
        return -(uint64_t)value;
    default:
        return info_of(image, value / 4 % TYPES, value % 4);
    }
}

static bool read_edge(void *reader, const struct ghcdebug_edge *edge)
{
    struct ghcdebug_closure value;
    ghcdebug_error_free(ghcdebug_read_value(reader, edge->target, &value));
    return true;
}

static bool read_frame(void *reader, const struct ghcdebug_frame *frame)
{
    ghcdebug_error_free(ghcdebug_frame_edges(reader, frame, read_edge, reader));
    return true;
}

static struct ghcdebug_error *read_all_of(void *context, const struct ghcdebug_visit *visit)
{
    (void)context;
    uint64_t address, size;
    ghcdebug_error_free(ghcdebug_closure_field(visit->reader, &visit->closure, 1, &address));
    ghcdebug_error_free(ghcdebug_closure_payload(visit->reader, &visit->closure, &address, &size));
    return ghcdebug_closure_frames(visit->reader, &visit->closure, read_frame, visit->reader);
}

static void examine(struct ghcdebug_heap *heap)
{
    struct ghcdebug_census_opts opts = {
        .size = sizeof opts, .flags = GHCDEBUG_WALK_STATIC, .by = GHCDEBUG_BY_TWO_LEVEL};
    struct ghcdebug_census *census = NULL;
    ghcdebug_error_free(ghcdebug_heap_census(heap, &opts, &census));
    ghcdebug_census_free(census);
    ghcdebug_error_free(ghcdebug_walk(heap, NULL, read_all_of, NULL));
}

/* Three groups of one block, which the first bytes may corrupt or make compact, and a free one. */
static void describe_blocks(struct image *image, const uint8_t *header)
{
    enum {
        FREE = 8,
        GENERATION = 32,
        FLAGS = 46,
        BLOCKS = 48,
        GROUPS = 4
    };
    for (uint64_t i = 0; i < GROUPS; i++) {
        uint64_t start = image->heap + i * GD_BLOCK,
                 descriptor = FAKE_HEAP_BASE + (start - FAKE_HEAP_BASE) / GD_BLOCK * GD_BDESCR_SIZE;
        bool last = i == GROUPS - 1;
        uint64_t words[] = {[0] = start,
                            [FREE / 8] = last ? UINT64_MAX : start + GD_BLOCK,
                            [GENERATION / 8] = 1,
                            [FLAGS / 8] = (uint64_t)(header[0] >> i & 1) << 57,
                            [BLOCKS / 8] = last ? 252 - i : 1};
        fake_write(image->fake, descriptor, words, sizeof words);
    }
    if (header[1] && header[1] < (GROUPS - 1) * GD_BDESCR_SIZE)
        fake_write(image->fake, FAKE_HEAP_BASE + 4 * GD_BDESCR_SIZE + header[1], &header[2], 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum {
        HEADER = 4,
        ROOTS = 6
    };
    if (size < HEADER)
        return 0;
    struct image image = {.fake = fake_heap_new(1)};
    image.heap = fake_closure(image.fake, 0, 0, MOST_WORDS);
    image.program = fake_static(image.fake, 0, MOST_WORDS);
    describe_blocks(&image, data);
    for (size_t i = 0; i < MIN((size - HEADER) / 2, MOST_WORDS); i++) {
        uint64_t word =
            expand(&image, data[HEADER + 2 * i] | (unsigned)data[HEADER + 2 * i + 1] << 8);
        fake_write(image.fake, image.heap + i * GD_WORD, &word, sizeof word);
        fake_write(image.fake, image.program + i * GD_WORD, &word, sizeof word);
        if (i < ROOTS)
            (data[3] >> i & 1 ? fake_root_list : fake_root)(image.fake, 1 + i, word);
    }
    struct gd_source *source = fake_source(
        image.fake, &(struct ghcdebug_target_opts){.size = sizeof(struct ghcdebug_target_opts),
                                                   .memory_limit = 32 * GD_MIB});
    if (data[3] & 0x80)
        ghcdebug_error_free(gd_layout_of_series(910, GHCDEBUG_WAY_PROFILED, &source->layout));
    struct ghcdebug_heap *heap = NULL;
    ghcdebug_error_free(gd_heap_open(source, &heap));
    if (heap)
        examine(heap);
    ghcdebug_heap_close(heap);
    fake_heap_free(image.fake);
    return 0;
}
