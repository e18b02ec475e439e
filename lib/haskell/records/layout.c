/* Where the fields of a recipe lie. The rules are those of mkVirtHeapOffsetsWithPadding in
 * GHC.StgToCmm.Layout and of ubxSumRepType in GHC.Types.RepType. */
#include "haskell/records/atoms.h"
#include "haskell/records/recipe.h"
#include "rts/series.h"

/* Before this, in some releases, a Float in a sum could share the place of a Double. */
#define FIRST_SERIES_WITH_SUMS 906

/* A cell is one pointer or number of a closure. In a sum, cells lie in this order. */
enum cell {
    CELL_LIFTED,
    CELL_UNLIFTED,
    CELL_WORD,
    CELL_WORD64,
    CELL_FLOAT,
    CELL_DOUBLE,
};

static const struct primitive {
    const char *name;
    enum gd_field_form form;
    uint32_t width;
    enum cell cell;
} primitives[] = {
    /* The first of each kind of cell is what a sum keeps in it. */
    [CELL_LIFTED] = {"pointer", GD_FIELD_POINTER, 0, CELL_LIFTED},
    [CELL_UNLIFTED] = {"unlifted", GD_FIELD_POINTER, 0, CELL_UNLIFTED},
    [CELL_WORD] = {"Word#", GD_FIELD_WORD, 8, CELL_WORD},
    [CELL_WORD64] = {"Word64#", GD_FIELD_WORD, 8, CELL_WORD64},
    [CELL_FLOAT] = {"Float#", GD_FIELD_FLOAT, 4, CELL_FLOAT},
    [CELL_DOUBLE] = {"Double#", GD_FIELD_FLOAT, 8, CELL_DOUBLE},
    {"Word8#", GD_FIELD_WORD, 1, CELL_WORD},
    {"Word16#", GD_FIELD_WORD, 2, CELL_WORD},
    {"Word32#", GD_FIELD_WORD, 4, CELL_WORD},
    {"Int#", GD_FIELD_INT, 8, CELL_WORD},
    {"Int8#", GD_FIELD_INT, 1, CELL_WORD},
    {"Int16#", GD_FIELD_INT, 2, CELL_WORD},
    {"Int32#", GD_FIELD_INT, 4, CELL_WORD},
    {"Int64#", GD_FIELD_INT, 8, CELL_WORD64},
    {"Char#", GD_FIELD_CHAR, 8, CELL_WORD},
    {"Addr#", GD_FIELD_ADDRESS, 8, CELL_WORD},
    {"StablePtr#", GD_FIELD_ADDRESS, 8, CELL_WORD},
};

static int primitive_named(const char *name)
{
    for (int i = 0; i < (int)G_N_ELEMENTS(primitives); i++)
        if (strcmp(primitives[i].name, name) == 0)
            return i;
    return -1;
}

bool gd_is_number_type(const char *name)
{
    return primitive_named(name) > CELL_UNLIFTED;
}

struct parser {
    GPtrArray *pool;
    char *rest;
    uint32_t words_left;
    bool failed, has_sum;
};

static const char *take_word(struct parser *parser)
{
    const char *word = strsep(&parser->rest, "\t");
    parser->failed |= !word;
    return word ? word : "";
}

static uint32_t take_number(struct parser *parser, uint32_t most)
{
    guint64 number = 0;
    parser->failed |= !g_ascii_string_to_unsigned(take_word(parser), 10, 0, most, &number, NULL);
    return parser->failed ? 0 : (uint32_t)number;
}

/* No recipe can ask for more memory than its length warrants. */
static uint32_t take_count(struct parser *parser)
{
    uint32_t count = take_number(parser, parser->words_left);
    parser->words_left -= count;
    return count;
}

static void take_record(struct parser *parser, struct gd_record *record, unsigned nesting);

/* An Int or a Ptr is its one number. */
static bool is_box(const struct gd_record *record)
{
    return record->field_count == 1 && !record->dictionaries && !record->fields->name &&
           record->fields->width && strstr(record->key, ":GHC.") &&
           (g_str_has_suffix(record->name, "#") || g_str_has_suffix(record->name, "Ptr"));
}

static void take_inner(struct parser *parser, struct gd_field *field, unsigned nesting)
{
    parser->has_sum |= field->form == GD_FIELD_SUM;
    field->inner_count = field->form == GD_FIELD_SUM ? take_count(parser) : 1;
    struct gd_record *inner = GD_POOLED(parser->pool, struct gd_record, field->inner_count);
    for (uint32_t i = 0; i < field->inner_count; i++)
        take_record(parser, &inner[i], nesting + 1);
    field->inner = inner;
    if (field->form == GD_FIELD_UNPACKED && !parser->failed && is_box(inner)) {
        const char *name = field->name, *type = field->type;
        *field = inner->fields[0];
        field->name = name;
        field->type = type;
    }
}

static void take_field(struct parser *parser, struct gd_field *field, unsigned nesting)
{
    const char *name = take_word(parser);
    field->name = *name ? name : NULL;
    field->type = take_word(parser);
    const char *contents = take_word(parser);
    int primitive = primitive_named(contents);
    if (primitive >= 0) {
        field->primitive = (uint32_t)primitive;
        field->form = primitives[primitive].form;
        field->width = primitives[primitive].width;
        return;
    }
    field->form = strcmp(contents, "sum") == 0 ? GD_FIELD_SUM : GD_FIELD_UNPACKED;
    parser->failed |= nesting == GD_MOST_NESTING ||
                      (field->form != GD_FIELD_SUM && strcmp(contents, "unpacked") != 0);
    if (!parser->failed)
        take_inner(parser, field, nesting);
}

static void take_record(struct parser *parser, struct gd_record *record, unsigned nesting)
{
    const char *module;
    record->key = take_word(parser);
    record->name =
        gd_unqualified(strchr(record->key, ':') ? strchr(record->key, ':') + 1 : "", &module);
    record->type = take_word(parser);
    record->tag = take_number(parser, UINT32_MAX);
    record->dictionaries = take_count(parser);
    record->field_count = take_count(parser);
    struct gd_field *fields = GD_POOLED(parser->pool, struct gd_field, record->field_count);
    for (uint32_t i = 0; i < record->field_count; i++)
        take_field(parser, &fields[i], nesting);
    record->fields = fields;
}

/* Cells are listed in byte arrays, as indexes of `primitives`. */

static void add_cell(GByteArray *cells, uint32_t primitive)
{
    g_byte_array_append(cells, &(uint8_t){(uint8_t)primitive}, 1);
}

static bool is_word(enum cell cell)
{
    return cell == CELL_WORD || cell == CELL_WORD64;
}

static int by_cell(const void *a, const void *b)
{
    return (int)primitives[*(const uint8_t *)a].cell - (int)primitives[*(const uint8_t *)b].cell;
}

/* The fewest cells that hold either list, both being sorted. */
static GByteArray *merge(const GByteArray *shared, const GByteArray *needed)
{
    GByteArray *merged = g_byte_array_new();
    for (size_t i = 0, j = 0; i < shared->len || j < needed->len;) {
        enum cell has = i < shared->len ? shared->data[i] : CELL_DOUBLE + 1;
        enum cell wants = j < needed->len ? primitives[needed->data[j]].cell : CELL_DOUBLE + 1;
        bool fits = has == wants || (is_word(has) && is_word(wants));
        add_cell(merged, fits ? MAX(has, wants) : MIN(has, wants));
        i += fits || has < wants;
        j += fits || wants < has;
    }
    return merged;
}

static GByteArray *cells_of(const struct gd_record *record);

/* Those after the tag. */
static GByteArray *shared_cells(const struct gd_field *sum)
{
    GByteArray *shared = g_byte_array_new();
    for (uint32_t i = 0; i < sum->inner_count; i++) {
        g_autoptr(GByteArray) before = shared;
        g_autoptr(GByteArray) needed = cells_of(&sum->inner[i]);
        g_byte_array_sort(needed, by_cell);
        shared = merge(before, needed);
    }
    return shared;
}

static GByteArray *cells_of(const struct gd_record *record)
{
    GByteArray *cells = g_byte_array_new();
    for (uint32_t i = 0; i < record->dictionaries; i++)
        add_cell(cells, CELL_LIFTED);
    for (uint32_t i = 0; i < record->field_count; i++) {
        const struct gd_field *field = &record->fields[i];
        if (field->form != GD_FIELD_UNPACKED)
            add_cell(cells, field->form == GD_FIELD_SUM ? CELL_WORD : field->primitive);
        if (!field->inner)
            continue;
        g_autoptr(GByteArray) inner =
            field->form == GD_FIELD_SUM ? shared_cells(field) : cells_of(field->inner);
        g_byte_array_append(cells, inner->data, inner->len);
    }
    return cells;
}

/* A pointer's index, or the bytes of a number. */
struct place {
    uint32_t at, width;
};

static void span(struct gd_field *field, const struct place *first, const struct place *end)
{
    uint32_t past_pointers = 0, past_bytes = 0;
    for (const struct place *place = first; place < end; place++) {
        uint32_t *start = place->width ? &field->offset : &field->pointer;
        uint32_t *past = place->width ? &past_bytes : &past_pointers;
        *start = *past ? MIN(*start, place->at) : place->at;
        *past = MAX(*past, place->at + MAX(place->width, 1));
    }
    field->pointers = past_pointers - field->pointer;
    field->width = past_bytes - field->offset;
}

static const struct place *place_record(const struct gd_record *record, const struct place *next);

/* Each cell of the constructor takes the first free cell of the sum that can hold it. */
static bool place_alternative(const struct gd_record *record, const GByteArray *shared,
                              const struct place *shared_places)
{
    g_autoptr(GByteArray) cells = cells_of(record);
    g_autofree struct place *places = g_new0(struct place, cells->len + 1);
    g_autofree bool *taken = g_new0(bool, shared->len + 1);
    for (size_t i = 0; i < cells->len; i++) {
        const struct primitive *wants = &primitives[cells->data[i]];
        size_t j = 0;
        while (j < shared->len &&
               (taken[j] || (shared->data[j] != wants->cell &&
                             (shared->data[j] != CELL_WORD64 || wants->cell != CELL_WORD))))
            j++;
        if (j == shared->len)
            return false;
        taken[j] = true;
        places[i] = (struct place){shared_places[j].at, wants->width};
    }
    return place_record(record, places) != NULL;
}

static const struct place *place_sum(struct gd_field *sum, const struct place *tag)
{
    g_autoptr(GByteArray) shared = shared_cells(sum);
    sum->tag_width = tag->width;
    for (uint32_t i = 0; i < sum->inner_count; i++)
        if (!place_alternative(&sum->inner[i], shared, tag + 1))
            return NULL;
    return tag + 1 + shared->len;
}

/* Takes the places of its cells in their order, and returns the one after. NULL on failure. */
static const struct place *place_record(const struct gd_record *record, const struct place *next)
{
    next += record->dictionaries;
    for (uint32_t i = 0; next && i < record->field_count; i++) {
        struct gd_field *field = (struct gd_field *)&record->fields[i];
        const struct place *first = next;
        next = field->form == GD_FIELD_SUM        ? place_sum(field, first)
               : field->form == GD_FIELD_UNPACKED ? place_record(field->inner, first)
                                                  : first + 1;
        if (next)
            span(field, first, next);
        /* A sum inside a sum may have its tag after its other numbers. */
        if (next && field->form == GD_FIELD_SUM && field->offset != first->at)
            return NULL;
    }
    return next;
}

/* Pointers come first. Numbers keep their order, each aligned to its width. */
static bool place_in_closure(const struct gd_record *record, bool knows_packing,
                             const struct ghcdebug_info *info)
{
    g_autoptr(GByteArray) cells = cells_of(record);
    g_autofree struct place *places = g_new0(struct place, cells->len + 1);
    uint32_t pointers = 0, bytes = 0;
    for (size_t i = 0; i < cells->len; i++) {
        uint32_t width = primitives[cells->data[i]].width;
        if (width % GD_WORD && !knows_packing && cells->len > 1)
            return false;
        bytes = width ? (bytes + width - 1) / width * width : bytes;
        places[i] = (struct place){width ? bytes : pointers++, width};
        bytes += width;
    }
    /* A closure has at least one word after its header. */
    uint32_t words = cells->len ? (bytes + GD_WORD - 1) / GD_WORD : 1;
    return pointers == info->pointers && words == info->non_pointers &&
           place_record(record, places);
}

static bool is_plain_text(const char *text)
{
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return false;
    return g_utf8_validate(text, -1, NULL);
}

const struct gd_record *gd_lay_out(GPtrArray *pool, const char *recipe, uint32_t series,
                                   const struct ghcdebug_info *info)
{
    size_t length = strlen(recipe), pooled = pool->len;
    if (length > GD_MOST_RECIPE_BYTES || !is_plain_text(recipe))
        return NULL;
    struct parser parser = {.pool = pool,
                            .rest = gd_pooled(pool, g_strdup(recipe)),
                            .words_left = (uint32_t)length / 2};
    struct gd_record *record = GD_POOLED(pool, struct gd_record, 1);
    take_record(&parser, record, 0);
    /* A newer series may order narrow fields, or form sums, in another way. */
    bool knows_packing = series <= gd_newest_tested_series();
    bool knows_sums = knows_packing && series >= FIRST_SERIES_WITH_SUMS;
    if (parser.failed || parser.rest || record->tag != info->tag ||
        (parser.has_sum && !knows_sums) || !place_in_closure(record, knows_packing, info)) {
        g_ptr_array_set_size(pool, (int)pooled);
        return NULL;
    }
    record->key = info->key;
    return record;
}
