/* Passing a descriptor over a Unix socket. These call only syscall(), as the copy must. */
#ifndef GDS_DESCRIPTOR_H
#define GDS_DESCRIPTOR_H

#include <stdbool.h>

/* Sends `fd` with one byte. */
bool gds_descriptor_send(int socket, int fd, const void *byte);
/* Takes such a byte if it is there, as recv does. `*fd` is -1 if none came with it. */
long gds_descriptor_receive(int socket, int *fd);

#endif
