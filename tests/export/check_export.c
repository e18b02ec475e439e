/* What real programs cannot show: a corrupt heap, and the listing of stacks. */
#include "fake_heap.h"
#include "suite.h"

#include <ghcdebug/export.h>
#include <ghcdebug/stacks.h>
#include <glib.h>
#include <unistd.h>

START_TEST(an_incomplete_export_is_written_and_says_so)
{
    static const struct {
        const char *format, *mark;
    } cases[] = {{"speedscope", "(incomplete)"}, {"html", "\"problem\":\""}, {"folded", " 16\n"}};
    struct fake_heap *fake = fake_heap_new(1);
    uint64_t info = fake_info(fake, GHCDEBUG_CONSTR_1_0, 1, 0, "main:Main.Box", 0);
    uint64_t box = fake_closure(fake, 0, info, 1);
    fake_set(fake, box, 0, fake_closure(fake, 0, 0xdead0, 1));
    fake_root(fake, GHCDEBUG_ROOT_STABLE_POINTER, box);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);

    g_autofree char *path = NULL, *text = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    const char *paths[] = {path, NULL};
    struct ghcdebug_export_opts opts = {
        .size = sizeof opts, .paths = paths, .format = cases[_i].format};
    struct ghcdebug_error *err = ghcdebug_heap_export(heap, &opts);
    g_file_get_contents(path, &text, NULL, NULL);
    unlink(path);
    assert_fails(err, GHCDEBUG_ERR_BAD_CLOSURE, "incomplete");
    ck_assert_ptr_nonnull(strstr(text, cases[_i].mark));
    ghcdebug_heap_close(heap);
    fake_heap_free(fake);
}
END_TEST

static bool spell_stack(void *context, const struct ghcdebug_stack *stack)
{
    for (uint64_t i = 0; i < stack->depth; i++)
        g_string_append_printf(context, "%s%s ", stack->frames[i].name,
                               stack->frames[i].location ? stack->frames[i].location : "");
    g_string_append_printf(context, "%d/%d;", (int)stack->weight, (int)stack->count);
    return stack->weight != 7;
}

START_TEST(equal_stacks_add_up_and_are_listed_once)
{
    struct ghcdebug_stacks *stacks = ghcdebug_stacks_new(GHCDEBUG_STACKS_TIME, NULL);
    const struct ghcdebug_stack_frame frames[] = {{"main", NULL}, {"go", "@1"}, {"go", "@2"}};
    ghcdebug_stacks_add(stacks, &(struct ghcdebug_stack){frames, 2, 10, 1});
    ghcdebug_stacks_add(stacks, &(struct ghcdebug_stack){frames + 1, 1, 3, 1});
    ghcdebug_stacks_add(stacks, &(struct ghcdebug_stack){frames + 2, 1, 7, 1});
    ghcdebug_stacks_add(stacks, &(struct ghcdebug_stack){frames, 3, 1, 1});
    ghcdebug_stacks_add(stacks, &(struct ghcdebug_stack){frames, 2, 20, 2});
    g_autoptr(GString) listed = g_string_new(NULL);
    ghcdebug_stacks_each(stacks, spell_stack, listed);
    ck_assert_str_eq(listed->str, "main go@1 30/3;go@1 3/1;go@2 7/1;");
    ghcdebug_stacks_free(stacks);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_incomplete_export_is_written_and_says_so, 0, 3);
    tcase_add_test(tests, equal_stacks_add_up_and_are_listed_once);
}
