#include "base/file.h"
#include "base/sorted.h"
#include "fake_module.h"
#include "haskell/name_match.h"
#include "haskell/types.h"
#include "source/symbols/demangle.h"
#include "source/symbols/ipe.h"
#include "source/symbols/symbols.h"
#include "suite.h"

#include <elf.h>
#include <zstd.h>

/* Clears the name. */
static void assert_name(struct gd_name *name, const char *expected)
{
    GString *text = g_string_new(name->flags & GHCDEBUG_NAME_GUESS ? "~" : "");
    const char *fields[] = {name->package, name->module, name->label, name->type, name->location};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", fields[i] ? fields[i] : "-");
    ck_assert_str_eq(text->str, expected);
    g_string_free(text, TRUE);
    gd_name_clear(name);
}

static const char *const symbols[][2] = {
    {"Main_go_info", "main Main go - -"},
    {"ZCMain_main_closure", "main Main main - -"},
    {"containerszm0zi6zi7_DataziMapziInternal_zdwinsertzq_info",
     "containers-0.6.7 Data.Map.Internal $winsert' - -"},
    {"QuickCheckzm2zi14_TestziGen_sizzed_closure", "QuickCheck-2.14 Test.Gen sized - -"},
    {"ghczmprim_GHCziTypes_ZC_con_info", "ghc-prim GHC.Types : - -"},
    {"ghczmprim_GHCziTuple_Z3T_con_info", "ghc-prim GHC.Tuple (,,) - -"},
    {"Main_z3bbUzuzlztzg_info", "main Main \u03bb_<*> - -"},
    {"Main_z999999999UzZ99999T_info", "main Main z999999999UzZ99999T - -"},
    {"Main_loop_r1Ab_info", "main Main loop - -"},
    {"loop_s1Ab_info", "- - loop - -"},
    {"Main_sat_s1Ab_info", "- - - - -"},
    {"Main_go_info$def", "main Main go - -"},
    {"sdng_info$def", "- - - - -"},
    {"s1Ab_info", "- - - - -"},
    {"stg_upd_frame_info", "rts - stg_upd_frame - -"},
    {"get_cpu_info", "- - get_cpu_info - -"},
    {"_info", "- - _info - -"},
    {"memcpy", "- - memcpy - -"},
};

START_TEST(symbols_are_demangled)
{
    struct gd_name name = {0};
    gd_demangle(symbols[_i][0], &name);
    assert_name(&name, symbols[_i][1]);
}
END_TEST

static const char *const constructors[][2] = {
    {"ghc-prim:GHC.Types.:", "(:)"},
    {"ghc-prim:GHC.Tuple.Prim.(,)", "(,)"},
    {"base:GHC.Maybe.Just", "Just"},
    {"base-4.21.0.0-5a13:Data.Complex.:+", "(:+)"},
    {"base-compat-0.13:Prelude.Compat.Box", "Prelude.Compat.Box"},
    {"base:GHC.Event.IntTable.IT", "GHC.Event.IntTable.IT"},
    {"containers-0.6.7:Data.Map.Internal.Bin", "Map.Bin"},
    {"text-2.0.2:Data.Text.Internal.Text", "Text"},
    {"app-1.0:App.Types.Env", "App.Types.Env"},
    {"main:Env.Env", "Env.Env"},
    {"main:Main.:.:", "(Main.:.:)"},
    {"main:Main.\u00c9t\u00e9", "Main.\u00c9t\u00e9"},
    {"DEAD_WEAK", "DEAD_WEAK"},
    {":", "(:)"},
};

START_TEST(constructors_are_shortened)
{
    struct gd_constructor constructor = gd_constructor_of(constructors[_i][0]);
    g_autoptr(GString) text = g_string_new(NULL);
    gd_append_constructor(text, &constructor);
    ck_assert_str_eq(text->str, constructors[_i][1]);
}
END_TEST

START_TEST(builtins_are_known_in_either_package)
{
    ck_assert(gd_form_named("ghc-prim:GHC.Types.:", 2, 0)->type == &gd_type_list);
    ck_assert(gd_form_named("ghc-prim:GHC.Types.I#", 0, 1)->type == &gd_type_int);
    ck_assert(gd_form_named("ghc-internal:GHC.Internal.Types.C#", 0, 1)->type == &gd_type_char);
    const char *const others[] = {"base-compat-0.1:GHC.Types.C#", "main:My.Types.C#", "C#",
                                  "THUNK"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        ck_assert_ptr_null(gd_form_named(others[i], 0, 1));
}
END_TEST

START_TEST(records_are_sorted_within_their_memory)
{
    const uint64_t counts[] = {0, 1, 512, 513, 1024, 40000}, count = counts[_i], memory = 24576;
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct gd_sorted *sorted = gd_sorted_new(gd_default_tmpdir(), memory);
    uint64_t sum = 0, by_key[101] = {0}, rank;
    for (uint64_t i = 0; i < count; i++) {
        struct gd_triple record = {g_rand_int_range(random, 0, 100), i, g_rand_int(random)};
        sum += record.second;
        by_key[record.key]++;
        assert_ok(gd_sorted_add(sorted, record));
    }
    ck_assert_uint_le(gd_sorted_memory(sorted), memory);
    assert_ok(gd_sorted_finish(sorted));
    struct gd_triple last = {0}, next;
    for (uint64_t i = 0; i < count; i++, last = next) {
        assert_ok(gd_sorted_get(sorted, i, &next));
        if (i && (next.key < last.key || (next.key == last.key && next.first <= last.first)))
            ck_abort_msg("a record is out of order");
        sum -= next.second;
    }
    ck_assert_uint_eq(sum, 0);
    for (uint64_t key = 0, low = 0; key < G_N_ELEMENTS(by_key); key++) {
        low += by_key[key];
        assert_ok(gd_sorted_rank(sorted, key, &rank));
        ck_assert_uint_eq(rank, low);
    }
    gd_sorted_free(sorted);
}
END_TEST

static const struct symbol {
    const char *name;
    uint64_t offset, size;
} program[] = {
    {"Main_go_info", 0x100, 0x40},
    {"Main_sat_s1Ab_info", 0x180, 0x10},
    {"Main_main_info", 0x200, 0x40},
    {"Main_Rec_con_info", 0x300, 6},
    {"memcpy", 0x400, 0x80},
    {"_Main_spin_r46C_entry", 0x600, 0},
    {"etext", 0x700, 0},
    {"data_start", FAKE_SEGMENT + 0x100, 0},
    {"Main_table_closure", FAKE_SEGMENT + 0x100, 0},
    {"Main_main_closure", FAKE_SEGMENT + 0x200, 0},
};

/* With `padding` more symbols, beyond the image, and a MiB that is in no table. */
static void write_elf(GByteArray *file, uint32_t table_type, size_t padding)
{
    size_t count = G_N_ELEMENTS(program) + padding;
    Elf64_Ehdr header = {.e_ident = ELFMAG "\2\1\1",
                         .e_shoff = sizeof header,
                         .e_shnum = 2,
                         .e_shentsize = sizeof(Elf64_Shdr)};
    Elf64_Shdr sections[2] = {{.sh_type = table_type, .sh_link = 1}, {.sh_size = GD_MIB}};
    sections[0].sh_offset = sizeof header + sizeof sections;
    sections[0].sh_size = count * sizeof(Elf64_Sym);
    sections[1].sh_offset = sections[0].sh_offset + sections[0].sh_size;
    g_byte_array_append(file, (void *)&header, sizeof header);
    g_byte_array_append(file, (void *)sections, sizeof sections);
    g_autofree char *strings = g_malloc0(GD_MIB);
    for (size_t i = 0, end = 1; i < count; i++) {
        Elf64_Sym symbol = {.st_name = 1, .st_shndx = 1, .st_value = GD_MIB + count - i};
        if (i < G_N_ELEMENTS(program)) {
            symbol = (Elf64_Sym){end, STT_FUNC, 0, 1, program[i].offset, program[i].size};
            end = g_stpcpy(strings + end, program[i].name) - strings + 1;
        }
        g_byte_array_append(file, (void *)&symbol, sizeof symbol);
    }
    g_byte_array_append(file, (void *)strings, GD_MIB);
}

static void assert_symbol(struct gd_symbols *table, uint64_t address, const char *expected)
{
    struct gd_name name = {0};
    assert_ok(gd_symbols_name(table, address, &name));
    assert_name(&name, expected);
}

/* The last table is too large for memory. */
START_TEST(addresses_are_named_or_guessed)
{
    size_t padding = _i == 2 ? 100000 : 0;
    struct fake_module *fake = fake_module_new(906);
    write_elf(fake->file, _i == 1 ? SHT_DYNSYM : SHT_SYMTAB, padding);
    struct gd_symbols *table = gd_symbols_new(&fake->source);
    assert_symbol(table, FAKE_CODE + 0x100, "main Main go - -");
    assert_symbol(table, FAKE_CODE + 0x13f, "main Main go - -");
    assert_symbol(table, FAKE_CODE + 0x140, "~main Main main - -");
    assert_symbol(table, FAKE_CODE + 0x180, "~main Main main - -");
    assert_symbol(table, FAKE_CODE + 0x280, "~main Main - - -");
    assert_symbol(table, FAKE_CODE + 0x380, "- - - - -");
    assert_symbol(table, FAKE_CODE + 0x410, "- - memcpy - -");
    assert_symbol(table, FAKE_CODE + 0x618, "main Main spin - -");
    assert_symbol(table, FAKE_CODE + 0x710, "- - - - -");
    assert_symbol(table, FAKE_DATA + 0x100, "main Main table - -");
    assert_symbol(table, FAKE_DATA + 0x120, "~main Main - - -");
    assert_symbol(table, 0x10, "- - - - -");
    ck_assert_uint_lt(fake->bytes_read, padding * sizeof(Elf64_Sym) + 8192);
    gd_symbols_free(table);
    fake_module_free(fake);
}
END_TEST

START_TEST(a_cut_file_has_no_symbols)
{
    struct fake_module *fake = fake_module_new(906);
    write_elf(fake->file, SHT_SYMTAB, 0);
    g_byte_array_set_size(fake->file, 50 * _i);
    struct gd_symbols *table = gd_symbols_new(&fake->source);
    assert_symbol(table, FAKE_CODE + 0x100, "- - - - -");
    gd_symbols_free(table);
    fake_module_free(fake);
}
END_TEST

static const char ipe_strings[] = "\0"
                                  "15\0Int\0go\0Main\0M.hs\0"
                                  "3:1-9\0app\0M.hs:3:1-9";
enum {
    KIND = 1,
    TYPE = 4,
    LABEL = 8,
    MODULE = 11,
    PATH = 16,
    SPAN = 21,
    UNIT = 27,
    LOCATION = 31
};
#define TABLE (FAKE_CODE + 0x40)
#define STRINGS (FAKE_CODE + 0x800)
#define ENTRIES (FAKE_CODE + 0x900)
#define NODE (FAKE_DATA + 0x100)
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static void place(struct fake_module *fake, uint64_t address, const void *bytes, size_t size,
                  bool compressed)
{
    uint8_t *into = fake->image + (address - FAKE_CODE);
    if (compressed)
        ck_assert(!ZSTD_isError(ZSTD_compress(into, 0x100, bytes, size, 1)));
    else
        memcpy(into, bytes, size);
}

static void write_ipe(struct fake_module *fake, uint32_t version, bool compressed)
{
    const uint64_t node_902[] = {
        TABLE,           STRINGS,          STRINGS + KIND,    STRINGS + TYPE,
        STRINGS + LABEL, STRINGS + MODULE, STRINGS + LOCATION};
    const uint64_t node_943[] = {
        0, STRINGS, 1, TABLE, PAIR(0, KIND), PAIR(TYPE, LABEL), PAIR(MODULE, LOCATION)};
    const uint64_t node_906[] = {
        0, STRINGS, 1, TABLE, PAIR(0, KIND), PAIR(TYPE, LABEL), PAIR(MODULE, PATH), SPAN};
    const uint32_t entry_908[] = {0, KIND, TYPE, LABEL, MODULE, PATH, SPAN, 0};
    const uint32_t entry_910[] = {0, 15, TYPE, LABEL, PATH, SPAN};
    size_t size = version == 908 ? sizeof entry_908 : sizeof entry_910;
    const uint64_t node[] = {0,
                             compressed,
                             1,
                             FAKE_DATA,
                             ENTRIES,
                             size,
                             STRINGS,
                             sizeof ipe_strings,
                             PAIR(UNIT, MODULE)};
    place(fake, STRINGS, ipe_strings, sizeof ipe_strings, compressed);
    place(fake, ENTRIES, version == 908 ? entry_908 : entry_910, size, compressed);
    place(fake, FAKE_DATA, node_902, GD_WORD, false);
    if (version == 902 || (version == 904 && fake->source.facts.ghc_patch < 3))
        place(fake, NODE, node_902, sizeof node_902, false);
    else if (version == 904)
        place(fake, NODE, node_943, sizeof node_943, false);
    else if (version == 906)
        place(fake, NODE, node_906, sizeof node_906, false);
    else
        place(fake, NODE, node, sizeof node, false);
}

static const struct {
    uint32_t version, patch;
    bool compressed;
} ipe_builds[] = {{902, 8, false}, {904, 2, false}, {904, 3, false},
                  {906, 6, false}, {908, 4, false}, {908, 4, true},
                  {910, 3, false}, {910, 3, true},  {912, 1, false}};

START_TEST(ipe_entries_are_found_in_each_layout)
{
    uint32_t version = ipe_builds[_i].version;
    struct fake_module *fake = fake_module_new(version);
    fake->source.facts.ghc_patch = ipe_builds[_i].patch;
    write_ipe(fake, version, ipe_builds[_i].compressed);
    struct gd_ipe *ipe = gd_ipe_new(&fake->source);
    struct gd_name name = {0};
    assert_ok(gd_ipe_name(ipe, TABLE, &name));
    ck_assert_uint_eq(name.flags, GHCDEBUG_NAME_IPE);
    assert_name(&name, version >= 910 ? "app Main go Int M.hs:3:1-9" : "- Main go Int M.hs:3:1-9");
    assert_ok(gd_ipe_name(ipe, TABLE + 8, &name));
    assert_name(&name, "- - - - -");
    gd_ipe_free(ipe);
    fake_module_free(fake);
}
END_TEST

static void assert_ipe_name(struct fake_module *fake, const char *expected)
{
    struct gd_ipe *ipe = gd_ipe_new(&fake->source);
    struct gd_name name = {0};
    assert_ok(gd_ipe_name(ipe, TABLE, &name));
    assert_name(&name, expected);
    gd_ipe_free(ipe);
}

START_TEST(data_that_resembles_an_ipe_node_is_passed_over)
{
    struct fake_module *fake = fake_module_new(906);
    write_ipe(fake, 906, false);
    place(fake, STRINGS + KIND, "ab", 2, false);
    assert_ipe_name(fake, "- - - - -");
    fake_module_free(fake);
}
END_TEST

START_TEST(the_scan_for_ipe_ends_where_the_memory_does)
{
    struct fake_module *fake = fake_module_new(906);
    struct gd_segment segments[] = {fake->module.segments[0], fake->module.segments[1]};
    segments[1].size = GD_ADDRESS_LIMIT / 2;
    fake->module.segments = segments;
    write_ipe(fake, 906, false);
    assert_ipe_name(fake, "- Main go Int M.hs:3:1-9");
    fake_module_free(fake);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, symbols_are_demangled, 0, G_N_ELEMENTS(symbols));
    tcase_add_loop_test(tests, constructors_are_shortened, 0, G_N_ELEMENTS(constructors));
    tcase_add_test(tests, builtins_are_known_in_either_package);
    tcase_add_loop_test(tests, records_are_sorted_within_their_memory, 0, 6);
    tcase_add_loop_test(tests, addresses_are_named_or_guessed, 0, 3);
    tcase_add_loop_test(tests, a_cut_file_has_no_symbols, 0, 8);
    tcase_add_loop_test(tests, ipe_entries_are_found_in_each_layout, 0, G_N_ELEMENTS(ipe_builds));
    tcase_add_test(tests, data_that_resembles_an_ipe_node_is_passed_over);
    tcase_add_test(tests, the_scan_for_ipe_ends_where_the_memory_does);
}
