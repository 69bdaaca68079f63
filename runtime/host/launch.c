/* Starting a collector so that the host cannot tell. A go-between forks it and ends, which leaves
 * it an orphan. Neither sends SIGCHLD, and wait() passes over such children. */
#include "host.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { STACK_BYTES = 256 * 1024 };

typedef struct {
    Founder founder;
    long flags;
} Launch;

static void go_between(void *argument)
{
    Launch launch = *(const Launch *)argument;
    Request request = *launch.founder.request;
    Settings settings = *launch.founder.settings;
    long child;

    launch.founder.request = &request;
    launch.founder.settings = &settings;
    do
        child = SYSTEM(clone, launch.flags);
    while (child > 0 && !is_fit_for_collector(child));
    if (!child && is_fit_for_collector(SYSTEM(getpid)))
        collector_main(&launch.founder);
}

/* After unshare(CLONE_NEWPID), the first child is the new namespace's init. */
static bool children_go_elsewhere(void)
{
    struct stat own, theirs;

    return SYSTEM(newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid", &own) == 0 &&
           (SYSTEM(newfstatat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children", &theirs) != 0 ||
            own.st_ino != theirs.st_ino);
}

/* An orphan would come back to such a host as an ordinary child. So there the collector is the
 * host's own from the start, of the sort that wait() passes over. */
static bool adopts_orphans(long pid)
{
    int is_subreaper = 0;

    SYSTEM(prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return pid == 1 || is_subreaper;
}

bool launch_collector(uint64_t token, const Settings *settings, const Request *request)
{
    long pid = SYSTEM(getpid), child = -1;
    long listener = children_go_elsewhere() ? -1 : socket_listen(token);
    char *stack = listener < 0 ? NULL : system_allocate(NULL, STACK_BYTES);

    if (stack) {
        Launch launch = {{request, settings, token, listener, pid, this_image.start, this_image.end,
                          (uintptr_t)stack, (uintptr_t)stack + STACK_BYTES,
                          this_image.burst ? this_image.describe(NULL) : (Bytes){0},
                          this_image.stamp},
                         adopts_orphans(pid) ? CLONE_PARENT : SIGCHLD};

        child = system_run_child(go_between, &launch, stack + STACK_BYTES);
        if (child > 0)
            SYSTEM(wait4, child, NULL, __WALL);
        SYSTEM(munmap, stack, STACK_BYTES);
    }
    system_close(listener);
    return child > 0;
}
