#include "pause/transfer.h"

#include "base/text.h"
#include "pause/proc.h"
#include "pause/system_calls.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

/* Linux moves no more in one call. */
#define MOST_BYTES UINT64_C(0x7ffff000)

/* The major number of /dev/zero and /dev/urandom. */
enum { MEMORY_DEVICES = 1 };

static bool rest_of_vector(const Memory *memory, uint64_t vector, uint64_t count, uint64_t done,
                           SystemCall *rest)
{
    struct iovec piece;

    for (uint64_t i = 0; i < count; i++, done -= piece.iov_len) {
        if (!memory_read(memory, vector + i * sizeof piece, &piece, sizeof piece))
            return false;
        if (done < piece.iov_len) {
            rest->arguments[1] = (uintptr_t)piece.iov_base + done;
            rest->arguments[2] = piece.iov_len - done;
            return true;
        }
    }
    return false;
}

/* A vector goes on a piece at a time, since changing it would mean writing to the program. */
static bool find_rest(const Memory *memory, const SystemCall *call, uint64_t done, SystemCall *rest)
{
    const uint64_t *arguments = call->arguments;
    struct msghdr message;
    size_t buffer = call->number != SYS_getrandom;

    *rest = *call;
    switch (call->number) {
    case SYS_getrandom:
    case SYS_read:
    case SYS_write:
    case SYS_recvfrom:
    case SYS_sendto:
        rest->arguments[buffer] += done;
        rest->arguments[buffer + 1] -= done;
        return done < arguments[buffer + 1];
    case SYS_readv:
    case SYS_writev:
        rest->number = call->number == SYS_readv ? SYS_read : SYS_write;
        return rest_of_vector(memory, arguments[1], arguments[2], done, rest);
    case SYS_recvmsg:
    case SYS_sendmsg:
        *rest = (SystemCall){call->number == SYS_recvmsg ? SYS_recvfrom : SYS_sendto,
                             {arguments[0], 0, 0, arguments[2]}};
        return memory_read(memory, arguments[1], &message, sizeof message) &&
               rest_of_vector(memory, (uintptr_t)message.msg_iov, message.msg_iovlen, done, rest);
    default:
        return false;
    }
}

bool transfer_rest(pid_t thread, const SystemCall *call, uint64_t done, SystemCall *rest)
{
    if (done >= MOST_BYTES || !find_rest(&(Memory){.thread = thread}, call, done, rest))
        return false;

    uint64_t *size = &rest->arguments[rest->number == SYS_getrandom ? 1 : 2];
    if (*size > MOST_BYTES - done)
        *size = MOST_BYTES - done;
    return true;
}

static bool is_stream(pid_t thread, const SystemCall *call)
{
    char file[PATH_MAX];

    call_file(thread, call, file);
    return text_matches(file, LIST("TCP*", "MPTCP*", "UNIX-STREAM*"));
}

/* Whether the call, left alone, moves all its bytes. Those on regular files ignore a stop. */
static bool is_all_or_nothing(pid_t thread, const SystemCall *call)
{
    int descriptor = (int)call->arguments[0], flags = (int)call->arguments[3];
    struct stat status;
    char link[64];

    if (call->number == SYS_getrandom)
        return true;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread, descriptor);
    if (stat(link, &status) != 0)
        return false;
    if (call->number == SYS_read)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ||
        !proc_descriptor_blocks(thread, descriptor))
        return false;
    if (call->number == SYS_recvfrom)
        return flags == MSG_WAITALL && is_stream(thread, call);
    return call->number == SYS_write || !(flags & MSG_DONTWAIT);
}

TransferState transfer_state(pid_t thread, const SystemCall *call, int64_t done)
{
    ThreadStatus status;
    SystemCall rest;

    if (done <= 0 || !transfer_rest(thread, call, (uint64_t)done, &rest) ||
        !is_all_or_nothing(thread, &rest))
        return TRANSFER_WHOLE;
    /* A seccomp filter may punish a call that the program itself never makes. */
    if (rest.number != call->number && (!proc_status(thread, &status) || status.filtered))
        return TRANSFER_LEFT_SHORT;
    return TRANSFER_RESUMABLE;
}
