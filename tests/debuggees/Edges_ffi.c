#include "heap_sample.h"

#include <unistd.h>

int edges_sample_and_wait(void);
void edges_block(void);

/* Returns the first byte of the next line, or -1 at the end of the input. */
int edges_sample_and_wait(void)
{
    sample_heap();
    if (write(STDOUT_FILENO, "ready\n", 6) != 6)
        return -1;
    int first = -1;
    for (char byte = 0; byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1;)
        first = first < 0 ? (unsigned char)byte : first;
    return first;
}

void edges_block(void)
{
    for (;;)
        pause();
}
