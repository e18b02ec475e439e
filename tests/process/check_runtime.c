/* Reading a runtime's version from its code, and judging a moment. */
#include "suite.h"

#include "rts/live/state.h"

#define CODE UINT64_C(0x400000)
#define CONSTANTS UINT64_C(0x430000)
#define END UINT64_C(0x460000)
#define VARIABLES UINT64_C(0x500000)

static uint8_t module[END - CODE];

static size_t peek(void *context, uint64_t address, void *into, size_t size)
{
    (void)context;
    if (address < CODE || address >= END)
        return 0;
    size = MIN(size, END - address);
    memcpy(into, module + (address - CODE), size);
    return size;
}

static void put_use(uint64_t operand, uint64_t address, const char *text, bool relative)
{
    uint32_t value = (uint32_t)(relative ? address - (operand + 4) : address);
    memcpy(module + (address - CODE), text, strlen(text) + 1);
    memcpy(module + (operand - CODE), &value, sizeof value);
}

static bool identify(struct gd_build *build)
{
    g_autoptr(GArray) constants = g_array_new(false, false, sizeof(struct gd_extent));
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct gd_extent));
    g_array_append_vals(constants, &(struct gd_extent){CONSTANTS, END}, 1);
    g_array_append_vals(code, &(struct gd_extent){CODE, CONSTANTS}, 1);
    struct gd_memory memory;
    gd_memory_init(&memory, &gd_x86_64, NULL, peek, NULL, NULL);
    bool found = gd_identify_build(&memory, constants, code, build);
    gd_memory_deinit(&memory);
    return found;
}

/* Odd rounds are position-independent. The banner and its use move across a seam of the search. */
START_TEST(the_version_is_the_one_that_the_runtime_prints)
{
    struct gd_build build;
    uint64_t use = CONSTANTS - 0x10000 - (uint64_t)_i / 2;
    memset(module, 0, sizeof module);
    put_use(CODE + 100, CONSTANTS + 100, "9.4.8", _i % 2);
    put_use(CONSTANTS - 400, END - 100, "8.8.4", _i % 2);
    ck_assert(!identify(&build));

    put_use(use, END - 0x10000 - (uint64_t)_i, " [(\"GHC RTS\", \"YES\")", _i % 2);
    ck_assert(!identify(&build));

    put_use(use + 50, CONSTANTS + 300, "rts_thr_p", _i % 2);
    ck_assert(identify(&build));
    ck_assert_uint_eq(build.version, 0);

    put_use(use + 20, CONSTANTS + 200, "9.10.3", _i % 2);
    ck_assert(identify(&build));
    ck_assert_uint_eq(build.version, 910);
    ck_assert_uint_eq(build.patch, 3);
    ck_assert_uint_eq(build.way, GHCDEBUG_WAY_THREADED | GHCDEBUG_WAY_PROFILED);
}
END_TEST

START_TEST(an_old_or_nameless_series_points_to_the_stub)
{
    const uint32_t versions[] = {0, 808};
    struct gd_runtime runtime;
    assert_fails(gd_runtime_init(&runtime, &(struct gd_build){.version = versions[_i]}),
                 GHCDEBUG_ERR_UNSUPPORTED, "ghcdebug-stub");
    gd_runtime_deinit(&runtime);
}
END_TEST

START_TEST(a_patch_release_has_its_own_layout)
{
    const struct {
        struct gd_build build;
        uint32_t weak_list;
    } known[] = {{{902, 5, 0, NULL}, 1168}, {{902, 6, 0, NULL}, 1176}, {{904, 4, 0, NULL}, 1168},
                 {{904, 8, 0, NULL}, 1176}, {{906, 1, 0, NULL}, 1168}, {{906, 2, 0, NULL}, 1176}};
    struct gd_runtime_layout layout;
    assert_ok(gd_runtime_layout_of(&known[_i].build, &layout));
    ck_assert_uint_eq(layout.capability_weak_list, known[_i].weak_list);
}
END_TEST

/* A letter for each capability: Idle, in Haskell, in the Runtime's code, waiting on a Futex, at the
 * collector's Door, or blocking signals for some Other reason. */
static const struct {
    const char *capabilities;
    bool collecting;
    enum gd_moment moment;
} moments[] = {
    {"II", false, GD_MOMENT_SAFE},       {"IF", false, GD_MOMENT_SAFE},
    {"DR", false, GD_MOMENT_SAFE},       {"IH", false, GD_MOMENT_RUNNING},
    {"HF", false, GD_MOMENT_RUNNING},    {"HD", false, GD_MOMENT_RUNNING},
    {"IR", false, GD_MOMENT_SCHEDULING}, {"HR", false, GD_MOMENT_SCHEDULING},
    {"OR", false, GD_MOMENT_SCHEDULING}, {"FF", false, GD_MOMENT_PARKED},
    {"FF", true, GD_MOMENT_COLLECTING},  {"OF", true, GD_MOMENT_COLLECTING},
    {"RR", true, GD_MOMENT_COLLECTING},
};

START_TEST(a_moment_is_safe_only_with_every_thread_saved)
{
    struct gd_runtime runtime;
    struct gd_state state;
    assert_ok(
        gd_runtime_init(&runtime, &(struct gd_build){906, 6, GHCDEBUG_WAY_THREADED, &gd_x86_64}));
    g_array_append_vals(runtime.variables, &(struct gd_extent){VARIABLES, VARIABLES + 128}, 1);
    gd_state_init(&state);
    state.collecting = moments[_i].collecting;
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct gd_os_thread));
    for (const char *doing = moments[_i].capabilities; *doing; doing++) {
        struct gd_os_thread thread = {.id = threads->len + 1, .arch = &gd_x86_64};
        thread.registers[gd_x86_64.thread_pointer] = (uint64_t)thread.id;
        thread.registers[gd_x86_64.call] = *doing == 'F'          ? 202
                                           : strchr("DO", *doing) ? 14
                                                                  : UINT64_MAX;
        thread.registers[gd_x86_64.call_arguments[1]] = *doing == 'D' ? VARIABLES : CONSTANTS;
        struct gd_capability capability = {.owner = *doing == 'I' ? 0 : (uint64_t)thread.id,
                                           .in_haskell = *doing == 'H'};
        g_array_append_val(threads, thread);
        g_array_append_val(state.capabilities, capability);
    }
    ck_assert_int_eq(gd_judge_moment(&runtime, &state, threads), moments[_i].moment);
    gd_state_deinit(&state);
    gd_runtime_deinit(&runtime);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_version_is_the_one_that_the_runtime_prints, 0, 24);
    tcase_add_loop_test(tests, an_old_or_nameless_series_points_to_the_stub, 0, 2);
    tcase_add_loop_test(tests, a_patch_release_has_its_own_layout, 0, 6);
    tcase_add_loop_test(tests, a_moment_is_safe_only_with_every_thread_saved, 0,
                        G_N_ELEMENTS(moments));
}
