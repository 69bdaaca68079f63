/* Messages with descriptors, over sockets in the abstract namespace. Those leave nothing behind,
 * and are still there after a chroot. */
#include "protocol.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { BACKLOG = 4096, NAME_DIGITS = 16 };

typedef union {
    char bytes[CMSG_SPACE(MOST_SENT * sizeof(int))];
    size_t alignment;
} Control;

static long open_socket(uint64_t token, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "\0hone-"};
    long socket = SYSTEM(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);

    text_append_number(address.sun_path + 1, sizeof address.sun_path - 1, token, 16, NAME_DIGITS);

    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + text_length(address.sun_path + 1);
    if (socket >= 0 &&
        (listens ? SYSTEM(bind, socket, &address, size) == 0 && SYSTEM(listen, socket, BACKLOG) == 0
                 : SYSTEM(connect, socket, &address, size) == 0))
        return socket;
    system_close(socket);
    return -1;
}

long socket_listen(uint64_t token)
{
    return open_socket(token, true);
}

long socket_connect(uint64_t token)
{
    return open_socket(token, false);
}

long socket_peer(long socket, long *pid)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    long result = SYSTEM(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);

    if (pid)
        *pid = peer.pid;
    return result == 0 ? (long)peer.uid : -1;
}

/* A byte before the message has a bit for each descriptor that is there. */
bool message_send(long socket, const void *bytes, size_t size, const long *files, size_t count)
{
    uint8_t present = 0;
    struct iovec parts[] = {{&present, 1}, {(void *)bytes, size}};
    Control control = {0};
    struct cmsghdr *head = (struct cmsghdr *)control.bytes;
    size_t sent = 0;

    for (size_t i = 0; i < count; i++) {
        if (files[i] >= 0) {
            present |= (uint8_t)(1 << i);
            memcpy(CMSG_DATA(head) + sent++ * sizeof(int), &(int){(int)files[i]}, sizeof(int));
        }
    }
    head->cmsg_len = CMSG_LEN(sent * sizeof(int));
    head->cmsg_level = SOL_SOCKET;
    head->cmsg_type = SCM_RIGHTS;

    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = sent ? head : NULL,
                             .msg_controllen = sent ? head->cmsg_len : 0};
    return SYSTEM(sendmsg, socket, &message, MSG_NOSIGNAL) == (long)size + 1;
}

bool message_receive(long socket, int64_t patience, void *bytes, size_t size, long *files,
                     size_t count)
{
    uint8_t present = 0;
    struct iovec parts[] = {{&present, 1}, {bytes, size}};
    Control control = {0};
    const struct cmsghdr *head = (struct cmsghdr *)control.bytes;
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = 2,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    struct timespec time = {patience / SECOND, patience % SECOND};

    SYSTEM(ppoll, &((struct pollfd){.fd = (int)socket, .events = POLLIN}), 1, &time);

    bool ok =
        SYSTEM(recvmsg, socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == (long)size + 1 &&
        !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
    size_t received = head->cmsg_len ? (head->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0, next = 0;
    int numbers[sizeof control / sizeof(int)];

    memcpy(numbers, CMSG_DATA(head), received * sizeof(int));
    for (size_t i = 0; i < count; i++)
        files[i] = ok && present >> i & 1 && next < received ? numbers[next++] : -1;
    while (next < received)
        system_close(numbers[next++]);
    return ok;
}
