#include "inspect/show.h"

#include "inspect/literals.h"
#include "rts/decode.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/show.h>
#include <inttypes.h>

#define MOST_DEPTH 500
#define MOST_LENGTH (16 * GD_MIB)
#define MOST_TREE_HEIGHT 128

/* The precedences of Haskell's showsPrec. */
enum {
    FREE = 0,
    OPERAND = 6,
    FUNCTION = 10,
    ARGUMENT = 11
};

struct printer {
    struct ghcdebug_show_opts opts;
    GString *out;
    GHashTable *path; /* The closures that we are inside of. */
};

/* Where a value stands. The recursion below is bounded by `depth`. */
struct place {
    int precedence;
    uint64_t depth;
};

static struct ghcdebug_error *show_value(struct printer *printer, const struct gd_term *value,
                                         struct place place);

static void put(struct printer *printer, const char *text)
{
    g_string_append(printer->out, text);
}

static bool is_full(const struct printer *printer)
{
    return printer->out->len > printer->opts.length;
}

static struct place inside(struct place place, int precedence)
{
    return (struct place){precedence, place.depth - 1};
}

/* Puts what was written since `start` in parentheses, if it binds less tightly than its place. */
static void enclose(struct printer *printer, size_t start, struct place place, int precedence)
{
    if (place.precedence > precedence) {
        g_string_insert_c(printer->out, (gssize)start, '(');
        put(printer, ")");
    }
}

/* A field that cannot be read spoils only itself. */
static struct ghcdebug_error *show_field(struct printer *printer, const struct gd_term *value,
                                         uint64_t index, struct place place)
{
    size_t start = printer->out->len;
    struct gd_term field;
    struct ghcdebug_error *err = gd_term_field(value, index, &field);
    if (!err)
        err = show_value(printer, &field, place);
    if (err && gd_error_is_local(err)) {
        g_clear_pointer(&err, ghcdebug_error_free);
        g_string_truncate(printer->out, start);
        put(printer, "<unreadable>");
    }
    return err;
}

static struct ghcdebug_error *show_string(struct printer *printer, const struct gd_term *value,
                                          struct place place, bool *shown)
{
    g_autoptr(GArray) characters = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct gd_string string = {.characters = characters,
                               .most = MIN(10 * printer->opts.width, printer->opts.length)};
    GD_TRY(gd_read_string_value(value, &string, shown));
    if (!*shown)
        return NULL;
    size_t start = printer->out->len;
    bool is_array = value->closure.info->type == GHCDEBUG_ARR_WORDS;
    bool has_literal = characters->len || !string.outside;
    put(printer, is_array ? "ByteArray# " : "");
    if (has_literal)
        gd_append_string_literal(printer->out, (void *)characters->data, characters->len);
    put(printer, string.is_cut ? "..." : "");
    if (string.outside)
        g_string_append_printf(printer->out, "%s<%" PRIu64 " bytes outside the heap>",
                               has_literal ? " ++ " : "", string.outside);
    if (string.has_rest) {
        put(printer, " ++ ");
        if (place.depth)
            GD_TRY(show_value(printer, &string.rest, inside(place, FREE)));
        else
            put(printer, "...");
    }
    if (is_array || string.has_rest || (string.outside && has_literal))
        enclose(printer, start, place, is_array ? FUNCTION : OPERAND - 1);
    return NULL;
}

static bool is_among_cells(GHashTable *cells, const struct gd_term *value)
{
    return g_hash_table_contains(cells, GSIZE_TO_POINTER(value->closure.address));
}

/* [1,2,3], or [1,2,...] if it is cut, or 1 : 2 : <thunk> if it has no end yet. */
static struct ghcdebug_error *show_list(struct printer *printer, const struct gd_term *value,
                                        struct place place)
{
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    struct gd_term end = *value, cell = *value;
    while (gd_is_cons(end.closure.info) && g_hash_table_size(cells) < printer->opts.width &&
           !is_among_cells(cells, &end)) {
        g_hash_table_add(cells, GSIZE_TO_POINTER(end.closure.address));
        GD_TRY(gd_term_field(&end, 1, &end));
    }
    bool is_cycle = is_among_cells(cells, &end), is_cut = !is_cycle && gd_is_cons(end.closure.info);
    bool brackets = is_cut || gd_term_is(&end, NULL, "[]", 0);
    size_t start = printer->out->len;
    put(printer, brackets ? "[" : "");
    for (size_t i = 0; i < g_hash_table_size(cells) && !is_full(printer); i++) {
        put(printer, brackets && i ? "," : "");
        GD_TRY(show_field(printer, &cell, 0, inside(place, brackets ? FREE : OPERAND)));
        put(printer, brackets ? "" : " : ");
        GD_TRY(gd_term_field(&cell, 1, &cell));
    }
    if (brackets) {
        put(printer, is_cut ? ",...]" : "]");
        return NULL;
    }
    if (is_cycle)
        put(printer, "<cycle>");
    else
        GD_TRY(show_value(printer, &end, inside(place, FREE)));
    enclose(printer, start, place, OPERAND - 1);
    return NULL;
}

/* Shows `count` fields between commas, or as many as the width allows. */
static struct ghcdebug_error *show_fields(struct printer *printer, const struct gd_term *value,
                                          uint64_t count, const char *brackets, struct place place)
{
    uint64_t most = brackets[0] == '[' ? MIN(count, printer->opts.width) : count;
    g_string_append_c(printer->out, brackets[0]);
    for (uint64_t i = 0; i < most && !is_full(printer); i++) {
        put(printer, i ? "," : "");
        GD_TRY(show_field(printer, value, i, inside(place, FREE)));
    }
    put(printer, most < count ? ",..." : "");
    g_string_append_c(printer->out, brackets[1]);
    return NULL;
}

static bool is_tree(const struct gd_term *value)
{
    static const char *const modules[] = {"Data.Map.Internal", "Data.Set.Internal",
                                          "Data.IntMap.Internal"};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
        if (gd_term_is(value, modules[i], "Bin", 4 - i) ||
            gd_term_is(value, modules[i], "Tip", i == 2))
            return true;
    return gd_term_is(value, modules[2], "Nil", 0);
}

/* The fields before a node's two subtrees are its element; a leaf of an IntMap is one itself. */
static struct ghcdebug_error *show_element(struct printer *printer, const struct gd_term *node,
                                           struct place place)
{
    uint32_t pointers = node->closure.info->pointers;
    if (pointers == 4)
        return show_fields(printer, node, 2, "()", place);
    if (pointers == 3)
        return show_field(printer, node, 0, inside(place, FREE));
    uint64_t key;
    GD_TRY(gd_term_word(node, 0, &key));
    g_string_append_printf(printer->out, "(%" PRId64 ",", (int64_t)key);
    GD_TRY(show_field(printer, node, 0, inside(place, FREE)));
    put(printer, ")");
    return NULL;
}

/* An IntMap keeps negative keys on the right, below a mask that is negative too. */
static struct ghcdebug_error *subtree(const struct gd_term *node, bool upper, struct gd_term *out)
{
    const struct ghcdebug_info *info = node->closure.info;
    uint64_t mask = 0;
    if (info->pointers == 2)
        GD_TRY(gd_term_word(node, info->non_pointers - 1, &mask));
    return gd_term_field(node, info->pointers - 2 + (upper != (mask >> 63)), out);
}

static struct ghcdebug_error *show_elements(struct printer *printer, struct gd_term node,
                                            struct place place)
{
    g_autoptr(GArray) above = g_array_new(FALSE, FALSE, sizeof node);
    for (uint64_t count = 0, steps = 0; !is_full(printer); steps++) {
        if (!is_tree(&node) || above->len > MOST_TREE_HEIGHT ||
            steps > 4 * (count + MOST_TREE_HEIGHT))
            return gd_error_at(GHCDEBUG_ERR_BAD_CLOSURE, node.closure.address,
                               "a map or set is not a tree");
        struct gd_term element = node;
        uint32_t pointers = node.closure.info->pointers;
        if (pointers >= 2) {
            g_array_append_val(above, node);
            GD_TRY(subtree(&element, false, &node));
            continue;
        }
        bool is_last = above->len == 0;
        if (!is_last) {
            struct gd_term parent = g_array_index(above, struct gd_term, above->len - 1);
            g_array_set_size(above, above->len - 1);
            GD_TRY(subtree(&parent, true, &node));
            element = pointers ? element : parent;
        }
        pointers = element.closure.info->pointers;
        if (pointers != 0 && pointers != 2) {
            put(printer, count ? "," : "");
            if (count++ == printer->opts.width) {
                put(printer, "...");
                break;
            }
            GD_TRY(show_element(printer, &element, place));
        }
        if (is_last)
            break;
    }
    return NULL;
}

static struct ghcdebug_error *show_tree(struct printer *printer, const struct gd_term *value,
                                        struct place place)
{
    size_t start = printer->out->len;
    put(printer, "fromList [");
    GD_TRY(show_elements(printer, *value, place));
    put(printer, "]");
    enclose(printer, start, place, FUNCTION);
    return NULL;
}

/* A constructor without fields has the info table of one with a single unboxed word. But it is
 * always static, has a symbol of its own name, and is followed by whatever the linker put next. */
static struct ghcdebug_error *is_nullary(const struct gd_term *value, bool *out)
{
    const struct ghcdebug_closure *closure = &value->closure;
    *out = closure->info->pointers == 0 && closure->info->non_pointers <= 1 &&
           (closure->flags & GHCDEBUG_CLOSURE_STATIC || !closure->info->non_pointers);
    if (!*out || !closure->info->non_pointers || !value->constructor.module_length ||
        gd_constructor_is_basic(&value->constructor))
        return NULL;
    const struct ghcdebug_name *name;
    uint64_t word;
    GD_TRY(ghcdebug_heap_name(ghcdebug_reader_heap(value->reader), closure->address, &name));
    if (name) {
        *out = g_strcmp0(name->label, value->constructor.name) == 0;
        return NULL;
    }
    GD_TRY(gd_term_word(value, 0, &word));
    *out = word == 0 || (word >= GD_MEGABLOCK && word < GD_ADDRESS_LIMIT);
    return NULL;
}

static struct ghcdebug_error *show_infix(struct printer *printer, const struct gd_term *value,
                                         struct place place)
{
    bool is_ratio = gd_term_is(value, NULL, ":%", 2);
    struct place operand = inside(place, is_ratio ? OPERAND + 2 : FUNCTION);
    size_t start = printer->out->len;
    GD_TRY(show_field(printer, value, 0, operand));
    g_string_append_printf(printer->out, " %s ", value->constructor.name + is_ratio);
    GD_TRY(show_field(printer, value, 1, operand));
    enclose(printer, start, place, operand.precedence - 1);
    return NULL;
}

static struct ghcdebug_error *show_constructor(struct printer *printer, const struct gd_term *value,
                                               struct place place)
{
    const struct ghcdebug_info *info = value->closure.info;
    const char *name = value->constructor.name;
    if (gd_is_cons(info))
        return show_list(printer, value, place);
    if (is_tree(value))
        return show_tree(printer, value, place);
    if (g_str_has_prefix(name, "(,"))
        return show_fields(printer, value, info->pointers, "()", place);
    if (gd_is_operator(name) && info->pointers == 2 && !info->non_pointers)
        return show_infix(printer, value, place);
    if (gd_term_is(value, NULL, "STRef", 1) || gd_term_is(value, NULL, "MVar", 1) ||
        gd_term_is(value, NULL, "TVar", 1))
        return show_field(printer, value, 0, (struct place){place.precedence, place.depth - 1});

    size_t start = printer->out->len;
    g_string_append_printf(printer->out, gd_is_operator(name) ? "(%s)" : "%s", name);
    for (uint32_t i = 0; i < info->pointers && !is_full(printer); i++) {
        put(printer, " ");
        GD_TRY(show_field(printer, value, i, inside(place, ARGUMENT)));
    }
    for (uint32_t i = 0; i < info->non_pointers && !is_full(printer); i++) {
        uint64_t word;
        GD_TRY(gd_term_word(value, i, &word));
        put(printer, " ");
        gd_show_unboxed(printer->out, word);
    }
    enclose(printer, start, place, FUNCTION);
    return NULL;
}

static bool is_cell(enum ghcdebug_type type)
{
    return type == GHCDEBUG_MUT_VAR_CLEAN || type == GHCDEBUG_MUT_VAR_DIRTY ||
           type == GHCDEBUG_MVAR_CLEAN || type == GHCDEBUG_MVAR_DIRTY || type == GHCDEBUG_TVAR;
}

static struct ghcdebug_error *put_description(struct printer *printer, const struct gd_term *value,
                                              const char *before, const char *after)
{
    g_autofree char *description = NULL;
    GD_TRY(ghcdebug_describe_closure(value->reader, &value->closure, &description));
    g_string_append_printf(printer->out, "%s%s%s", before, description, after);
    return NULL;
}

/* An array or a mutable cell. An MVar's value follows its queue, and a TVar's precedes it. */
static struct ghcdebug_error *show_holder(struct printer *printer, const struct gd_term *value,
                                          struct place place)
{
    enum ghcdebug_type type = value->closure.info->type;
    uint64_t address, count;
    size_t start = printer->out->len;
    GD_TRY(gd_decode_fields(gd_reader_access(value->reader), &value->closure, &address, &count));
    GD_TRY(put_description(printer, value, "", " "));
    if (is_cell(type))
        GD_TRY(show_field(printer, value, type == GHCDEBUG_TVAR ? 0 : count - 1,
                          inside(place, ARGUMENT)));
    else
        GD_TRY(show_fields(printer, value, count, "[]", place));
    enclose(printer, start, place, FUNCTION);
    return NULL;
}

/* Shows what has no parts, and tells whether the value is such. */
static struct ghcdebug_error *show_atom(struct printer *printer, const struct gd_term *value,
                                        struct place place, bool *shown)
{
    size_t start = printer->out->len;
    GD_TRY(gd_show_number(printer->out, value, shown));
    if (*shown && printer->out->str[start] == '-')
        enclose(printer, start, place, OPERAND);
    if (!*shown)
        GD_TRY(show_string(printer, value, place, shown));
    if (*shown || is_tree(value))
        return NULL;
    enum ghcdebug_type type = value->closure.info->type;
    enum ghcdebug_family family = ghcdebug_type_family(type);
    if (family != GHCDEBUG_FAMILY_CONSTRUCTOR) {
        *shown = family != GHCDEBUG_FAMILY_ARRAY && !is_cell(type);
        return *shown ? put_description(printer, value, "<", ">") : NULL;
    }
    GD_TRY(is_nullary(value, shown));
    const char *name = value->constructor.name;
    if (*shown)
        put(printer, strcmp(name, "END_TSO_QUEUE") == 0 ? "<empty>" : name);
    return NULL;
}

static struct ghcdebug_error *show_value(struct printer *printer, const struct gd_term *value,
                                         struct place place)
{
    bool shown;
    GD_TRY(gd_check_cancel(gd_heap_env(ghcdebug_reader_heap(value->reader))));
    GD_TRY(show_atom(printer, value, place, &shown));
    if (shown)
        return NULL;
    void *key = GSIZE_TO_POINTER(value->closure.address);
    if (!place.depth || !g_hash_table_add(printer->path, key)) {
        put(printer, place.depth ? "<cycle>" : "...");
        return NULL;
    }
    bool is_data = ghcdebug_type_family(value->closure.info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR;
    struct ghcdebug_error *err =
        is_data ? show_constructor(printer, value, place) : show_holder(printer, value, place);
    g_hash_table_remove(printer->path, key);
    return err;
}

static struct ghcdebug_error *read_options(const struct ghcdebug_show_opts *given,
                                           struct ghcdebug_show_opts *opts)
{
    GD_TRY(gd_copy_opts(opts, sizeof *opts, given));
    if (opts->depth > MOST_DEPTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "--depth is at most %d", MOST_DEPTH);
    if (opts->length > MOST_LENGTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "--length is at most 16M");
    opts->depth = opts->depth ? opts->depth : 8;
    opts->length = opts->length ? opts->length : 2000;
    opts->width = MIN(opts->width ? opts->width : 20, opts->length);
    return NULL;
}

struct ghcdebug_error *ghcdebug_show(struct ghcdebug_reader *reader, uint64_t pointer,
                                     const struct ghcdebug_show_opts *opts, char **out)
{
    struct printer printer;
    struct gd_term value;
    GD_TRY(read_options(opts, &printer.opts));
    GD_TRY(gd_need_payloads(ghcdebug_reader_heap(reader), "shown"));
    GD_TRY(gd_term_read(reader, pointer, &value));
    printer.out = g_string_new(NULL);
    printer.path = g_hash_table_new(NULL, NULL);
    struct ghcdebug_error *err =
        show_value(&printer, &value, (struct place){FREE, printer.opts.depth});
    g_hash_table_destroy(printer.path);
    if (is_full(&printer)) {
        size_t length = printer.opts.length;
        while (length && (printer.out->str[length] & 0xc0) == 0x80)
            length--;
        g_string_append(g_string_truncate(printer.out, length), "...");
    }
    char *text = g_string_free(printer.out, err != NULL);
    if (!err)
        *out = text;
    return err;
}
