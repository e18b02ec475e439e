/* What we know of aarch64, checked on any host. tests/aarch64/run has the real programs. */
#include "suite.h"

#include "rts/live/state.h"
#include "source/process/core_file.h"

#include <sys/mman.h>
#include <unistd.h>

#define X(number) (UINT64_C(1) << (number))
#define CODE UINT64_C(0xffffb0400000)

static union {
    uint8_t bytes[0x4000];
    uint32_t instructions[0x1000];
    uint64_t words[0x800];
} module;

static size_t peek(void *context, uint64_t address, void *into, size_t size)
{
    (void)context;
    if (address - CODE >= sizeof module)
        return 0;
    size = MIN(size, CODE + sizeof module - address);
    memcpy(into, module.bytes + (address - CODE), size);
    return size;
}

static enum gd_region region(void *context, uint64_t address)
{
    (void)context;
    return address - CODE < sizeof module ? GD_REGION_CODE : GD_REGION_OTHER;
}

/* The encodings are GNU as's. Register 31 is left out of `reads`, and base 0 stands for none. */
static const struct {
    uint32_t code[2];
    uint64_t reads, writes;
    int64_t base, offset;
    int64_t flow, distance;
} known[] = {
    {{0xd10042b8}, .reads = X(21), X(24), 21, -16},                /* sub x24, x21, 16 */
    {{0xeb1c025f}, .reads = X(18) | X(28)},                        /* cmp x18, x28 */
    {{0xf81e8297}, .reads = X(23) | X(20), 0, 20, -24},            /* stur x23, [x20, -24] */
    {{0xf9400e9a}, .reads = X(20), X(26), 20, 24},                 /* ldr x26, [x20, 24] */
    {{0xfd400ac8}, .reads = X(22), 0, 22, 16},                     /* ldr d8, [x22, 16] */
    {{0xc8dffec1}, .reads = X(22), X(1), 22},                      /* ldar x1, [x22] */
    {{0xc89ffec1}, .reads = X(22) | X(1), 0, 22},                  /* stlr x1, [x22] */
    {{0xaa1903f6}, .reads = X(25), X(22)},                         /* mov x22, x25 */
    {{0x5289c417}, .writes = X(23)},                               /* mov w23, 20000 */
    {{0xf2a00037}, .reads = X(23), X(23)},                         /* movk x23, 1, lsl 16 */
    {{0x9b039041}, .reads = X(2) | X(3) | X(4), X(1)},             /* msub x1, x2, x3, x4 */
    {{0xdac01041}, .reads = X(2), X(1)},                           /* clz x1, x2 */
    {{0x9e6202c1}, .reads = X(22)},                                /* scvtf d1, x22 */
    {{0x9e780036}, .writes = X(22)},                               /* fcvtzs x22, d1 */
    {{0x1e782af6}, .reads = 0},                                    /* fadd d22, d23, d24 */
    {{0xb5000112}, X(18), .flow = GD_FLOW_BRANCH, 32},             /* cbnz x18 */
    {{0x54ffffc8}, .flow = GD_FLOW_BRANCH, -8},                    /* b.hi */
    {{0x3607fff6}, X(22), .flow = GD_FLOW_BRANCH, -4},             /* tbz x22, 0 */
    {{0x94000040}, .flow = GD_FLOW_CALL, 256},                     /* bl */
    {{0x914013ff}, .flow = GD_FLOW_RETURN},                        /* StgReturn */
    {{0xf0000016, 0x910642d6}, .writes = X(22), 0, CODE + 0x3190}, /* adrp x22; add x22 */
    {{0xf0000016, 0xf9400ad6}, .writes = X(22), 0, CODE + 0x3010}, /* adrp x22; ldr x22 */
    {{0xf94002d2, 0xd61f0240}, .reads = X(22), X(18), 22, 0, GD_FLOW_JUMP}, /* ldr x18; br x18 */
};

START_TEST(an_instruction_is_decoded)
{
    struct gd_instruction step;
    memcpy(module.bytes, known[_i].code, sizeof known[_i].code);
    ck_assert(gd_aarch64.decode_instruction(module.bytes, CODE + 8, &step));
    ck_assert_uint_eq(step.size, known[_i].code[1] ? 8 : 4);
    ck_assert_uint_eq(step.reads & ~X(31), known[_i].reads);
    ck_assert_uint_eq(step.writes, known[_i].writes);
    ck_assert_int_eq(step.base, known[_i].base ? known[_i].base : GD_NO_REGISTER);
    ck_assert_int_eq((int64_t)step.offset, known[_i].offset);
    ck_assert_int_eq(step.flow, known[_i].flow);
    ck_assert_uint_eq(step.target, known[_i].distance ? CODE + 8 + known[_i].distance : 0);
}
END_TEST

START_TEST(what_could_hide_a_use_of_the_stack_is_not_decoded)
{
    /* stp x22, x23, [x20]; mov x8, x20; ldr x1, [x20], 8; and adrp by itself. */
    const uint32_t unknown[] = {0xa9005e96, 0xaa1403e8, 0xf8408681, 0xf0000016};
    module.instructions[0] = unknown[_i];
    module.instructions[1] = 0xaa1903f6;
    ck_assert(!gd_aarch64.decode_instruction(module.bytes, CODE, &(struct gd_instruction){0}));
}
END_TEST

/* adrp, and three instructions later its add. */
static void put_use(size_t instruction, uint32_t which, uint32_t offset, const char *text)
{
    memcpy(module.bytes + 0x3000 + offset, text, strlen(text) + 1);
    module.instructions[instruction] = 0xf0000000 | which;
    module.instructions[instruction + 3] = 0x91000000 | offset << 10 | which << 5 | which;
}

START_TEST(the_version_is_found_by_the_code_that_prints_it)
{
    g_autoptr(GArray) extents = g_array_new(false, false, sizeof(struct gd_extent));
    g_array_append_vals(extents, &(struct gd_extent){CODE, CODE + sizeof module}, 1);
    put_use(20, 0, 0x300, "8.8.4");
    put_use(100, 0, 0x68, " [(\"GHC RTS\", \"YES\")");
    put_use(101, 1, 0x100, "9.4.8");
    put_use(110, 0, 0x200, "rts_thr");
    struct gd_memory memory;
    struct gd_build build;
    gd_memory_init(&memory, &gd_aarch64, NULL, peek, region, NULL);
    ck_assert(gd_identify_build(&memory, extents, extents, &build));
    ck_assert(build.version == 904 && build.patch == 8 && build.way == GHCDEBUG_WAY_THREADED);
    ck_assert_ptr_eq(build.arch, &gd_aarch64);
    gd_memory_deinit(&memory);
}
END_TEST

START_TEST(before_9_6_the_srt_has_a_word_of_its_own)
{
    const uint64_t arity = UINT64_C(2) << 32, bitmap = 2 | 1 << 6;
    const uint64_t tables[][5] = {
        {bitmap, 0x100, arity, 0, GHCDEBUG_FUN_STATIC | UINT64_C(1) << 32},
        {0, bitmap, arity, 0, GHCDEBUG_FUN_STATIC | UINT64_C(0x100) << 32},
    };
    const uint64_t frames[][3] = {{0x200, bitmap, GHCDEBUG_RET_SMALL | UINT64_C(1) << 32},
                                  {0, bitmap, GHCDEBUG_RET_SMALL | UINT64_C(0x200) << 32}};
    memcpy(module.bytes + 0x100 - sizeof tables[_i], tables[_i], sizeof tables[_i]);
    memcpy(module.bytes + 0x204 - sizeof frames[_i], frames[_i], sizeof frames[_i]);
    struct gd_runtime runtime;
    struct gd_memory memory;
    assert_ok(gd_runtime_init(&runtime, &(struct gd_build){_i ? 906 : 904, 1, 0, &gd_aarch64}));
    gd_memory_init(&memory, &gd_aarch64, &runtime.layout, peek, region, NULL);
    const struct gd_info *function = gd_peek_info(&memory, CODE + 0x100);
    ck_assert(function && function->public.srt == CODE + 0x200 && function->public.arity == 2);
    ck_assert(function->bitmap_size == 2 && function->bitmap[0] == 1);
    const struct gd_info *frame = gd_peek_info(&memory, CODE + 0x204);
    ck_assert(frame && frame->public.srt == CODE + 0x400 && frame->bitmap_size == 2);
    gd_memory_deinit(&memory);
    gd_runtime_deinit(&runtime);
}
END_TEST

static void add_note(GByteArray *file, const char *owner, uint32_t type, const uint64_t *words,
                     uint32_t size)
{
    struct {
        Elf64_Nhdr header;
        char owner[8];
    } note = {{(uint32_t)strlen(owner) + 1, size, type}, ""};
    g_strlcpy(note.owner, owner, sizeof note.owner);
    g_byte_array_append(file, (const void *)&note, sizeof note);
    g_byte_array_append(file, (const void *)words, size);
}

/* Each register of each of two threads holds its own number. */
static int write_core(void)
{
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr notes;
    } head = {{.e_ident = ELFMAG "\2\1\1",
               ET_CORE,
               EM_AARCH64,
               .e_phoff = sizeof head.file,
               .e_phentsize = sizeof head.notes,
               .e_phnum = 1},
              {.p_type = PT_NOTE, .p_offset = sizeof head}};
    g_autoptr(GByteArray) file = g_byte_array_new();
    for (uint64_t id = 1; id <= 2; id++) {
        uint64_t status[49] = {[4] = id};
        for (size_t i = 0; i < 34; i++)
            status[14 + i] = i;
        add_note(file, "CORE", NT_PRSTATUS, status, sizeof status);
        add_note(file, "LINUX", NT_ARM_TLS, (uint64_t[]){id << 24 | 0x7c0, 0}, 16);
    }
    add_note(file, "CORE", NT_AUXV, (uint64_t[]){AT_PAGESZ, 0x10000, AT_ENTRY, CODE}, 32);
    add_note(file, "CORE", NT_FILE, (uint64_t[]){1, 0x10000, CODE, CODE + 0x10000, 0, '/'}, 48);
    head.notes.p_filesz = file->len;
    g_byte_array_prepend(file, (const void *)&head, sizeof head);
    int fd = memfd_create("core", MFD_CLOEXEC);
    ck_assert_int_eq(write(fd, file->data, file->len), file->len);
    return fd;
}

START_TEST(a_core_gives_its_own_processor_registers_and_page_size)
{
    struct gd_core_file core;
    assert_ok(gd_core_file_open(&core, "core", write_core()));
    const struct gd_arch *arch = core.machine.arch;
    ck_assert_str_eq(arch->name, "aarch64");
    ck_assert(core.machine.page_size == 0x10000 && core.entry == CODE && core.threads->len == 2);
    const struct gd_os_thread *thread = &g_array_index(core.threads, struct gd_os_thread, 1);
    const uint64_t *has = thread->registers;
    ck_assert(has[arch->base] == 19 && has[arch->sp] == 20 && has[arch->hp] == 21);
    ck_assert(has[arch->arguments[0]] == 22 && has[arch->arguments[5]] == 27);
    ck_assert(has[arch->machine_sp] == 31 && has[arch->pc] == 32);
    ck_assert(gd_is_pthread(thread, 2 << 24) && !gd_is_pthread(thread, 1 << 24));
    ck_assert_uint_eq(arch->call_by_code(has, UINT64_C(0xd4000001) << 32), 8);
    ck_assert_uint_eq(arch->call_by_code(has, 0xaa1903f6), UINT64_MAX);
    gd_core_file_close(&core);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_instruction_is_decoded, 0, G_N_ELEMENTS(known));
    tcase_add_loop_test(tests, what_could_hide_a_use_of_the_stack_is_not_decoded, 0, 4);
    tcase_add_test(tests, the_version_is_found_by_the_code_that_prints_it);
    tcase_add_loop_test(tests, before_9_6_the_srt_has_a_word_of_its_own, 0, 2);
    tcase_add_test(tests, a_core_gives_its_own_processor_registers_and_page_size);
}
