#include "system.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

void *system_map(void *address, size_t size, long descriptor, uint64_t offset)
{
    int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    long mapped = SYSTEM(mmap, address, size, PROT_READ | PROT_WRITE,
                         address ? flags | MAP_FIXED : flags, descriptor, offset);

    return mapped < 0 ? NULL : (void *)mapped; /* NOLINT(performance-no-int-to-ptr) */
}

int64_t system_clock(int clock)
{
    struct timespec time = {0};

    SYSTEM(clock_gettime, clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

uint64_t system_random(void)
{
    uint64_t bits = 0;

    if (SYSTEM(getrandom, &bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = (uint64_t)system_clock(CLOCK_REALTIME) ^ (uint64_t)SYSTEM(getpid) << 40;
    return bits;
}

void system_wait(_Atomic int *word, int seen, int64_t nanoseconds)
{
    struct timespec time = {nanoseconds / SECOND, nanoseconds % SECOND};

    /* Not private, since the kernel's wake at a thread's end is not. */
    if (nanoseconds > 0)
        SYSTEM(futex, word, FUTEX_WAIT, seen, &time);
}

void system_wake(_Atomic int *word)
{
    SYSTEM(futex, word, FUTEX_WAKE, INT32_MAX);
}

Signals system_block_signals(void)
{
    Signals all = {UINT64_MAX}, earlier = {0};

    SYSTEM(rt_sigprocmask, SIG_SETMASK, &all.mask, &earlier.mask, sizeof all.mask);
    return earlier;
}

void system_restore_signals(Signals earlier)
{
    SYSTEM(rt_sigprocmask, SIG_SETMASK, &earlier.mask, NULL, sizeof earlier.mask);
}
