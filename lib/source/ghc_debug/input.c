#include "source/ghc_debug/input.h"

#include "base/cursor.h"
#include "rts/info.h"

#include <glib.h>

bool gd_input_check(struct gd_input *input, struct ghcdebug_error *err)
{
    if (err)
        input->err = gd_first_error(input->err, err);
    return !input->err;
}

bool gd_input_expect(struct gd_input *input, bool sound, const char *what)
{
    if (!sound && !input->err)
        input->err = input->malformed(input, what);
    return !input->err;
}

void gd_input_bytes(struct gd_input *input, void *into, size_t size)
{
    if (input->err || !gd_input_check(input, input->read(input, into, size)))
        memset(into, 0, size);
}

void gd_input_skip(struct gd_input *input, uint64_t size)
{
    uint8_t ignored[4096];
    for (size_t part; size && !input->err; size -= part) {
        part = MIN(size, sizeof ignored);
        gd_input_bytes(input, ignored, part);
    }
}

uint64_t gd_input_number(struct gd_input *input, size_t size)
{
    uint8_t bytes[8];
    gd_input_bytes(input, bytes, size);
    return gd_take_be(&(struct gd_cursor){.at = bytes, .left = size}, size);
}

uint64_t gd_input_address(struct gd_input *input)
{
    uint64_t address;
    gd_input_bytes(input, &address, sizeof address);
    return address;
}

char *gd_input_text(struct gd_input *input)
{
    uint64_t size = gd_input_number(input, 4), kept = MIN(size, GD_MOST_NAME_BYTES);
    char *text = g_malloc0(kept + 1);
    gd_input_bytes(input, text, kept);
    gd_input_skip(input, size - kept);
    return text;
}
