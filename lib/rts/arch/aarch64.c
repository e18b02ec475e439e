/* aarch64, as Linux and GHC use it. */
#include "base/cursor.h"
#include "rts/arch.h"
#include "rts/live/memory.h"

#include <elf.h>

#define BIT(index) (UINT64_C(1) << (index))
#define INSTRUCTION_BYTES UINT64_C(4)
#define REFERENCE_INSTRUCTIONS 12

/* clang-format off */
enum {
    X0, X1, X2, X3, X4, X5, X7 = 7, X8,
    X19 = 19, X20, X21, X22, X23, X24, X25, X26, X27, X28, X29, X30, SP, PC, PSTATE,
    TPIDR, CALL /* These two are not in the kernel's set. */
};
static const int by_dwarf[] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
    26, 27, 28, 29, 30, SP};
/* clang-format on */

#define SYSTEM_CALL 0xd4000001   /* svc 0 */
#define RESERVE_STACK 0xd14013ff /* sub sp, sp, 0x4000 */
#define RELEASE_STACK 0x914013ff /* add sp, sp, 0x4000: StgReturn */
#define PUSH_FRAME 0xa9bf7bfd    /* stp x29, x30, [sp, -16]! */
#define POP_FRAME 0xa8c17bfd     /* ldp x29, x30, [sp], 16 */
#define JUMP_TO 0xd61f0000       /* br */
#define FRAME_BYTES UINT64_C(16)

static uint32_t field(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static uint64_t signed_field(uint32_t word, unsigned first, unsigned count)
{
    return (field(word, first, count) ^ BIT(count - 1)) - BIT(count - 1);
}

/* The three registers that an instruction may name. */
static int rd(uint32_t word)
{
    return (int)field(word, 0, 5);
}

static int rn(uint32_t word)
{
    return (int)field(word, 5, 5);
}

static int rm(uint32_t word)
{
    return (int)field(word, 16, 5);
}

/* What adr or adrp yields, or 0 for another instruction. */
static uint64_t relative_address(uint32_t word, uint64_t address)
{
    uint64_t distance = signed_field(word, 5, 19) << 2 | field(word, 29, 2);
    if ((word & 0x1f000000) != 0x10000000)
        return 0;
    return word >> 31 ? ((address >> 12) + distance) << 12 : address + distance;
}

/* An address takes two instructions, between which a C compiler puts others. */
static void references_at(const uint8_t *code, uint64_t address, uint64_t out[2])
{
    uint32_t first = gd_load32(code);
    out[0] = address % INSTRUCTION_BYTES ? 0 : relative_address(first, address);
    out[1] = 0;
    for (size_t i = 1; out[0] && !out[1] && i < REFERENCE_INSTRUCTIONS; i++) {
        uint32_t add = gd_load32(code + i * INSTRUCTION_BYTES);
        if ((add & 0xffc00000) == 0x91000000 && rn(add) == rd(first))
            out[1] = out[0] + field(add, 10, 12);
    }
    /* A page is only half of one. */
    if (first >> 31)
        out[0] = 0;
}

static ptrdiff_t last_reference(const uint8_t *code, size_t size, uint64_t address, uint64_t target)
{
    for (size_t i = size; i-- > 0;) {
        uint64_t targets[2];
        if ((address + i) % INSTRUCTION_BYTES)
            continue;
        references_at(code + i, address + i, targets);
        if (targets[0] == target || targets[1] == target)
            return (ptrdiff_t)i;
    }
    return -1;
}

static bool follows_call_of_stg_run(struct gd_memory *memory, uint64_t address)
{
    uint32_t call, callee[32];
    address -= INSTRUCTION_BYTES;
    if (!gd_peek(memory, address, &call, sizeof call) || (call & 0xfc000000) != 0x94000000 ||
        !gd_peek(memory, address + (signed_field(call, 0, 26) << 2), callee, sizeof callee))
        return false;
    /* The C compiler's own prologue comes first. */
    for (size_t i = 0; i + 2 < G_N_ELEMENTS(callee); i++) {
        if (callee[i] == RESERVE_STACK && (callee[i + 2] & 0xfffffc1f) == JUMP_TO)
            return true;
    }
    return false;
}

/* GHC pushes a frame record around the call, and those of C lead up to it. */
static uint64_t foreign_caller(struct gd_memory *memory, const uint64_t *registers,
                               uint64_t haskell_sp)
{
    uint64_t record = registers[X29], caller = registers[X30];
    for (uint64_t floor = registers[SP]; record >= floor && record < haskell_sp;) {
        if (record == haskell_sp - FRAME_BYTES)
            return gd_code_address(caller);
        caller = gd_peek_word(memory, record + GD_WORD);
        floor = record + FRAME_BYTES;
        record = gd_peek_word(memory, record);
    }
    return 0;
}

/* The kernel has already moved a thread back to a call that it will restart. */
static uint64_t call_by_code(const uint64_t *registers, uint64_t code)
{
    bool is_call = !code || (uint32_t)code == SYSTEM_CALL || code >> 32 == SYSTEM_CALL;
    return is_call ? registers[X8] : UINT64_MAX;
}

/* As a destination, the number of the stack pointer mostly means none. */
static void set_result(struct gd_instruction *out, uint32_t word)
{
    out->writes = BIT(rd(word)) & ~BIT(SP);
}

static void set_address(struct gd_instruction *out, int base, uint64_t offset)
{
    out->has_memory = true;
    out->base = base;
    out->offset = offset;
    out->reads |= BIT(base);
}

static bool decode_addition(uint32_t word, struct gd_instruction *out)
{
    uint64_t amount = (uint64_t)field(word, 10, 12) << (12 * field(word, 22, 1));
    amount = field(word, 30, 1) ? -amount : amount;
    bool compares = field(word, 29, 1);
    out->reads = BIT(rn(word));
    if (compares) {
        set_result(out, word);
    } else if (rd(word) == rn(word)) {
        out->adjusted = rd(word);
        out->constant = amount;
    } else {
        out->writes = BIT(rd(word));
        set_address(out, rn(word), amount);
    }
    /* This far below the heap pointer it may be where a store will go, and no closure. */
    return out->base != X21 || (int64_t)amount >= -256;
}

static bool decode_with_immediate(uint32_t word, struct gd_instruction *out)
{
    unsigned kind = field(word, 23, 3), operation = field(word, 29, 2);
    if (kind == 2)
        return decode_addition(word, out);
    bool moves = kind == 5, keeps_part = moves ? operation == 3 : kind == 6 && operation == 1;
    out->reads = (moves ? 0 : BIT(rn(word))) | (keeps_part ? BIT(rd(word)) : 0) |
                 (kind == 7 ? BIT(rm(word)) : 0);
    set_result(out, word);
    return kind >= 4;
}

static bool decode_with_registers(uint32_t word, struct gd_instruction *out)
{
    bool has_one = (word & 0x5fe00000) == 0x5ac00000, has_three = (word & 0x1f000000) == 0x1b000000;
    out->reads =
        BIT(rn(word)) | (has_one ? 0 : BIT(rm(word))) | (has_three ? BIT(field(word, 10, 5)) : 0);
    set_result(out, word);
    /* We would lose track of a place on Haskell's stack or heap. */
    uint64_t pointers = BIT(X20) | (rd(word) == X21 ? 0 : BIT(X21));
    bool takes_pointer = out->writes && (out->reads | out->writes) & pointers;
    return !takes_pointer && (word & 0x1fe00000) != 0x1a400000; /* ccmp */
}

static bool decode_floating(uint32_t word, struct gd_instruction *out)
{
    unsigned operation = field(word, 16, 3);
    if ((word & 0x5f20fc00) != 0x1e200000)
        return (word & 0xdf200000) == 0x1e200000 || (word & 0xdf000000) == 0x1f000000;
    if (operation == 2 || operation == 3 || operation == 7) /* From a general register. */
        out->reads = BIT(rn(word));
    else
        set_result(out, word);
    return true;
}

static bool decode_transfer(uint32_t word, struct gd_instruction *out)
{
    unsigned size = word >> 30, operation = field(word, 22, 2);
    bool is_ordered = (word & 0x3fbffc00) == 0x089ffc00, is_general = !field(word, 26, 1);
    out->is_indexed = (word & 0x3b200c00) == 0x38200800;
    if ((word & 0x3b000000) == 0x39000000)
        set_address(out, rn(word), (uint64_t)field(word, 10, 12) << size);
    else if ((word & 0x3b200c00) == 0x38000000)
        set_address(out, rn(word), signed_field(word, 12, 9));
    else if (is_ordered || out->is_indexed)
        set_address(out, rn(word), 0);
    out->loads = is_ordered ? operation & 1 : operation;
    out->stores = !out->loads;
    out->reads |= out->is_indexed ? BIT(rm(word)) : 0;
    out->reads |= is_general && out->stores ? BIT(rd(word)) : 0;
    if (is_general && out->loads)
        set_result(out, word);
    /* Not a whole vector, a prefetch, or an unknown place on Haskell's stack. */
    return out->has_memory && (is_ordered || operation < 2 || (is_general && size < 3)) &&
           !(out->is_indexed && out->base == X20);
}

static bool decode_flow(uint32_t word, uint64_t address, struct gd_instruction *out)
{
    bool tests_register = (word & 0x7c000000) == 0x34000000;
    if ((word & 0x7c000000) == 0x14000000) {
        out->flow = word >> 31 ? GD_FLOW_CALL : GD_FLOW_JUMP;
        out->target = address + (signed_field(word, 0, 26) << 2);
    } else if (tests_register || (word & 0xff000010) == 0x54000000) {
        out->flow = GD_FLOW_BRANCH;
        out->target = address + (signed_field(word, 5, field(word, 25, 1) ? 14 : 19) << 2);
        out->reads = tests_register ? BIT(rd(word)) : 0;
    } else if ((word & 0xff9ffc1f) == JUMP_TO) {
        static const enum gd_flow flows[] = {GD_FLOW_JUMP, GD_FLOW_CALL, GD_FLOW_RETURN,
                                             GD_FLOW_NEXT};
        out->flow = flows[field(word, 21, 2)];
        out->reads = BIT(rn(word));
    }
    return out->flow != GD_FLOW_NEXT || (word & 0xffffe000) == 0xd5032000; /* nop, barriers */
}

static bool decode_one(uint32_t word, uint64_t address, struct gd_instruction *out)
{
    *out = (struct gd_instruction){
        .size = INSTRUCTION_BYTES, .adjusted = GD_NO_REGISTER, .base = GD_NO_REGISTER};
    if (word == PUSH_FRAME || word == POP_FRAME) {
        out->adjusted = SP;
        out->constant = word == PUSH_FRAME ? -FRAME_BYTES : FRAME_BYTES;
        return true;
    }
    if (word == RELEASE_STACK) {
        out->flow = GD_FLOW_RETURN;
        return true;
    }
    unsigned group = field(word, 25, 4);
    return group >> 1 == 4    ? decode_with_immediate(word, out)
           : group >> 1 == 5  ? decode_flow(word, address, out)
           : (group & 5) == 4 ? decode_transfer(word, out)
           : (group & 7) == 5 ? decode_with_registers(word, out)
                              : group == 15 && decode_floating(word, out);
}

/* The instruction after adrp, which supplies the rest of the address. */
static bool complete_address(struct gd_instruction *out, int holder, uint64_t page)
{
    if (out->adjusted != holder && (out->base != holder || out->is_indexed || out->stores))
        return false;
    out->offset += page + out->constant;
    out->has_memory = true;
    out->size += INSTRUCTION_BYTES;
    out->writes |= BIT(holder);
    out->reads = out->constant = 0;
    out->adjusted = out->base = GD_NO_REGISTER;
    return true;
}

/* It takes two instructions to name an address, and two to jump through memory. GHC keeps them
 * together, and they count as one. */
static bool decode_instruction(const uint8_t *code, uint64_t address, struct gd_instruction *out)
{
    uint32_t first = gd_load32(code);
    uint64_t page = relative_address(first, address);
    if (!decode_one(page ? gd_load32(code + INSTRUCTION_BYTES) : first, address, out) ||
        (page && !complete_address(out, rd(first), page)))
        return false;
    uint32_t next = gd_load32(code + out->size);
    if (out->loads && (next & 0xfffffc1f) == JUMP_TO && out->writes == BIT(rn(next))) {
        out->flow = GD_FLOW_JUMP;
        out->size += INSTRUCTION_BYTES;
    }
    return true;
}

static int relocation_spill(uint64_t type)
{
    return type == R_AARCH64_ABS64 || type == R_AARCH64_PREL64 ? 4 : 0;
}

const struct gd_arch gd_aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .register_count = TPIDR,
    .general_count = SP,
    .pc = PC,
    .machine_sp = SP,
    .thread_pointer = TPIDR,
    .thread_pointer_note = NT_ARM_TLS,
    .most_thread_bytes = 4096,
    .mutex_bytes = 48,
    .kept_by_calls = (BIT(X30) - BIT(X19)) | BIT(SP),
    .by_dwarf = by_dwarf,
    .dwarf_count = G_N_ELEMENTS(by_dwarf),
    .sp = X20,
    .hp = X21,
    .base = X19,
    .arguments = {X22, X23, X24, X25, X26, X27},
    .info_alignment = INSTRUCTION_BYTES,
    .inline_srt_since = 906,
    .call = CALL,
    .call_arguments = {X0, X1, X2, X3, X4, X5},
    .call_result = X0,
    .rt_sigprocmask = 135,
    .clock_gettime = 113,
    .event_waits = {73, 72, 133, -1, -1, -1}, /* ppoll, pselect6, rt_sigsuspend */
    .call_by_code = call_by_code,
    .run_frame_bytes = 0x40a8, /* RESERVED_C_STACK_BYTES, twenty registers, and x29. */
    .follows_call_of_stg_run = follows_call_of_stg_run,
    .foreign_caller = foreign_caller,
    .reference_bytes = REFERENCE_INSTRUCTIONS * INSTRUCTION_BYTES,
    .references_at = references_at,
    .last_reference = last_reference,
    .decode_instruction = decode_instruction,
    .half_instruction_bytes = INSTRUCTION_BYTES,
    .relocation_spill = relocation_spill,
};
