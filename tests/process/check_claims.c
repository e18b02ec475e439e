/* A header may claim any size. Only what a file holds can be read, so that every search ends. */
#include "source/mirror.h"
#include "source/process/core_file.h"
#include "source/process/loaded.h"
#include "suite.h"

#include <sys/mman.h>
#include <unistd.h>

#define BASE UINT64_C(0x400000)

struct elf {
    Elf64_Ehdr header;
    Elf64_Phdr loads[2];
};

/* Each segment holds the whole file, and claims a terabyte. */
static int write_elf(uint16_t type, uint16_t segments, uint32_t flags)
{
    struct elf elf = {.header = {.e_ident = ELFMAG "\2\1\1",
                                 .e_type = type,
                                 .e_machine = EM_X86_64,
                                 .e_phoff = offsetof(struct elf, loads),
                                 .e_phentsize = sizeof(Elf64_Phdr),
                                 .e_phnum = segments}};
    for (uint64_t i = 0; i < segments; i++)
        elf.loads[i] = (Elf64_Phdr){.p_type = PT_LOAD,
                                    .p_flags = flags,
                                    .p_vaddr = BASE + (i << 40),
                                    .p_filesz = sizeof elf,
                                    .p_memsz = UINT64_C(1) << 40};
    int fd = memfd_create("elf", MFD_CLOEXEC);
    ck_assert_int_eq(write(fd, &elf, sizeof elf), sizeof elf);
    return fd;
}

static int open_program(void *flags, const struct gd_mapping *mapping, bool is_program)
{
    (void)mapping, (void)is_program;
    return write_elf(ET_EXEC, 1, *(uint32_t *)flags);
}

START_TEST(a_binary_ends_with_the_last_page_of_its_file)
{
    uint32_t flags = _i ? PF_R | PF_W : PF_R | PF_X;
    struct gd_mapping mapping = {.extent = {BASE, BASE + GD_PAGE}, .path = g_strdup("/program")};
    struct gd_binaries binaries;
    gd_binaries_init(&binaries);
    gd_binaries_update(&binaries, g_array_append_val(gd_mappings_new(), mapping), BASE,
                       &(struct gd_binaries_access){.open = open_program,
                                                    .context = &flags,
                                                    .machine = {&gd_x86_64, GD_PAGE}});
    uint8_t bytes[2 * GD_PAGE];
    memset(bytes, 1, sizeof bytes);
    ck_assert_uint_eq(gd_binaries_read(&binaries, BASE, bytes, sizeof bytes), GD_PAGE);
    ck_assert_mem_eq(bytes, ELFMAG, SELFMAG);
    ck_assert_uint_eq(bytes[GD_PAGE - 1], 0);
    ck_assert_uint_eq(gd_binaries_read(&binaries, BASE + 9 * GD_PAGE, bytes, sizeof bytes), 0);
    ck_assert(!gd_binaries_began_as_zero(&binaries, BASE));
    ck_assert(gd_binaries_began_as_zero(&binaries, BASE + 9 * GD_PAGE));
    gd_binaries_deinit(&binaries);
}
END_TEST

START_TEST(a_core_holds_no_more_memory_than_its_size)
{
    struct gd_core_file core;
    assert_fails(gd_core_file_open(&core, "core", write_elf(ET_CORE, 2, PF_R)),
                 GHCDEBUG_ERR_BAD_FILE, "its segments share bytes");
    gd_core_file_close(&core);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_binary_ends_with_the_last_page_of_its_file, 0, 2);
    tcase_add_test(tests, a_core_holds_no_more_memory_than_its_size);
}
