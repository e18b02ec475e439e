/* x86-64, as Linux and GHC use it. */
#include "base/cursor.h"
#include "rts/arch.h"
#include "rts/live/memory.h"

#include <elf.h>

#define BIT(index) (UINT64_C(1) << (index))
#define REFERENCE_BYTES 4
#define CALL_ALIGNMENT UINT64_C(16)
#define MOST_ARGUMENT_BYTES 256

/* clang-format off */
enum {
    R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI,
    ORIG_RAX, RIP, CS, EFLAGS, RSP, SS, FS_BASE, GS_BASE, DS, ES, FS, GS, REGISTER_COUNT
};
static const int by_dwarf[] =
    {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP};
static const int by_encoding[] =
    {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15};
/* clang-format on */

/* An operand is an address, or in position-independent code a distance from its own end. */
static void references_at(const uint8_t *code, uint64_t address, uint64_t out[2])
{
    out[0] = gd_load32(code);
    out[1] = address + REFERENCE_BYTES + (uint64_t)(int32_t)out[0];
}

static ptrdiff_t last_reference(const uint8_t *code, size_t size, uint64_t address, uint64_t target)
{
    for (size_t i = size; i-- > 0;) {
        uint64_t targets[2];
        references_at(code + i, address + i, targets);
        if (targets[0] == target || targets[1] == target)
            return (ptrdiff_t)i;
    }
    return -1;
}

static bool follows_call_of_stg_run(struct gd_memory *memory, uint64_t address)
{
    static const uint8_t prologue[] = {
        0x48, 0x83, 0xec, 0x30,             /* sub $0x30,%rsp */
        0x48, 0x89, 0xe0,                   /* mov %rsp,%rax */
        0x48, 0x81, 0xec, 0,    0x40, 0, 0, /* sub $0x4000,%rsp */
    };
    uint8_t call[5], callee[sizeof prologue];
    return gd_peek(memory, address - sizeof call, call, sizeof call) && call[0] == 0xe8 &&
           gd_peek(memory, address + (uint64_t)(int32_t)gd_load32(call + 1), callee,
                   sizeof callee) &&
           memcmp(callee, prologue, sizeof callee) == 0;
}

/* Only the call's arguments, and padding, lie between its return address and `haskell_sp`. */
static uint64_t foreign_caller(struct gd_memory *memory, const uint64_t *registers,
                               uint64_t haskell_sp)
{
    uint64_t lowest = MAX(registers[RSP], haskell_sp - MOST_ARGUMENT_BYTES);
    for (uint64_t at = haskell_sp - CALL_ALIGNMENT; at >= lowest; at -= CALL_ALIGNMENT) {
        uint64_t word = gd_peek_word(memory, at);
        if (memory->region(memory->context, word) == GD_REGION_CODE)
            return word;
    }
    return 0;
}

enum {
    READ = 1,
    WRITE = 2,
    BOTH = READ | WRITE,
    VECTOR = 4,  /* If it is a register, it is not a general one. */
    ADDRESS = 8, /* Memory that is not touched. */
};
enum {
    ESCAPED = 0x100, /* The opcode follows 0x0f. */
    FULL = 5,        /* An immediate of the operand's size, up to four bytes. */
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* The first row that has the opcode says how it uses the two operands of its ModRM byte, if it has
 * one, and how long its immediate is. */
static const struct form {
    uint16_t first, last;
    uint8_t reg, rm, immediate;
} forms[] = {
    {0x00, 0x01, READ, BOTH, 0}, /* These four rows stand for all of add, or, ... xor. */
    {0x02, 0x03, BOTH, READ, 0},
    {0x04, 0x04, 0, 0, 1},
    {0x05, 0x05, 0, 0, FULL},
    {0x38, 0x3b, READ, READ, 0}, /* cmp */
    {0x3c, 0x3c, 0, 0, 1},
    {0x3d, 0x3d, 0, 0, FULL},
    {0x50, 0x57, 0, 0, 0},        /* push */
    {0x63, 0x63, WRITE, READ, 0}, /* movslq */
    {0x69, 0x69, WRITE, READ, FULL},
    {0x6b, 0x6b, WRITE, READ, 1},
    {0x70, 0x7f, 0, 0, 1}, /* jcc */
    {0x81, 0x81, 0, BOTH, FULL},
    {0x80, 0x83, 0, BOTH, 1},
    {0x84, 0x85, READ, READ, 0},  /* test */
    {0x86, 0x87, BOTH, BOTH, 0},  /* xchg */
    {0x88, 0x89, READ, WRITE, 0}, /* mov */
    {0x8a, 0x8b, WRITE, READ, 0},
    {0x8d, 0x8d, WRITE, ADDRESS, 0}, /* lea */
    {0x90, 0x90, 0, 0, 0},
    {0x98, 0x99, 0, 0, 0}, /* cltq, cqto */
    {0xa8, 0xa8, 0, 0, 1},
    {0xa9, 0xa9, 0, 0, FULL},
    {0xb0, 0xb7, 0, 0, 1}, /* mov */
    {0xb8, 0xbf, 0, 0, FULL},
    {0xc0, 0xc1, 0, BOTH, 1}, /* Shifts. */
    {0xc3, 0xc3, 0, 0, 0},
    {0xc6, 0xc6, 0, WRITE, 1},
    {0xc7, 0xc7, 0, WRITE, FULL},
    {0xd0, 0xd3, 0, BOTH, 0},
    {0xe8, 0xe9, 0, 0, 4},
    {0xeb, 0xeb, 0, 0, 1},
    {0xf6, 0xf7, 0, READ, 0}, /* test, not, neg, mul, div */
    {0xfe, 0xff, 0, READ, 0}, /* inc, dec, call, jmp */
    {0x111, 0x111, 0, VECTOR | WRITE, 0},
    {0x110, 0x110, 0, VECTOR | READ, 0},
    {0x118, 0x11f, 0, VECTOR | ADDRESS, 0}, /* prefetch, nop */
    {0x129, 0x129, 0, VECTOR | WRITE, 0},
    {0x12a, 0x12a, 0, READ, 0},
    {0x12c, 0x12d, WRITE, VECTOR | READ, 0},
    {0x128, 0x12f, 0, VECTOR | READ, 0},
    {0x140, 0x14f, BOTH, READ, 0}, /* cmov */
    {0x151, 0x15f, 0, VECTOR | READ, 0},
    {0x16e, 0x16e, 0, READ, 0},
    {0x180, 0x18f, 0, 0, 4},     /* jcc */
    {0x190, 0x19f, 0, WRITE, 0}, /* setcc */
    {0x1ae, 0x1ae, 0, VECTOR | ADDRESS, 0},
    {0x1af, 0x1af, BOTH, READ, 0},
    {0x1b0, 0x1b1, READ, BOTH, 0}, /* cmpxchg */
    {0x1b6, 0x1b8, WRITE, READ, 0},
    {0x1bc, 0x1bf, WRITE, READ, 0},
    {0x1c0, 0x1c1, BOTH, BOTH, 0}, /* xadd */
};

struct decoding {
    struct gd_cursor code;
    unsigned opcode, rex, extension;
    bool is_short, is_relative;
    int reg, rm; /* The registers that ModRM names. */
    struct gd_instruction *out;
};

static uint64_t take_signed(struct gd_cursor *code, size_t size)
{
    uint64_t sign = size ? BIT(8 * size - 1) : 0;
    return (gd_take_le(code, size) ^ sign) - sign;
}

static int named(const struct decoding *d, unsigned bits, unsigned rex_bit)
{
    return by_encoding[(bits & 7) | (d->rex & rex_bit ? 8 : 0)];
}

static void use(struct gd_instruction *out, int which, unsigned how)
{
    out->reads |= how & READ && !(how & VECTOR) ? BIT(which) : 0;
    out->writes |= how & WRITE && !(how & VECTOR) ? BIT(which) : 0;
}

static const struct form *take_opcode(struct decoding *d)
{
    unsigned byte;
    while ((byte = gd_take_le(&d->code, 1)) && strchr("\x66\xf0\xf2\xf3\x2e\x3e", (int)byte))
        d->is_short |= byte == 0x66;
    if (byte >> 4 == 4) {
        d->rex = byte;
        byte = gd_take_le(&d->code, 1);
    }
    d->opcode = byte == 0x0f ? ESCAPED | gd_take_le(&d->code, 1) : byte;
    unsigned row = d->opcode < 0x38 ? d->opcode % 8 : d->opcode;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (row >= forms[i].first && row <= forms[i].last)
            return &forms[i];
    }
    return NULL;
}

static void take_address(struct decoding *d, unsigned mode, unsigned base)
{
    struct gd_instruction *out = d->out;
    d->is_relative = mode == 0 && base == 5;
    if (base == 4) {
        unsigned scaled = gd_take_le(&d->code, 1);
        int index = named(d, scaled >> 3, REX_X);
        out->is_indexed = index != RSP;
        use(out, index, out->is_indexed ? READ : 0);
        base = scaled & 7;
    }
    bool has_base = mode || base != 5;
    out->has_memory = true;
    out->offset = take_signed(&d->code, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base)
        use(out, out->base = named(d, base, REX_B), READ);
}

static void take_operands(struct decoding *d, const struct form *form)
{
    unsigned byte = gd_take_le(&d->code, 1), how = form->rm;
    d->extension = byte >> 3 & 7;
    use(d->out, d->reg = named(d, d->extension, REX_R), form->reg);
    if (d->opcode >> 2 == 0x80 >> 2 && d->extension == 7) /* cmp */
        how = READ;
    if (byte >> 6 == 3) {
        use(d->out, d->rm = named(d, byte, REX_B), how);
        return;
    }
    take_address(d, byte >> 6, byte & 7);
    d->out->loads = how & READ;
    d->out->stores = how & WRITE;
    if (how == (VECTOR | ADDRESS))
        *d->out = (struct gd_instruction){.adjusted = GD_NO_REGISTER, .base = GD_NO_REGISTER};
}

static size_t immediate_size(const struct decoding *d, const struct form *form)
{
    size_t size = form->immediate;
    if ((d->opcode | 1) == 0xf7 && d->extension == 0) /* test */
        size = d->opcode & 1 ? FULL : 1;
    if (d->opcode >> 3 == 0xb8 >> 3 && d->rex & REX_W)
        return 8;
    return size == FULL ? (d->is_short ? 2 : 4) : size;
}

static void adjust(struct gd_instruction *out, int which, uint64_t by)
{
    out->adjusted = which;
    out->writes &= ~BIT(which);
    out->constant = by;
}

/* What the table of forms does not say. */
static void add_implied(struct decoding *d)
{
    struct gd_instruction *out = d->out;
    unsigned op = d->opcode;
    bool multiplies = (op | 1) == 0xf7 && d->extension >= 4;
    if ((op < 0x40 && op % 8 >= 4) || (op | 1) == 0xa9 || (op | 1) == 0x99 || (op | 1) == 0x1b1 ||
        multiplies)
        use(out, RAX, READ);
    if (op == 0x99 || (op == 0xf7 && multiplies))
        use(out, RDX, WRITE);
    if (op >> 4 == 0xb)
        use(out, named(d, op, REX_B), WRITE);
    if ((op == 0x31 || op == 0x33) && d->reg == d->rm) /* xor with itself */
        out->reads = 0;
    if (op >> 3 == 0x50 >> 3) {
        use(out, named(d, op, REX_B), READ);
        adjust(out, RSP, -sizeof(uint64_t));
    }
    if ((op | 2) == 0x83 && !out->has_memory && (d->extension == 0 || d->extension == 5))
        adjust(out, d->rm, d->extension ? -out->constant : out->constant);
    if (op == 0x8d && out->base == d->reg && !out->is_indexed) {
        adjust(out, d->reg, out->offset);
        out->has_memory = false;
    }
}

static enum gd_flow flow_of(const struct decoding *d)
{
    unsigned op = d->opcode;
    if (op >> 4 == 0x7 || op >> 4 == 0x18)
        return GD_FLOW_BRANCH;
    if (op == 0xe9 || op == 0xeb || (op == 0xff && d->extension == 4))
        return GD_FLOW_JUMP;
    if (op == 0xe8 || (op == 0xff && d->extension == 2))
        return GD_FLOW_CALL;
    return op == 0xc3 ? GD_FLOW_RETURN : GD_FLOW_NEXT;
}

static bool decode_instruction(const uint8_t *code, uint64_t address, struct gd_instruction *out)
{
    struct decoding d = {
        {code, GD_MOST_INSTRUCTION_BYTES, false}, .rm = GD_NO_REGISTER, .out = out};
    *out = (struct gd_instruction){.adjusted = GD_NO_REGISTER, .base = GD_NO_REGISTER};
    const struct form *form = take_opcode(&d);
    if (!form)
        return false;
    if (form->rm)
        take_operands(&d, form);
    out->constant = take_signed(&d.code, immediate_size(&d, form));
    out->size = GD_MOST_INSTRUCTION_BYTES - d.code.left;
    out->offset += d.is_relative ? address + out->size : 0;
    out->flow = flow_of(&d);
    if (out->flow != GD_FLOW_NEXT && form->immediate)
        out->target = address + out->size + out->constant;
    add_implied(&d);
    return !d.code.overrun && (d.opcode != 0xff || d.extension <= 2 || d.extension == 4);
}

static int relocation_spill(uint64_t type)
{
    /* An instruction that loads through the table of addresses may be rewritten. */
    if (type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX)
        return -3;
    return type == R_X86_64_64 || type == R_X86_64_PC64 ? 4 : 0;
}

const struct gd_arch gd_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .register_count = REGISTER_COUNT,
    .general_count = ORIG_RAX,
    .pc = RIP,
    .machine_sp = RSP,
    .thread_pointer = FS_BASE,
    .mutex_bytes = 40,
    .kept_by_calls = BIT(RBX) | BIT(RBP) | BIT(RSP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
    .by_dwarf = by_dwarf,
    .dwarf_count = G_N_ELEMENTS(by_dwarf),
    .red_zone = 128,
    .sp = RBP,
    .hp = R12,
    .base = R13,
    .arguments = {RBX, R14, RSI, RDI, R8, R9},
    .info_alignment = GD_WORD,
    .call = ORIG_RAX,
    .call_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .call_result = RAX,
    .rt_sigprocmask = 14,
    .clock_gettime = 228,
    /* poll, ppoll, select, pselect6, pause, rt_sigsuspend */
    .event_waits = {7, 271, 23, 270, 34, 130},
    .run_frame_bytes = 0x4030, /* RESERVED_C_STACK_BYTES, and room for six registers. */
    .follows_call_of_stg_run = follows_call_of_stg_run,
    .foreign_caller = foreign_caller,
    .reference_bytes = REFERENCE_BYTES,
    .references_at = references_at,
    .last_reference = last_reference,
    .decode_instruction = decode_instruction,
    .relocation_spill = relocation_spill,
};
