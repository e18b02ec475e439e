/* From a window's operations back to its 1 MiB of memory. */
#include "snapshot/format.h"

struct decoder {
    struct gd_cursor literals, operations;
    const uint8_t *difference, *differences_end;
    uint8_t *out, *start, *end;
    struct {
        const uint8_t *last; /* Its latest copy in the output. */
        size_t size;         /* 0 until it is defined. */
    } templates[GD_TEMPLATES];
};

/* Each of `count` words at `out` becomes the word at `from` plus a difference. */
static inline bool add_differences(struct decoder *decoder, uint8_t *out, const uint8_t *from,
                                   size_t count)
{
    static const uint64_t masks[16] = {
        0,          0xff,         0xffff,         0xffffff,
        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        UINT64_MAX,
    };
    const uint8_t *widths = gd_take(&decoder->operations, count);
    if (!widths)
        return false;
    const uint8_t *difference = decoder->difference;
    unsigned seen = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned width = widths[i];
        uint64_t zigzag = gd_load64(difference) & masks[width & 15];
        uint64_t word = gd_load64(from + i * GD_WORD) + ((zigzag >> 1) ^ -(zigzag & 1));
        memcpy(out + i * GD_WORD, &word, sizeof word);
        difference += width & 15;
        seen |= width + 7;
    }
    decoder->difference = difference;
    return seen < 16 && difference <= decoder->differences_end;
}

static inline bool repeat(struct decoder *decoder, unsigned number)
{
    size_t size = decoder->templates[number].size;
    const uint8_t *last = decoder->templates[number].last;
    uint8_t *out = decoder->out;
    if (!size || size > (size_t)(decoder->end - out))
        return false;
    decoder->templates[number].last = out;
    decoder->out = out + size;
    memcpy(out, last, GD_WORD);
    return add_differences(decoder, out + GD_WORD, last + GD_WORD, size / GD_WORD - 1);
}

/* Makes room for `count` words, or returns NULL. */
static uint8_t *advance(struct decoder *decoder, uint64_t count)
{
    uint8_t *out = decoder->out;
    if (!count || count > (size_t)(decoder->end - out) / GD_WORD)
        return NULL;
    decoder->out += count * GD_WORD;
    return out;
}

static bool copy_literals(struct decoder *decoder, uint64_t count)
{
    uint8_t *out = advance(decoder, count);
    const uint8_t *literals = out ? gd_take(&decoder->literals, count * GD_WORD) : NULL;
    if (literals)
        memcpy(out, literals, count * GD_WORD);
    return literals != NULL;
}

static bool define(struct decoder *decoder)
{
    uint64_t number = gd_take_le(&decoder->operations, 1);
    uint64_t count = gd_take_le(&decoder->operations, 1);
    if (number >= GD_TEMPLATES)
        return false;
    decoder->templates[number].last = decoder->out;
    decoder->templates[number].size = count * GD_WORD;
    return copy_literals(decoder, count);
}

static bool fill_zeros(struct decoder *decoder, uint64_t count)
{
    uint8_t *out = advance(decoder, count);
    if (out)
        memset(out, 0, count * GD_WORD);
    return out != NULL;
}

static bool step(struct decoder *decoder)
{
    uint64_t count = gd_take_le(&decoder->operations, 1);
    uint8_t *out = decoder->out > decoder->start ? advance(decoder, count) : NULL;
    return out && add_differences(decoder, out, out - GD_WORD, count);
}

static inline bool run_operation(struct decoder *decoder)
{
    unsigned operation = (unsigned)gd_take_le(&decoder->operations, 1);
    if (operation < GD_TEMPLATES)
        return repeat(decoder, operation);
    switch (operation) {
    case GD_OP_DEFINE:
        return define(decoder);
    case GD_OP_ZEROS:
        return fill_zeros(decoder, gd_take_number(&decoder->operations));
    case GD_OP_LITERALS:
        return copy_literals(decoder, gd_take_number(&decoder->operations));
    default:
        return step(decoder);
    }
}

bool gd_decode_window(const uint8_t *plain, size_t size, void *words)
{
    struct gd_cursor input = {.at = plain, .left = size};
    uint64_t literals_size = gd_take_le(&input, 4), differences_size = gd_take_le(&input, 4);
    const uint8_t *literals = gd_take(&input, literals_size);
    const uint8_t *differences = gd_take(&input, differences_size);
    if (input.overrun)
        return false;
    struct decoder decoder = {
        .literals = {.at = literals, .left = literals_size},
        .operations = input,
        .difference = differences,
        .differences_end = differences + differences_size,
        .out = words,
        .start = words,
        .end = (uint8_t *)words + GD_MEGABLOCK,
    };
    while (decoder.operations.left) {
        if (!run_operation(&decoder))
            return false;
    }
    memset(decoder.out, 0, (size_t)(decoder.end - decoder.out));
    return !decoder.operations.overrun;
}
