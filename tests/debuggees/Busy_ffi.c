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
    ssize_t got;
    say_ready();
    __asm__ volatile("xor %%ebp, %%ebp; xor %%ebx, %%ebx; xor %%r12d, %%r12d; xor %%r13d, %%r13d;"
                     "1: xor %%eax, %%eax; syscall; cmp $-4, %%rax; je 1b"
                     : "=&a"(got)
                     : "D"(STDIN_FILENO), "S"(&byte), "d"(1)
                     : "rbp", "rbx", "r12", "r13", "rcx", "r11", "memory");
}

/* Not 0 if the sleep was cut short. */
int sleep_in_c(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}
