/* probe TARGET ADDRESS...
 * For test_types.py: prints what lib/haskell knows of each value, or of those in its fields. */
#include "haskell/elements.h"
#include "haskell/slice.h"
#include "haskell/unpacked.h"
#include "rts/decode.h"

#include <ghcdebug.h>
#include <stdio.h>
#include <stdlib.h>

/* Adds the closures at which paths leave a value as its elements or values. */
static struct ghcdebug_error *reach(const struct gd_term *term, struct gd_inside inside,
                                    GHashTable *seen, GHashTable *ends)
{
    uint64_t address, count = strlen(term->form->pointers);
    if (!*term->form->key)
        GD_TRY(gd_decode_fields(gd_reader_access(term->reader), &term->closure, &address, &count));
    for (uint64_t i = 0; i < count; i++) {
        struct gd_term next;
        struct gd_inside there = inside;
        GD_TRY(gd_term_field(term, i, &next));
        void *key = GSIZE_TO_POINTER(next.closure.address);
        enum gd_role role = gd_inside_step(&there, i, next.closure.info);
        if (role == GD_ROLE_VALUE || role == GD_ROLE_ELEMENT)
            g_hash_table_add(ends, key);
        if (role == GD_ROLE_INSIDE && next.form && g_hash_table_add(seen, key))
            GD_TRY(reach(&next, there, seen, ends));
    }
    return NULL;
}

/* Lists the elements, and checks them against the length and against the roles on a path. */
static struct ghcdebug_error *check_elements(const struct gd_term *term, uint64_t length)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL), ends = g_hash_table_new(NULL, NULL);
    g_autoptr(gd_elements) elements = gd_elements_new(term);
    GD_TRY(reach(term, (struct gd_inside){gd_term_type(term), term->form->pointers}, seen, ends));
    uint64_t count = 0, gaps = 0;
    for (bool found = true; found;) {
        struct gd_element element;
        struct gd_term value;
        GD_TRY(gd_elements_next(elements, &element, &found));
        gaps += found && element.is_gap;
        if (!found || element.is_gap)
            continue;
        g_assert_cmpuint(element.index, ==, gaps ? GD_UNKNOWN_INDEX : count);
        count++;
        if (!element.value.pointer)
            continue;
        GD_TRY(gd_term_read(term->reader, element.value.pointer, &value));
        g_assert_true(g_hash_table_contains(ends, GSIZE_TO_POINTER(value.closure.address)));
    }
    g_assert_true(gaps || count == length || !gd_term_has_words(term));
    fputs(gaps ? ", some in a thunk" : "", stdout);
    return NULL;
}

static struct ghcdebug_error *tell(const struct gd_term *term)
{
    struct gd_length length;
    struct gd_slice slice;
    GD_TRY(gd_term_length(term, UINT64_MAX, &length));
    GD_TRY(gd_term_slice(term, &slice));
    printf("%s %" PRIu64 "%s%s", gd_term_type(term)->name, length.count,
           length.is_exact || gd_term_is(term, GD_KIND_WRAPPER) ? "" : "+",
           slice.buffer.size > 100 + 10 * slice.used.size ? ", a slice" : "");
    return gd_term_has_elements(term) ? check_elements(term, length.count) : NULL;
}

static struct ghcdebug_error *tell_members(const struct gd_term *record)
{
    const char *joint = "";
    for (uint32_t i = 0; i < record->closure.info->pointers; i++) {
        struct gd_term member;
        GD_TRY(gd_term_member(record, i, &member));
        bool is_repeat = member.closure.address == record->closure.address && member.pointer != i;
        if (is_repeat || !member.form || gd_term_is(&member, GD_KIND_CELL) ||
            gd_term_is(&member, GD_KIND_NUMBER))
            continue;
        fputs(joint, stdout);
        joint = "; ";
        GD_TRY(tell(&member));
    }
    return NULL;
}

static void check(struct ghcdebug_error *err)
{
    if (err)
        g_error("%s", ghcdebug_error_message(err));
}

int main(int argc, char **argv)
{
    struct ghcdebug_target *target;
    struct ghcdebug_heap *heap;
    check(ghcdebug_target_open(argv[1], NULL, &target));
    check(ghcdebug_target_freeze(target, &heap));
    for (int i = 2; i < argc; i++) {
        struct gd_term term;
        check(gd_term_read(ghcdebug_heap_reader(heap), strtoull(argv[i], NULL, 16), &term));
        check(term.form ? tell(&term) : tell_members(&term));
        putchar('\n');
    }
    ghcdebug_heap_close(heap);
    ghcdebug_target_close(target);
    return 0;
}
