/* The processor. One file of arch/ defines all of this, and no other file knows which it is. */
#ifndef GD_RTS_ARCH_H
#define GD_RTS_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A register is an index into the set that ptrace gives and a core holds. */
#define GD_NO_REGISTER (-1)

struct gd_arch {
    int arguments[6];       /* Haskell's R1 to R6. */
    uint64_t kept_by_calls; /* A bit for each register that a C function preserves. */
    const int *by_dwarf;    /* The register of each DWARF number. */
    size_t dwarf_count;
};
extern const struct gd_arch gd_arch;

enum gd_flow {
    GD_FLOW_NEXT,
    GD_FLOW_BRANCH, /* To `target`, or on. */
    GD_FLOW_JUMP,   /* To `target`, or if that is 0, to what it reads. */
    GD_FLOW_CALL,
    GD_FLOW_RETURN, /* From a C function. */
};

/* What one instruction does with the general registers and with memory. */
struct gd_instruction {
    uint64_t size;
    enum gd_flow flow;
    uint64_t target;
    uint64_t reads, writes; /* A bit for each register. */
    int adjusted;           /* A register to which it adds `constant`. That is not in `writes`. */
    uint64_t constant;      /* Its immediate operand, or 0. */
    /* Its operand in memory, at `offset` from `base`. With neither flag it takes the address. */
    bool has_memory, loads, stores, is_indexed;
    int base;
    uint64_t offset;
};
#define GD_MOST_INSTRUCTION_BYTES 32
/* False for an instruction of a kind that GHC's code generator does not make. */
bool gd_decode_instruction(const uint8_t code[GD_MOST_INSTRUCTION_BYTES], uint64_t address,
                           struct gd_instruction *out);

#endif
