#include <stdio.h>
#include <unistd.h>

void say_ready_and_wait(void);

/* In one foreign call, so that the heap does not change once the line is out. */
void say_ready_and_wait(void)
{
    puts("ready");
    fflush(stdout);
    for (char ignored; read(STDIN_FILENO, &ignored, 1) != 0;)
        continue;
}
