#define _GNU_SOURCE 1
#include "descriptor.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct rights {
    struct cmsghdr header;
    int fd;
};
_Static_assert(sizeof(struct rights) == CMSG_SPACE(sizeof(int)), "one descriptor, padded");

bool gds_descriptor_send(int socket, int fd, const void *byte)
{
    struct rights rights = {
        {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}, fd};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = sizeof rights};
    return syscall(SYS_sendmsg, socket, &message, (long)MSG_NOSIGNAL) == 1;
}

long gds_descriptor_receive(int socket, int *fd)
{
    char byte;
    struct rights rights = {.fd = -1};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof *fd)};
    long got = syscall(SYS_recvmsg, socket, &message, (long)MSG_CMSG_CLOEXEC);
    *fd = rights.fd;
    return got;
}
