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

static void close_all_but(long kept, uint64_t most)
{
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

uint64_t isolate_from_host(const Founder *founder)
{
    struct rlimit files = {0};
    bool image_first = founder->start < founder->stack_start;

    SYSTEM(setsid);
    SYSTEM(prctl, PR_SET_NAME, COLLECTOR_NAME);
    SYSTEM(prctl, PR_SET_TIMERSLACK, 1);
    SYSTEM(chdir, "/");
    SYSTEM(umask, 022);
    SYSTEM(prlimit64, 0, RLIMIT_NOFILE, NULL, &files);
    close_all_but(founder->listener, files.rlim_cur);
    unmap(0, image_first ? founder->start : founder->stack_start);
    unmap(image_first ? founder->end : founder->stack_end,
          image_first ? founder->stack_start : founder->start);
    unmap(image_first ? founder->stack_end : founder->end, END_OF_MEMORY);
    files.rlim_cur = files.rlim_max;
    SYSTEM(prlimit64, 0, RLIMIT_NOFILE, &files, NULL);
    return files.rlim_max;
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
