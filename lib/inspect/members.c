/* Lists a value's fields or elements. */
#include "inspect/members.h"

#include "haskell/elements.h"
#include "haskell/records/records.h"
#include "inspect/literals.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/members.h>
#include <ghcdebug/text.h>
#include <inttypes.h>

#define DEFAULT_LIMIT 1000
#define MOST_IN_A_ROW 10000

struct ghcdebug_members {
    GArray *all;
    GStringChunk *strings;
};

struct listing {
    struct ghcdebug_members_opts opts;
    struct ghcdebug_members *result;
    struct gd_term term;
    GString *name; /* Of the member at hand. */
    uint64_t seen;
};

struct ghcdebug_error *ghcdebug_describe_value(struct ghcdebug_reader *reader,
                                               const struct ghcdebug_closure *closure, char **out)
{
    struct gd_term term = gd_term_of(reader, closure);
    struct gd_length length = {0};
    if (!term.form)
        return ghcdebug_describe_closure(reader, closure, out);
    /* A caller that goes through the cells of one list would count it again for each. */
    uint64_t most =
        term.form->type == &gd_type_list || term.form->is_node ? MOST_IN_A_ROW : UINT64_MAX;
    if (!gd_term_is(&term, GD_KIND_STRING))
        GD_TRY(gd_unless_local(gd_term_length(&term, most, &length)));
    *out = length.count || length.is_exact
               ? g_strdup_printf("%s of %s%s", term.form->type->name,
                                 length.is_exact ? "" : "at least ",
                                 ghcdebug_format_count((int64_t)length.count).text)
               : g_strdup(term.form->type->name);
    return NULL;
}

static bool has_room(const struct listing *listing)
{
    return listing->result->all->len < listing->opts.limit;
}

static void add(struct listing *listing, uint64_t address, const char *number)
{
    GStringChunk *strings = listing->result->strings;
    if (listing->seen++ >= listing->opts.skip && has_room(listing)) {
        struct ghcdebug_member member = {g_string_chunk_insert(strings, listing->name->str),
                                         address,
                                         number ? g_string_chunk_insert(strings, number) : NULL};
        g_array_append_val(listing->result->all, member);
    }
    g_string_truncate(listing->name, 0);
}

void gd_append_edge_name(GString *out, struct ghcdebug_heap *heap, const struct ghcdebug_info *info,
                         enum ghcdebug_edge_kind kind, uint64_t index)
{
    static const char *const kinds[] = {
        [GHCDEBUG_EDGE_SRT] = "its code",
        [GHCDEBUG_EDGE_WEAK_KEY] = "weak key",
        [GHCDEBUG_EDGE_WEAK_VALUE] = "value",
        [GHCDEBUG_EDGE_WEAK_FINALIZER] = "finalizer",
    };
    if ((size_t)kind < G_N_ELEMENTS(kinds) && kinds[kind])
        g_string_append(out, kinds[kind]);
    else if (ghcdebug_type_family(info->type) == GHCDEBUG_FAMILY_CONSTRUCTOR)
        gd_append_field_name(out, heap, info, (uint32_t)index);
    else
        g_string_append_printf(out, "pointer %" PRIu64, index + 1);
}

static bool add_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct listing *listing = context;
    gd_append_edge_name(listing->name, ghcdebug_reader_heap(listing->term.reader),
                        listing->term.closure.info, edge->kind, listing->seen);
    add(listing, edge->target, NULL);
    return has_room(listing);
}

/* A key that is no number gets a member of its own. */
static struct ghcdebug_error *add_element(struct listing *listing, struct gd_element element,
                                          uint64_t position)
{
    struct ghcdebug_reader *reader = listing->term.reader;
    g_autoptr(GString) number = g_string_new(NULL);
    struct gd_term key;
    if (element.key.pointer && gd_term_has_words(&listing->term)) {
        GD_TRY(gd_term_read(reader, element.key.pointer, &key));
        GD_TRY(gd_term_number(&key, &element.key.number));
    }
    if (element.is_gap) {
        g_string_append(listing->name, "rest");
    } else if (element.key.number.kind) {
        GD_TRY(gd_append_number(number, reader, &element.key.number));
        g_string_printf(listing->name, "[%s]", number->str);
    } else if (element.key.pointer) {
        g_string_printf(listing->name, "key %" PRIu64, position);
        add(listing, element.key.pointer, NULL);
        g_string_printf(listing->name, "value %" PRIu64, position);
    } else if (element.index == GD_UNKNOWN_INDEX) {
        g_string_append(listing->name, "[?]");
    } else {
        g_string_printf(listing->name, "[%" PRIu64 "]", element.index);
    }
    if (element.value.number.kind)
        GD_TRY(gd_append_number(g_string_truncate(number, 0), reader, &element.value.number));
    add(listing, element.value.pointer, element.value.number.kind ? number->str : NULL);
    return NULL;
}

static struct ghcdebug_error *add_elements(struct listing *listing)
{
    g_autoptr(gd_elements) elements = gd_elements_new(&listing->term);
    bool found = true;
    for (uint64_t position = 0; found && has_room(listing); position++) {
        struct gd_element element;
        GD_TRY(gd_elements_next(elements, &element, &found));
        if (found)
            GD_TRY(add_element(listing, element, position));
    }
    return NULL;
}

static struct ghcdebug_error *add_members(struct listing *listing)
{
    const struct gd_term *term = &listing->term;
    bool raw = listing->opts.flags & GHCDEBUG_MEMBERS_RAW, is_empty;
    struct gd_term contents;
    if (!raw && gd_term_has_elements(term))
        return add_elements(listing);
    if (raw || !gd_term_is(term, GD_KIND_CELL))
        return ghcdebug_closure_edges(term->reader, &term->closure, add_edge, listing);
    GD_TRY(gd_term_contents(term, &contents, &is_empty));
    g_string_append(listing->name, "contents");
    if (!is_empty)
        add(listing, contents.closure.address, NULL);
    return NULL;
}

struct ghcdebug_error *ghcdebug_read_members(struct ghcdebug_reader *reader, uint64_t pointer,
                                             const struct ghcdebug_members_opts *opts,
                                             struct ghcdebug_members **out)
{
    g_autoptr(GString) name = g_string_new(NULL);
    struct listing listing = {.name = name};
    struct ghcdebug_closure closure;
    GD_TRY(gd_copy_opts(&listing.opts, sizeof listing.opts, opts));
    if (listing.opts.flags & ~(uint64_t)GHCDEBUG_MEMBERS_RAW)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown flags for members");
    GD_TRY(ghcdebug_read_closure(reader, pointer, &closure));
    listing.opts.limit = listing.opts.limit ? listing.opts.limit : DEFAULT_LIMIT;
    listing.term = gd_term_of(reader, &closure);
    listing.result = g_new(struct ghcdebug_members, 1);
    listing.result->all = g_array_new(false, false, sizeof(struct ghcdebug_member));
    listing.result->strings = g_string_chunk_new(1024);
    struct ghcdebug_error *err = add_members(&listing);
    if (err)
        ghcdebug_members_free(listing.result);
    else
        *out = listing.result;
    return err;
}

const struct ghcdebug_member *ghcdebug_members_entry(const struct ghcdebug_members *members,
                                                     size_t index)
{
    return index < members->all->len ? &g_array_index(members->all, struct ghcdebug_member, index)
                                     : NULL;
}

void ghcdebug_members_free(struct ghcdebug_members *members)
{
    if (!members)
        return;
    g_array_unref(members->all);
    g_string_chunk_free(members->strings);
    g_free(members);
}
