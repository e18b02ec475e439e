#include "rts/live/liveness.h"

#include "base/memory.h"
#include "rts/live/procedure.h"

#define MOST_STEPS 4096
/* A frame is written before the stack pointer moves down to it. */
#define WORDS_BELOW_SP 24
#define BIT(index) (UINT64_C(1) << (index))

/* One way that the code may go. */
struct path {
    uint64_t pc;
    uint64_t pointer[GD_SPACES]; /* The value of each space's register, or 0 once unknown. */
    uint64_t intact[GD_SPACES];  /* The words that it has not written. */
    uint64_t new_closures;       /* The words of the heap whose address it has taken. */
    uint64_t constant;           /* The last that it mentioned. */
    uint64_t header, header_at;  /* The last return address that it wrote to the stack. */
    bool has_branched;
    bool has_left; /* The procedure. Only the argument registers are passed on. */
    bool collects; /* What its code mentions is not yet covered by an SRT. */
};

struct tracing {
    const struct gd_arch *arch;
    struct gd_memory *memory;
    struct gd_liveness *out;
    uint64_t procedure;
    GQueue waiting;   /* Of paths. Those within the procedure come first. */
    GHashTable *seen; /* A place in the code and on the stack, to what was intact there. */
};

static int register_of(const struct gd_arch *arch, enum gd_space space)
{
    return space == GD_SPACE_STACK  ? arch->sp
           : space == GD_SPACE_HEAP ? arch->hp
                                    : arch->machine_sp;
}

static uint64_t argument_registers(const struct gd_arch *arch, size_t first, size_t end)
{
    uint64_t mask = 0;
    for (size_t i = first; i < MIN(end, G_N_ELEMENTS(arch->arguments)); i++)
        mask |= BIT(arch->arguments[i]);
    return mask;
}

/* The words of a space from an address on. */
static uint64_t words_from(const struct tracing *tracing, enum gd_space space, uint64_t address)
{
    uint64_t start = tracing->out->start[space], index = (address - start) / GD_WORD;
    return address < start ? UINT64_MAX : index < GD_SPACE_WORDS ? UINT64_MAX << index : 0;
}

static uint64_t word_at(const struct tracing *tracing, enum gd_space space, uint64_t address)
{
    return words_from(tracing, space, address) & ~words_from(tracing, space, address + GD_WORD);
}

static const struct gd_info *info_at(struct tracing *tracing, uint64_t pointer,
                                     enum ghcdebug_family family)
{
    const struct gd_info *info = gd_peek_info(tracing->memory, pointer);
    return info && ghcdebug_type_family(info->public.type) == family ? info : NULL;
}

static void mention(struct tracing *tracing, struct path *path, uint64_t address)
{
    if (tracing->memory->region(tracing->memory->context, address) == GD_REGION_OTHER)
        return;
    path->constant = address;
    if (path->collects)
        g_array_append_val(tracing->out->constants, address);
}

static uint64_t top_header(struct tracing *tracing, const struct path *path)
{
    uint64_t sp = path->pointer[GD_SPACE_STACK];
    if (sp && sp == path->header_at)
        return path->header;
    bool intact = path->intact[GD_SPACE_STACK] & word_at(tracing, GD_SPACE_STACK, sp);
    return intact ? gd_peek_word(tracing->memory, sp) : 0;
}

/* A frame that the procedure has just made says which of its words are pointers. */
static void leave(struct tracing *tracing, struct path *path)
{
    struct gd_liveness *out = tracing->out;
    uint64_t sp = path->pointer[GD_SPACE_STACK];
    if (path->has_left)
        return;
    uint64_t rest = path->intact[GD_SPACE_STACK] & words_from(tracing, GD_SPACE_STACK, sp);
    const struct gd_info *frame =
        info_at(tracing, top_header(tracing, path), GHCDEBUG_FAMILY_FRAME);
    bool is_new =
        sp == path->header_at || sp < out->start[GD_SPACE_STACK] + WORDS_BELOW_SP * GD_WORD;
    if (frame && is_new) {
        mention(tracing, path, frame->public.pointer);
        for (uint32_t i = 0; i < MIN(frame->bitmap_size, GD_SPACE_WORDS); i++) {
            uint64_t word = rest & word_at(tracing, GD_SPACE_STACK, sp + (i + 1) * GD_WORD);
            out->live[GD_SPACE_STACK] |= gd_bit(frame->bitmap, i) ? 0 : word;
            rest &= ~word;
        }
    }
    out->left_on_stack |= rest;
    out->ends = path->has_left = true;
    path->collects = false;
}

static void give_up(struct tracing *tracing, const struct path *path)
{
    struct gd_liveness *out = tracing->out;
    out->doubtful[GD_SPACE_REGISTERS] |=
        path->intact[GD_SPACE_REGISTERS] & argument_registers(tracing->arch, 0, SIZE_MAX);
    out->lost |= !path->has_left;
    for (size_t space = 0; !path->has_left && space < GD_SPACES; space++)
        out->doubtful[space] |= path->intact[space];
}

static void enqueue(struct tracing *tracing, const struct path *path)
{
    uint64_t key = path->pc ^ path->pointer[GD_SPACE_STACK] << 29;
    uint64_t *known = g_hash_table_lookup(tracing->seen, GSIZE_TO_POINTER(key)), news = !known;
    if (!known)
        g_hash_table_insert(tracing->seen, GSIZE_TO_POINTER(key),
                            known = g_new0(uint64_t, GD_SPACES));
    for (size_t space = 0; space < GD_SPACES; space++) {
        news |= path->intact[space] & ~known[space];
        known[space] |= path->intact[space];
    }
    uint64_t undecided = path->intact[GD_SPACE_REGISTERS] &
                         argument_registers(tracing->arch, 0, SIZE_MAX) &
                         ~tracing->out->live[GD_SPACE_REGISTERS];
    if (news && (!path->has_left || path->collects || undecided))
        (path->has_left ? g_queue_push_tail : g_queue_push_head)(&tracing->waiting,
                                                                 g_memdup2(path, sizeof *path));
}

static void jump(struct tracing *tracing, struct path path, uint64_t target)
{
    path.pc = target;
    mention(tracing, &path, target);
    const struct gd_info *entry = info_at(tracing, target, GHCDEBUG_FAMILY_FUNCTION);
    if (entry && gd_find_procedure(tracing->memory, target, target - GD_WORD)) {
        bool is_static = entry->public.type == GHCDEBUG_FUN_STATIC, collected = path.collects;
        leave(tracing, &path);
        path.intact[GD_SPACE_REGISTERS] &=
            argument_registers(tracing->arch, is_static, 1 + entry->bitmap_size);
        /* Such a function's SRT is its own closure, which only its code names. */
        path.collects = collected && is_static && entry->public.pointers;
    } else if (!path.has_left &&
               gd_find_procedure(tracing->memory, target, 0) != tracing->procedure) {
        leave(tracing, &path);
    }
    enqueue(tracing, &path);
}

static void jump_indirectly(struct tracing *tracing, struct path *path,
                            const struct gd_instruction *step)
{
    if (!step->has_memory || step->is_indexed) {
        give_up(tracing, path); /* It may be a table of a large `case`. */
        return;
    }
    if (step->base == GD_NO_REGISTER) {
        jump(tracing, *path, gd_peek_word(tracing->memory, step->offset));
        return;
    }
    leave(tracing, path);
    bool enters = step->base == tracing->arch->arguments[0] && !step->offset;
    /* The collector would keep the arguments, which the branch that has room reads as well. */
    bool collects_garbage = step->base == tracing->arch->base && path->has_branched;
    if (step->base == tracing->arch->sp && !step->offset && (path->pc = top_header(tracing, path)))
        enqueue(tracing, path);
    else if (!enters && !collects_garbage)
        give_up(tracing, path);
}

/* False if it reads a spilled word that we do not follow. */
static bool use_memory(struct tracing *tracing, struct path *path, enum gd_space space,
                       const struct gd_instruction *step)
{
    uint64_t address = gd_untag(path->pointer[space] + step->offset);
    uint64_t word = word_at(tracing, space, address), *live = &tracing->out->live[space];
    if (space == GD_SPACE_HEAP && !step->loads && !step->stores)
        path->new_closures |= words_from(tracing, space, address);
    if (step->loads && step->flow == GD_FLOW_NEXT)
        *live |= path->intact[space] & word;
    if (step->stores)
        path->intact[space] &= ~word;
    if (step->stores && space == GD_SPACE_STACK &&
        info_at(tracing, path->constant, GHCDEBUG_FAMILY_FRAME)) {
        path->header = path->constant;
        path->header_at = address;
    }
    return word || !step->loads || space != GD_SPACE_SPILLS || path->has_left;
}

static bool execute(struct tracing *tracing, struct path *path, const struct gd_instruction *step)
{
    uint64_t *registers = &path->intact[GD_SPACE_REGISTERS];
    tracing->out->live[GD_SPACE_REGISTERS] |= *registers & step->reads;
    *registers &= step->flow == GD_FLOW_CALL ? tracing->arch->kept_by_calls : ~step->writes;
    mention(tracing, path, step->constant);
    if (step->has_memory && step->base == GD_NO_REGISTER) {
        mention(tracing, path, step->offset);
        if (step->loads) /* From the table of a shared library's addresses. */
            mention(tracing, path, gd_peek_word(tracing->memory, step->offset));
    }
    for (enum gd_space space = GD_SPACE_STACK; space < GD_SPACES; space++) {
        int pointer = register_of(tracing->arch, space);
        if (!path->pointer[space])
            continue;
        if (step->has_memory && step->base == pointer && !use_memory(tracing, path, space, step))
            return false;
        if (step->adjusted == pointer)
            path->pointer[space] += step->constant;
        if (step->writes & BIT(pointer) && space == GD_SPACE_STACK)
            leave(tracing, path); /* After a safe foreign call. */
        if (step->writes & BIT(pointer))
            path->pointer[space] = 0;
    }
    path->constant = step->stores ? 0 : path->constant;
    return step->flow != GD_FLOW_RETURN || path->has_left;
}

static bool decode(struct gd_memory *memory, uint64_t pc, struct gd_instruction *out)
{
    uint8_t code[GD_MOST_INSTRUCTION_BYTES];
    return gd_peek(memory, pc, code, sizeof code) &&
           memory->arch->decode_instruction(code, pc, out);
}

static uint64_t start_of_instruction(struct gd_memory *memory, uint64_t pc)
{
    uint64_t half = memory->arch->half_instruction_bytes;
    struct gd_instruction step;
    return half && decode(memory, pc - half, &step) && step.size > half ? pc - half : pc;
}

static void follow(struct tracing *tracing, struct path *path, unsigned *steps)
{
    struct gd_instruction step;
    do {
        if (++*steps > MOST_STEPS || !decode(tracing->memory, path->pc, &step) ||
            !execute(tracing, path, &step)) {
            give_up(tracing, path);
            return;
        }
        path->pc += step.size;
    } while (step.flow == GD_FLOW_NEXT || step.flow == GD_FLOW_CALL);
    /* A closure is filled in one run of code, so what that left alone was filled before, unless it
     * is room that has been handed back. */
    path->new_closures &=
        ~words_from(tracing, GD_SPACE_HEAP, path->pointer[GD_SPACE_HEAP] + GD_WORD);
    tracing->out->live[GD_SPACE_HEAP] |= path->new_closures & path->intact[GD_SPACE_HEAP];
    path->has_branched |= step.flow == GD_FLOW_BRANCH;
    if (step.flow == GD_FLOW_BRANCH)
        enqueue(tracing, path);
    if (step.target)
        jump(tracing, *path, step.target);
    else if (step.flow == GD_FLOW_JUMP)
        jump_indirectly(tracing, path, &step);
}

struct gd_liveness gd_trace_liveness(struct gd_memory *memory, const uint64_t *registers,
                                     bool in_call)
{
    const struct gd_arch *arch = memory->arch;
    struct path first = {.pc = start_of_instruction(memory, registers[arch->pc]), .collects = true};
    for (enum gd_space space = 0; space < GD_SPACES; space++) {
        first.pointer[space] =
            space == GD_SPACE_REGISTERS ? 0 : registers[register_of(arch, space)];
        first.intact[space] =
            space == GD_SPACE_REGISTERS && in_call ? arch->kept_by_calls : UINT64_MAX;
    }
    struct gd_liveness out = {
        .start[GD_SPACE_STACK] = first.pointer[GD_SPACE_STACK] - WORDS_BELOW_SP * GD_WORD,
        .start[GD_SPACE_HEAP] = first.pointer[GD_SPACE_HEAP] - (GD_SPACE_WORDS - 1) * GD_WORD,
        .start[GD_SPACE_SPILLS] = first.pointer[GD_SPACE_SPILLS],
        .constants = g_array_new(false, false, sizeof(uint64_t)),
    };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct tracing tracing = {arch,         memory, &out, gd_find_procedure(memory, first.pc, 0),
                              G_QUEUE_INIT, seen};
    enqueue(&tracing, &first);
    unsigned steps = 0;
    for (struct path *path; (path = g_queue_pop_head(&tracing.waiting)); g_free(path))
        follow(&tracing, path, &steps);
    return out;
}
