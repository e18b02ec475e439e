#include "inspect/copies.h"

/* Every cell of a String is sighted as a cell, and once more for each cell whose tail it is. A
 * String starts at a cell that is the tail of none, or of several. */
enum sighting {
    CELL = 1,
    TAIL = 2
};

static struct ghcdebug_error *keep_sighting(struct gd_copies *copies, uint64_t sighting)
{
    struct gd_triple record = {gd_untag(sighting), sighting & GD_TAG_MASK, 0};
    return sighting ? gd_sorted_add(copies->sightings, record) : NULL;
}

static struct ghcdebug_error *sight(struct gd_copies *copies, uint64_t address, enum sighting kind)
{
    uint64_t *place = &copies->meeting[address / GD_WORD % GD_MEETING_PLACES], waiting = *place;
    bool cancels = waiting == (address | (CELL + TAIL - kind));
    *place = cancels ? 0 : address | kind;
    return cancels ? NULL : keep_sighting(copies, waiting);
}

/* As gd_term_char_cell, for a cell in the heap. */
static struct ghcdebug_error *read_cell(const struct gd_term *cell, bool *is_char,
                                        uint32_t *character, struct gd_term *rest)
{
    *is_char = false;
    if (cell->closure.flags & GHCDEBUG_CLOSURE_STATIC)
        return NULL;
    return gd_term_char_cell(cell, is_char, character, rest);
}

struct ghcdebug_error *gd_copies_note_cell(struct gd_copies *copies,
                                           const struct ghcdebug_visit *visit, bool *is_cell)
{
    struct gd_term cell = gd_term_of(visit->reader, &visit->closure), rest, further;
    uint32_t character;
    bool goes_on;
    GD_TRY(read_cell(&cell, is_cell, &character, &rest));
    if (!*is_cell)
        return NULL;
    GD_TRY(sight(copies, visit->closure.address, CELL));
    GD_TRY(read_cell(&rest, &goes_on, &character, &further));
    return goes_on ? sight(copies, rest.closure.address, TAIL) : NULL;
}

static struct ghcdebug_error *find_starts(struct gd_copies *copies)
{
    for (size_t i = 0; i < GD_MEETING_PLACES; i++)
        GD_TRY(keep_sighting(copies, copies->meeting[i]));
    GD_TRY(gd_sorted_finish_for_one_pass(copies->sightings));
    uint64_t count = gd_sorted_count(copies->sightings);
    struct gd_triple start = {0};
    int64_t tails = 0; /* Less one for the cell itself. */
    for (uint64_t i = 0; i <= count; i++) {
        struct gd_triple next = {0};
        GD_TRY(gd_copies_pace(copies, "finding strings", i, copies->sightings));
        if (i < count)
            GD_TRY(gd_sorted_get(copies->sightings, i, &next));
        if (next.key != start.key) {
            if (tails != 0)
                GD_TRY(gd_sorted_add(copies->starts, start));
            if (tails > 0)
                GD_TRY(gd_sorted_add(copies->shared, start));
            start.key = next.key;
            tails = 0;
        }
        tails += next.first == TAIL ? 1 : -1;
    }
    g_clear_pointer(&copies->sightings, gd_sorted_free);
    GD_TRY(gd_sorted_finish_for_one_pass(copies->starts));
    return gd_sorted_finish(copies->shared);
}

static struct ghcdebug_error *is_shared(struct gd_copies *copies, uint64_t address, bool *out)
{
    uint64_t rank;
    struct gd_triple record = {0};
    GD_TRY(gd_sorted_rank(copies->shared, address, &rank));
    if (rank)
        GD_TRY(gd_sorted_get(copies->shared, rank - 1, &record));
    *out = record.key == address;
    return NULL;
}

/* A String ends where it joins another, which also ends a cycle. The bound on its size is for a
 * damaged heap, in which the sightings were missed. */
static struct ghcdebug_error *add_string(struct gd_copies *copies, uint64_t address)
{
    struct ghcdebug_reader *reader = copies->reader;
    struct gd_term cell, rest;
    struct gd_fingerprint print = {0};
    uint64_t size = 0, cells = 0;
    GD_TRY(gd_term_read(reader, address, &cell));
    for (bool joins = false; !joins && size <= copies->summary.live; cell = rest) {
        bool is_char;
        uint32_t character;
        if (++cells % 65536 == 0)
            GD_TRY(gd_progress(gd_heap_env(copies->heap), "reading a long string", cells, 0));
        GD_TRY(read_cell(&cell, &is_char, &character, &rest));
        if (!is_char)
            break;
        gd_fingerprint_add(&print, character);
        size += cell.closure.size;
        GD_TRY(is_shared(copies, rest.closure.address, &joins));
    }
    gd_fingerprint_add(&print, cell.closure.address);
    return gd_sorted_add(copies->values, gd_copy_record(print, size, address));
}

struct ghcdebug_error *gd_copies_add_strings(struct gd_copies *copies)
{
    GD_TRY(find_starts(copies));
    for (uint64_t i = 0; i < gd_sorted_count(copies->starts); i++) {
        struct gd_triple start;
        GD_TRY(gd_copies_pace(copies, "reading strings", i, copies->starts));
        GD_TRY(gd_sorted_get(copies->starts, i, &start));
        struct ghcdebug_error *err = add_string(copies, start.key);
        copies->summary.complete &= !err;
        GD_TRY(gd_unless_local(err));
    }
    return NULL;
}
