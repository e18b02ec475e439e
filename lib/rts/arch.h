/* The processors. Each has one file in arch/. Which one counts is up to the debuggee, as a core may
 * come from another machine. */
#ifndef GD_RTS_ARCH_H
#define GD_RTS_ARCH_H

#include "rts/layout.h"

#include <stddef.h>

/* A register is an index into the set that ptrace gives and a core holds, or just beyond it. */
#define GD_NO_REGISTER (-1)

#define GD_MOST_REGISTERS 40
#define GD_MOST_REFERENCE_BYTES 64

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

struct gd_memory;

struct gd_arch {
    const char *name;
    uint16_t elf_machine;

    size_t register_count;
    int general_count; /* Those that may hold any value come first. */
    int pc, machine_sp;
    int thread_pointer;
    uint32_t thread_pointer_note; /* The set that holds it, if that is one of its own. */
    uint64_t most_thread_bytes;   /* How far below it the thread's pthread_t may lie. */
    uint32_t mutex_bytes;         /* With glibc. */
    uint64_t kept_by_calls;       /* A bit for each register that a C function preserves. */
    uint64_t red_zone;            /* The bytes below its stack pointer that a C function may use. */
    const int *by_dwarf;          /* The register of each DWARF number. */
    size_t dwarf_count;

    int sp, hp, base;          /* Haskell's stack pointer, heap pointer and BaseReg, */
    int arguments[6];          /* and its R1 to R6. */
    uint64_t info_alignment;   /* Of a frame's info pointer. The others are aligned to a word. */
    uint32_t inline_srt_since; /* Earlier series have a word for the SRT below an info table. */

    int call; /* The system call that the thread is in, or negative. */
    int call_arguments[6], call_result;
    uint64_t rt_sigprocmask, clock_gettime; /* The numbers of these calls, */
    int event_waits[6]; /* and of those in which a scheduler may wait; -1 for none. */
    /* NULL unless the kernel forgets the call before it stops a thread. Then this gives `call`,
     * from the four bytes on either side of the PC. With 0 for those, it supposes a call. */
    uint64_t (*call_by_code)(const uint64_t *registers, uint64_t code);

    /* Haskell code runs inside StgRun, and the machine's stack pointer stays put meanwhile. From
     * there, this far up is StgRun's return address. */
    uint64_t run_frame_bytes;
    /* By its code, as the binary may be stripped: rts/StgCRun.c. */
    bool (*follows_call_of_stg_run)(struct gd_memory *memory, uint64_t address);
    /* Where in Haskell code the unsafe foreign call under way will return, or 0 if there is none.
     * `haskell_sp` is that stack pointer. */
    uint64_t (*foreign_caller)(struct gd_memory *memory, const uint64_t *registers,
                               uint64_t haskell_sp);

    /* The addresses that this many bytes of code, from any byte on, may refer to. */
    size_t reference_bytes;
    void (*references_at)(const uint8_t *code, uint64_t address, uint64_t out[2]);
    /* The last of the first `size` places that refers to `target`, or -1. */
    ptrdiff_t (*last_reference)(const uint8_t *code, size_t size, uint64_t address,
                                uint64_t target);

    /* Takes GD_MOST_INSTRUCTION_BYTES. False for a kind that GHC's code generator does not make. */
    bool (*decode_instruction)(const uint8_t *code, uint64_t address, struct gd_instruction *out);
    /* How far a thread may have got into what that takes for one instruction. */
    uint64_t half_instruction_bytes;

    /* Whether a linker may change more than the 4 bytes at a relocation of an ELF type. If so, the
     * rest lies within the 4 bytes at this distance from it. Otherwise 0. */
    int (*relocation_spill)(uint64_t type);
};

extern const struct gd_arch gd_x86_64, gd_aarch64;
/* Our own, and so that of any process that we can trace. */
#if defined(__x86_64__)
#define GD_NATIVE_ARCH (&gd_x86_64)
#elif defined(__AARCH64EL__)
#define GD_NATIVE_ARCH (&gd_aarch64)
#else
#error "libghcdebug needs x86-64 or aarch64"
#endif

/* Both give NULL for a processor that we do not know. The name lasts for ever. */
const struct gd_arch *gd_arch_of_elf(uint16_t machine);
const char *gd_known_arch_name(const char *name);

/* A return address without the signature that aarch64 may put into its top bits. */
static inline uint64_t gd_code_address(uint64_t saved)
{
    return saved % GD_ADDRESS_LIMIT;
}

#endif
