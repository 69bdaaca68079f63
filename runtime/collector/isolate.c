/* A collector begins as a fork of its host, and must keep nothing of it: no pipe that a reader
 * waits on, no lock, terminal, mount or secret, and no privilege. */
#include "collector.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { MOST_CLOSED_ONE_BY_ONE = 1 << 16 };

static uint64_t raise_limit(int resource)
{
    struct rlimit limit = {0};

    SYSTEM(prlimit64, 0, resource, NULL, &limit);

    uint64_t earlier = limit.rlim_cur;
    limit.rlim_cur = limit.rlim_max;
    SYSTEM(prlimit64, 0, resource, &limit, NULL);
    return earlier;
}

static void close_all_but(long kept)
{
    uint64_t most = raise_limit(RLIMIT_NOFILE);

    /* It is there from Linux 5.9 on. */
    if (SYSTEM(close_range, kept + 1, UINT_MAX) == 0 &&
        (!kept || SYSTEM(close_range, 0, kept - 1) == 0))
        return;
    for (long file = 0; (uint64_t)file < most && file < MOST_CLOSED_ONE_BY_ONE; file++)
        if (file != kept)
            system_close(file);
}

/* One sealed mapping makes the whole call fail. */
static void unmap(uintptr_t start, uintptr_t end)
{
    uintptr_t middle = start + (end - start) / 2 / PAGE * PAGE;

    if (SYSTEM(munmap, start, end - start) == -EPERM && middle > start) {
        unmap(start, middle);
        unmap(middle, end);
    }
}

void isolate_from_host(const Founder *founder)
{
    bool image_first = founder->start < founder->stack_start;

    SYSTEM(setsid);
    SYSTEM(prctl, PR_SET_NAME, COLLECTOR_NAME);
    SYSTEM(prctl, PR_SET_TIMERSLACK, 1);
    SYSTEM(chdir, "/");
    SYSTEM(umask, 022);
    close_all_but(founder->listener);
    unmap(0, image_first ? founder->start : founder->stack_start);
    unmap(image_first ? founder->end : founder->stack_end,
          image_first ? founder->stack_start : founder->start);
    unmap(image_first ? founder->stack_end : founder->end, END_OF_MEMORY);
}

void isolate_drop_privileges(long folder)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct halves[2] = {0};
    struct stat status;

    /* Filters for services forbid these calls, so they are made only where there is a need. */
    SYSTEM(capget, &header, halves);
    if (halves[0].permitted || halves[1].permitted) {
        if (SYSTEM(geteuid) == 0 && SYSTEM(fstat, folder, &status) == 0) {
            SYSTEM(setgroups, 0, NULL);
            SYSTEM(setresgid, status.st_gid, status.st_gid, status.st_gid);
            SYSTEM(setresuid, status.st_uid, status.st_uid, status.st_uid);
        }
        memset(halves, 0, sizeof halves);
        SYSTEM(capset, &header, halves);
    }
    SYSTEM(prctl, PR_SET_NO_NEW_PRIVS, 1);
    /* The host jumps through tables that this process writes, so its user must not trace it. */
    SYSTEM(prctl, PR_SET_DUMPABLE, 0);
}
