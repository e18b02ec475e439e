#include "source/process/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define MOST_FRAMES 256

/* Follows the plain rules only: a frame at a register and an offset, and registers saved in it. */
static bool return_from(Dwarf_Frame *frame, struct gd_memory *memory, uint64_t *registers)
{
    const struct gd_arch *arch = memory->arch;
    Dwarf_Op room[3], *rule;
    size_t length;
    int return_address = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx ||
        rule->number >= arch->dwarf_count || (size_t)return_address >= arch->dwarf_count)
        return false;
    uint64_t base = registers[arch->by_dwarf[rule->number]] + rule->number2;
    for (size_t i = 0; i < arch->dwarf_count; i++) {
        if (dwarf_frame_register(frame, (int)i, room, &rule, &length) != 0 || !length ||
            arch->by_dwarf[i] == arch->machine_sp)
            continue;
        if (length > 2 || rule->atom != DW_OP_call_frame_cfa ||
            (length == 2 && rule[1].atom != DW_OP_plus_uconst))
            return false;
        registers[arch->by_dwarf[i]] =
            gd_peek_word(memory, base + (length == 2 ? rule[1].number : 0));
    }
    registers[arch->pc] = gd_code_address(registers[arch->by_dwarf[return_address]]);
    registers[arch->machine_sp] = base;
    return true;
}

/* False if no table covers `pc`. If its rules cannot be followed, the thread is nowhere. */
static bool step_out(const struct gd_binaries *binaries, struct gd_memory *memory, uint64_t pc,
                     uint64_t *registers)
{
    const struct gd_piece *piece = gd_binaries_piece(binaries, pc);
    Elf *elf = piece ? elf_begin(piece->file->fd, ELF_C_READ, NULL) : NULL;
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame = NULL;
    bool is_c =
        piece && tables && dwarf_cfi_addrframe(tables, pc - piece->file->module.bias, &frame) == 0;
    if (!tables || (is_c && !return_from(frame, memory, registers)))
        registers[memory->arch->pc] = 0;
    free(frame);
    dwarf_cfi_end(tables);
    elf_end(elf);
    return is_c;
}

struct gd_os_thread gd_unwind_c(const struct gd_binaries *binaries, struct gd_memory *memory,
                                struct gd_os_thread thread)
{
    uint64_t *registers = thread.registers;
    elf_version(EV_CURRENT);
    /* A return address may lie just past its function. */
    for (int depth = 0;
         step_out(binaries, memory, registers[memory->arch->pc] - (depth > 0), registers);
         depth++) {
        if (depth == MOST_FRAMES)
            registers[memory->arch->pc] = 0;
    }
    return thread;
}
