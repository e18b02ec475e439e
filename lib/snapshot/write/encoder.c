/* The collector copies in breadth-first order, so a field differs from the same field of the last
 * closure of its kind by a small amount, and mostly by the same amount as the time before. */
#include "snapshot/write/encoder.h"

#include "snapshot/write/output.h"

#define HINT_BITS 12
/* No operation takes more than three bytes for each word that it covers. */
#define MOST_OPERATION_BYTES (3 * GD_WINDOW_WORDS)

struct pattern {
    uint64_t header;
    uint32_t offset; /* Of its latest copy. */
    uint32_t count;
};

struct gd_encoder {
    const uint64_t *words;
    size_t position;
    size_t unannounced; /* Literals up to `position` whose operation is still to be written. */
    uint8_t *literal, *difference, *operation;
    unsigned next_template;
    struct pattern templates[GD_TEMPLATES];
    uint8_t hints[1 << HINT_BITS]; /* From a hash to the template that it last meant. */
    /* The literals are written in place, and the other two parts are appended to them. */
    uint8_t result[sizeof(struct gd_window_header) + GD_MEGABLOCK + MOST_OPERATION_BYTES];
    uint8_t differences[GD_MEGABLOCK + GD_WORD];
    uint8_t operations[MOST_OPERATION_BYTES];
};

struct gd_encoder *gd_encoder_new(void)
{
    return g_new0(struct gd_encoder, 1);
}

void gd_encoder_start(struct gd_encoder *encoder, const uint64_t words[GD_WINDOW_WORDS])
{
    encoder->words = words;
    encoder->position = encoder->unannounced = encoder->next_template = 0;
    encoder->literal = encoder->result + sizeof(struct gd_window_header);
    encoder->difference = encoder->differences;
    encoder->operation = encoder->operations;
    memset(encoder->templates, 0, sizeof encoder->templates);
    memset(encoder->hints, 0, sizeof encoder->hints);
}

static void put_counted(struct gd_encoder *encoder, enum gd_window_op operation, size_t count)
{
    *encoder->operation++ = (uint8_t)operation;
    encoder->operation = gd_store_number(encoder->operation, count);
}

static inline void move_to(struct gd_encoder *encoder, size_t offset)
{
    if (encoder->unannounced)
        put_counted(encoder, GD_OP_LITERALS, encoder->unannounced);
    if (offset > encoder->position)
        put_counted(encoder, GD_OP_ZEROS, offset - encoder->position);
    encoder->unannounced = 0;
    encoder->position = offset;
}

static void put_literals(struct gd_encoder *encoder, size_t count)
{
    memcpy(encoder->literal, encoder->words + encoder->position, count * GD_WORD);
    encoder->literal += count * GD_WORD;
    encoder->position += count;
}

static inline void put_differences(struct gd_encoder *encoder, const uint64_t *words,
                                   const uint64_t *from, size_t count)
{
    uint8_t *difference = encoder->difference, *widths = encoder->operation;
    for (size_t i = 0; i < count; i++) {
        uint64_t change = words[i] - from[i], zigzag = change << 1 ^ -(change >> 63);
        unsigned width =
            zigzag <= UINT8_MAX ? zigzag != 0 : (unsigned)(71 - __builtin_clzll(zigzag)) / 8;
        memcpy(difference, &zigzag, sizeof zigzag);
        difference += width;
        widths[i] = (uint8_t)width;
    }
    encoder->difference = difference;
    encoder->operation = widths + count;
}

void gd_encode_literals(struct gd_encoder *encoder, size_t offset, size_t count)
{
    /* Closures overlap only in a corrupt heap. */
    size_t end = offset + count;
    if (!count || end <= encoder->position)
        return;
    if (offset > encoder->position)
        move_to(encoder, offset);
    encoder->unannounced += end - encoder->position;
    put_literals(encoder, end - encoder->position);
}

static void define(struct gd_encoder *encoder, uint8_t *hint, size_t offset, size_t count)
{
    *hint = (uint8_t)(encoder->next_template++ % GD_TEMPLATES);
    encoder->templates[*hint] =
        (struct pattern){encoder->words[offset], (uint32_t)offset, (uint32_t)count};
    *encoder->operation++ = GD_OP_DEFINE;
    *encoder->operation++ = *hint;
    *encoder->operation++ = (uint8_t)count;
    put_literals(encoder, count);
}

void gd_encode_object(struct gd_encoder *encoder, size_t offset, size_t count)
{
    if (offset < encoder->position || !count || count > GD_MOST_TEMPLATE_WORDS) {
        gd_encode_literals(encoder, offset, count);
        return;
    }
    move_to(encoder, offset);
    const uint64_t *words = encoder->words;
    uint64_t header = words[offset];
    uint8_t *hint =
        &encoder->hints[(header + count) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HINT_BITS)];
    struct pattern *pattern = &encoder->templates[*hint];
    if (pattern->header != header || pattern->count != count) {
        define(encoder, hint, offset, count);
        return;
    }
    size_t last = pattern->offset;
    pattern->offset = (uint32_t)offset;
    encoder->position = offset + count;
    *encoder->operation++ = *hint;
    put_differences(encoder, words + offset + 1, words + last + 1, count - 1);
}

void gd_encode_steps(struct gd_encoder *encoder, size_t offset, size_t count)
{
    size_t end = offset + count;
    gd_encode_literals(encoder, offset, MIN(count, 1));
    while (count && encoder->position < end) {
        size_t at = encoder->position, run = MIN(end - at, UINT8_MAX);
        move_to(encoder, at);
        *encoder->operation++ = GD_OP_STEPS;
        *encoder->operation++ = (uint8_t)run;
        put_differences(encoder, encoder->words + at, encoder->words + at - 1, run);
        encoder->position += run;
    }
}

const uint8_t *gd_encoder_finish(struct gd_encoder *encoder, size_t *size)
{
    move_to(encoder, encoder->position);
    struct gd_window_header header = {
        .literals_size = (uint32_t)((size_t)(encoder->literal - encoder->result) - sizeof header),
        .differences_size = (uint32_t)(encoder->difference - encoder->differences),
    };
    memcpy(encoder->result, &header, sizeof header);
    uint8_t *end = mempcpy(encoder->literal, encoder->differences, header.differences_size);
    end = mempcpy(end, encoder->operations, (size_t)(encoder->operation - encoder->operations));
    *size = (size_t)(end - encoder->result);
    return encoder->result;
}

void gd_encoder_free(struct gd_encoder *encoder)
{
    g_free(encoder);
}
