#include "pause/system_calls.h"

#include "base/file.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Which argument names the file. */
typedef enum { NO_FILE, DESCRIPTOR, FIRST_PATH, SECOND_PATH, POLL_LIST } FileRule;

typedef struct {
    long number;
    const char *name;
    CallPurpose purpose;
    FileRule file;
    bool repeats;
} KnownCall;

/* Those marked AGAIN can fail with EINTR though no handler ran: see signal(7). */
#define CALL(name, purpose, file) {SYS_##name, #name, purpose, file, false}
#define AGAIN(name, purpose, file) {SYS_##name, #name, purpose, file, true}

static const KnownCall known_calls[] = {
    AGAIN(read, CALL_IO, DESCRIPTOR),
    AGAIN(readv, CALL_IO, DESCRIPTOR),
    AGAIN(write, CALL_IO, DESCRIPTOR),
    AGAIN(writev, CALL_IO, DESCRIPTOR),
    AGAIN(pread64, CALL_IO, DESCRIPTOR),
    AGAIN(pwrite64, CALL_IO, DESCRIPTOR),
    AGAIN(preadv, CALL_IO, DESCRIPTOR),
    AGAIN(pwritev, CALL_IO, DESCRIPTOR),
    AGAIN(preadv2, CALL_IO, DESCRIPTOR),
    AGAIN(pwritev2, CALL_IO, DESCRIPTOR),
    AGAIN(recvfrom, CALL_IO, DESCRIPTOR),
    AGAIN(recvmsg, CALL_IO, DESCRIPTOR),
    AGAIN(recvmmsg, CALL_IO, DESCRIPTOR),
    AGAIN(sendto, CALL_IO, DESCRIPTOR),
    AGAIN(sendmsg, CALL_IO, DESCRIPTOR),
    AGAIN(sendmmsg, CALL_IO, DESCRIPTOR),
    AGAIN(accept, CALL_IO, DESCRIPTOR),
    AGAIN(accept4, CALL_IO, DESCRIPTOR),
    AGAIN(connect, CALL_IO, DESCRIPTOR),
    AGAIN(sendfile, CALL_IO, DESCRIPTOR),
    AGAIN(splice, CALL_IO, DESCRIPTOR),
    AGAIN(fallocate, CALL_IO, DESCRIPTOR),
    AGAIN(epoll_wait, CALL_IO, NO_FILE),
    AGAIN(epoll_pwait, CALL_IO, NO_FILE),
#ifdef SYS_epoll_pwait2
    AGAIN(epoll_pwait2, CALL_IO, NO_FILE),
#endif
    AGAIN(io_getevents, CALL_IO, NO_FILE),
    AGAIN(io_uring_enter, CALL_IO, NO_FILE),
    AGAIN(semop, CALL_LOCK, NO_FILE),
    AGAIN(semtimedop, CALL_LOCK, NO_FILE),
    AGAIN(rt_sigtimedwait, CALL_SLEEP, NO_FILE),
    CALL(poll, CALL_IO, POLL_LIST),
    CALL(ppoll, CALL_IO, POLL_LIST),
    CALL(select, CALL_IO, NO_FILE),
    CALL(pselect6, CALL_IO, NO_FILE),
    CALL(epoll_ctl, CALL_IO, NO_FILE),
    CALL(close, CALL_IO, NO_FILE),
    CALL(fsync, CALL_IO, DESCRIPTOR),
    CALL(fdatasync, CALL_IO, DESCRIPTOR),
    CALL(sync_file_range, CALL_IO, DESCRIPTOR),
    CALL(syncfs, CALL_IO, DESCRIPTOR),
    CALL(copy_file_range, CALL_IO, DESCRIPTOR),
    CALL(ftruncate, CALL_IO, DESCRIPTOR),
    CALL(lseek, CALL_IO, DESCRIPTOR),
    CALL(fstat, CALL_IO, DESCRIPTOR),
    CALL(ioctl, CALL_IO, DESCRIPTOR),
    CALL(getdents64, CALL_IO, DESCRIPTOR),
    CALL(fcntl, CALL_IO, DESCRIPTOR),
    CALL(shutdown, CALL_IO, DESCRIPTOR),
    CALL(sync, CALL_IO, NO_FILE),
    CALL(msync, CALL_IO, NO_FILE),
    CALL(socket, CALL_IO, NO_FILE),
    CALL(msgrcv, CALL_IO, NO_FILE),
    CALL(msgsnd, CALL_IO, NO_FILE),
    CALL(mq_timedreceive, CALL_IO, DESCRIPTOR),
    CALL(mq_timedsend, CALL_IO, DESCRIPTOR),
    CALL(open, CALL_IO, FIRST_PATH),
    CALL(creat, CALL_IO, FIRST_PATH),
    CALL(stat, CALL_IO, FIRST_PATH),
    CALL(lstat, CALL_IO, FIRST_PATH),
    CALL(access, CALL_IO, FIRST_PATH),
    CALL(readlink, CALL_IO, FIRST_PATH),
    CALL(unlink, CALL_IO, FIRST_PATH),
    CALL(rename, CALL_IO, FIRST_PATH),
    CALL(mkdir, CALL_IO, FIRST_PATH),
    CALL(rmdir, CALL_IO, FIRST_PATH),
    CALL(openat, CALL_IO, SECOND_PATH),
    CALL(newfstatat, CALL_IO, SECOND_PATH),
    CALL(statx, CALL_IO, SECOND_PATH),
    CALL(faccessat, CALL_IO, SECOND_PATH),
    CALL(unlinkat, CALL_IO, SECOND_PATH),
    CALL(renameat, CALL_IO, SECOND_PATH),
    CALL(renameat2, CALL_IO, SECOND_PATH),
    CALL(mkdirat, CALL_IO, SECOND_PATH),
    CALL(futex, CALL_LOCK, NO_FILE),
    CALL(flock, CALL_LOCK, DESCRIPTOR),
    CALL(nanosleep, CALL_SLEEP, NO_FILE),
    CALL(clock_nanosleep, CALL_SLEEP, NO_FILE),
    CALL(pause, CALL_SLEEP, NO_FILE),
    CALL(rt_sigsuspend, CALL_SLEEP, NO_FILE),
    CALL(sched_yield, CALL_SLEEP, NO_FILE),
    CALL(mmap, CALL_MEMORY, NO_FILE),
    CALL(munmap, CALL_MEMORY, NO_FILE),
    CALL(mremap, CALL_MEMORY, NO_FILE),
    CALL(brk, CALL_MEMORY, NO_FILE),
    CALL(madvise, CALL_MEMORY, NO_FILE),
    CALL(mprotect, CALL_MEMORY, NO_FILE),
    CALL(wait4, CALL_OTHER, NO_FILE),
    CALL(waitid, CALL_OTHER, NO_FILE),
    CALL(fork, CALL_OTHER, NO_FILE),
    CALL(vfork, CALL_OTHER, NO_FILE),
    CALL(clone, CALL_OTHER, NO_FILE),
    CALL(clone3, CALL_OTHER, NO_FILE),
    CALL(execve, CALL_OTHER, NO_FILE),
    CALL(getrandom, CALL_OTHER, NO_FILE),
    CALL(getpid, CALL_OTHER, NO_FILE),
    CALL(getppid, CALL_OTHER, NO_FILE),
    CALL(gettid, CALL_OTHER, NO_FILE),
    CALL(getrusage, CALL_OTHER, NO_FILE),
    CALL(clock_gettime, CALL_OTHER, NO_FILE),
    CALL(kill, CALL_OTHER, NO_FILE),
    CALL(tgkill, CALL_OTHER, NO_FILE),
    CALL(rt_sigprocmask, CALL_OTHER, NO_FILE),
    CALL(rt_sigaction, CALL_OTHER, NO_FILE),
    CALL(restart_syscall, CALL_OTHER, NO_FILE),
};

static const KnownCall *find_call(const SystemCall *call)
{
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (known_calls[i].number == call->number)
            return &known_calls[i];
    return NULL;
}

const char *call_name(Arena *arena, const SystemCall *call)
{
    const KnownCall *known = find_call(call);

    if (call->number < 0)
        return "";
    return known ? known->name : arena_format(arena, "syscall_%ld", call->number);
}

CallPurpose call_purpose(const char *name)
{
    for (size_t i = 0; *name && i < COUNT_OF(known_calls); i++)
        if (text_equal(known_calls[i].name, name))
            return known_calls[i].purpose;
    return CALL_OTHER;
}

bool call_may_repeat(const SystemCall *call)
{
    const KnownCall *known = find_call(call);

    return known && known->repeats;
}

/* Pipes and sockets lose their numbers, which would scatter one cost over many findings. */
static void descriptor_file(pid_t thread, int descriptor, char file[PATH_MAX])
{
    char link[64], protocol[32] = "";

    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread, descriptor);

    ssize_t size = readlink(link, file, PATH_MAX - 1);
    file[size > 0 ? size : 0] = '\0';
    if (text_starts_with(file, "pipe:")) {
        snprintf(file, PATH_MAX, "pipe");
    } else if (text_starts_with(file, "socket:")) {
        getxattr(link, "system.sockprotoname", protocol, sizeof protocol - 1);
        snprintf(file, PATH_MAX, "%s%ssocket", protocol, *protocol ? " " : "");
    }
}

void call_file(pid_t thread, const SystemCall *call, char file[PATH_MAX])
{
    const KnownCall *known = find_call(call);
    FileRule rule = known ? known->file : NO_FILE;
    Memory memory = {.thread = thread};
    struct pollfd polled;

    *file = '\0';
    if (rule == FIRST_PATH || rule == SECOND_PATH)
        memory_text(&memory, call->arguments[rule == SECOND_PATH], file, PATH_MAX);
    if (rule == DESCRIPTOR || (rule == SECOND_PATH && !*file))
        descriptor_file(thread, (int)call->arguments[0], file);
    if (rule == POLL_LIST && call->arguments[1] == 1 &&
        memory_read(&memory, call->arguments[0], &polled, sizeof polled))
        descriptor_file(thread, polled.fd, file);
}

/* pthread_join() waits on a shared futex that holds the other thread's id. */
static bool joins_thread(pid_t process, const SystemCall *call)
{
    int operation = (int)call->arguments[1] & ~FUTEX_CLOCK_REALTIME;
    char path[64];

    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return false;
    snprintf(path, sizeof path, "/proc/%d/task/%d", process, (int)call->arguments[2]);
    return (int)call->arguments[2] > 2 && file_exists(path);
}

/* How make and ninja wait for a job: without a time limit, and letting signals in meanwhile. */
static bool awaits_signal(pid_t process, const SystemCall *call)
{
    uint64_t mask;

    if (call->number == SYS_ppoll)
        return !call->arguments[2] && call->arguments[3];
    return !call->arguments[4] &&
           memory_word(&(Memory){.thread = process}, call->arguments[5], &mask) && mask;
}

bool call_joins(pid_t process, const SystemCall *call, bool has_children)
{
    switch (call->number) {
    case SYS_wait4:
    case SYS_waitid:
    case SYS_vfork:
        return true;
    case SYS_rt_sigsuspend: /* how shells wait */
        return has_children;
    case SYS_pselect6:
    case SYS_ppoll:
        return has_children && awaits_signal(process, call);
    case SYS_futex:
        return joins_thread(process, call);
    default:
        return false;
    }
}
