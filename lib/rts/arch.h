/* The processor. One file of arch/ defines all of this, and no other file knows which it is.
 * The debuggee's is taken to be our own, so the numbers of system calls are in <sys/syscall.h>. */
#ifndef GD_RTS_ARCH_H
#define GD_RTS_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A register is an index into the set that ptrace gives and a core holds. */
#define GD_NO_REGISTER (-1)

#define GD_MOST_REGISTERS 40

struct gd_arch {
    const char *name;
    uint16_t elf_machine;
    uint64_t page_size; /* The kernel's. */

    size_t register_count;
    int general_count; /* Those that may hold any value come first. */
    int pc, machine_sp;
    int thread_pointer;     /* The thread's pthread_t. */
    uint64_t kept_by_calls; /* A bit for each register that a C function preserves. */
    uint64_t red_zone;      /* The bytes below its stack pointer that a C function may use. */
    const int *by_dwarf;    /* The register of each DWARF number. */
    size_t dwarf_count;

    int sp, hp, base; /* Haskell's stack pointer, heap pointer and BaseReg, */
    int arguments[6]; /* and its R1 to R6. */

    int call; /* The system call that the thread is in, or negative. */
    int call_arguments[6], call_result;
    int event_waits[6]; /* The calls in which a scheduler may wait; -1 for none. */

    /* Haskell code runs inside StgRun, and the machine's stack pointer stays put meanwhile. From
     * there, this far up is StgRun's return address, and this far down that of a foreign call. */
    uint64_t run_frame_bytes, call_frame_bytes;
};
extern const struct gd_arch gd_arch;

struct gd_memory;
/* By its code, as the binary may be stripped: rts/StgCRun.c. */
bool gd_follows_call_of_stg_run(struct gd_memory *memory, uint64_t address);

/* The addresses that the code at any byte may refer to. */
#define GD_REFERENCE_BYTES 4
void gd_references_at(const uint8_t *code, uint64_t address, uint64_t out[2]);
/* The last of the first `size` places that refers to `target`, or -1. */
ptrdiff_t gd_last_reference(const uint8_t *code, size_t size, uint64_t address, uint64_t target);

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

/* Whether a linker may change more than the 4 bytes at a relocation of an ELF type. If so, the rest
 * lies within the 4 bytes at this distance from it. Otherwise 0. */
int gd_relocation_spill(uint64_t type);

#endif
