#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_long seen;

/* With -O2, C uses the register of Haskell's stack pointer for its own ends, as this does. */
long crunch(long steps)
{
#ifdef __aarch64__
    __asm__ volatile("mov x20, %0; 1: mul %0, %0, %0; subs x20, x20, 1; b.ne 1b"
                     : "+r"(steps)
                     :
                     : "x20", "cc");
#else
    __asm__ volatile("push %%rbp\n"
                     "mov %0, %%rbp\n"
                     "1: imul %0, %0\n"
                     "dec %%rbp\n"
                     "jnz 1b\n"
                     "pop %%rbp"
                     : "+a"(steps));
#endif
    return steps;
}

static void note_signal(int number)
{
    (void)number;
    seen++;
}

/* Real-time signals queue, so each that is sent must be seen once. */
void count_signals(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGRTMIN + 4, &action, NULL);
}

long signals_seen(void)
{
    return seen;
}
