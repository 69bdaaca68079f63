#include "system.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>

void *system_map(void *address, size_t size, int protection, int sharing, long file, size_t offset)
{
    long mapped = SYSTEM(mmap, address, size, protection, address ? sharing | MAP_FIXED : sharing,
                         file, offset);

    return mapped < 0 ? NULL : (void *)mapped; /* NOLINT(performance-no-int-to-ptr) */
}

void *system_allocate(void *address, size_t size)
{
    return system_map(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

long system_create_memory(size_t size)
{
    struct rlimit limit = {0};

    /* Passing this limit would raise SIGXFSZ. */
    SYSTEM(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (size > limit.rlim_cur)
        return -1;

    long file = SYSTEM(memfd_create, "hone", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && SYSTEM(ftruncate, file, size) == 0 &&
        SYSTEM(fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return file;
    system_close(file);
    return -1;
}

bool system_write_all(long file, const void *bytes, size_t size, size_t offset)
{
    for (size_t done = 0; done < size;) {
        long written =
            SYSTEM(pwrite64, file, (const char *)bytes + done, size - done, offset + done);

        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

void system_close(long file)
{
    if (file >= 0)
        SYSTEM(close, file);
}

void system_read_text(const char *path, char *room, size_t size)
{
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? 0 : SYSTEM(read, file, room, size - 1);

    room[length > 0 ? length : 0] = 0;
    system_close(file);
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
        bits = scramble((uint64_t)system_clock(CLOCK_REALTIME) ^ (uint64_t)SYSTEM(getpid) << 40);
    return bits;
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
