#include <stdio.h>
#include <time.h>
#include <unistd.h>

void say_ready(void);
void block_in_c(void);
int sleep_in_c(void);

void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

/* Until its input ends. It takes the registers in which Haskell keeps its stack and its heap. */
__attribute__((optimize("O1", "omit-frame-pointer"))) void block_in_c(void)
{
    char byte;
    say_ready();
#ifdef __aarch64__
    __asm__ volatile("mov x19, 0; mov x20, 0; mov x21, 0; mov x22, 0; mov x1, %0; mov x2, 1;"
                     "1: mov x0, 0; mov x8, 63; svc 0; cmn x0, 4; b.eq 1b"
                     :
                     : "r"(&byte)
                     : "x0", "x1", "x2", "x8", "x19", "x20", "x21", "x22", "cc", "memory");
#else
    ssize_t got;
    __asm__ volatile("xor %%ebp, %%ebp; xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d;"
                     "1: xor %%eax, %%eax; syscall; cmp $-4, %%rax; je 1b"
                     : "=&a"(got)
                     : "D"(STDIN_FILENO), "S"(&byte), "d"(1)
                     : "rbp", "rbx", "r12", "r13", "rcx", "r11", "memory");
#endif
}

/* Not 0 if the sleep was cut short. */
int sleep_in_c(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}
