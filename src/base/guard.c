#include "base/guard.h"

#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keepers are forks of Hone, and so hold the pipe too. The programs that they start do not. */
static int stand(void *context)
{
    const Guard *guard = context;
    char nothing;

    setsid();
    /* Under another name, it outlives an order to kill every `hone`. */
    prctl(PR_SET_NAME, "project-guard");
    close(guard->line[1]);
    if (TEMP_FAILURE_RETRY(read(guard->line[0], &nothing, 1)) == 0)
        guard->rescue(guard->context);
    return 0;
}

bool guard_post(Guard *guard, void (*rescue)(void *context), void *context, Error *error)
{
    Child standing = {.argv = LIST("a guard"), .function = stand, .context = guard};
    pid_t id;

    *guard = (Guard){.rescue = rescue, .context = context};
    if (pipe2(guard->line, O_CLOEXEC) != 0)
        return FAIL_ERRNO(error, "cannot make a pipe");

    bool ok = child_start(&standing, NULL, &id, error);
    close(guard->line[0]);
    if (ok)
        guard->id = id;
    else
        close(guard->line[1]);
    return ok;
}

void guard_dismiss(Guard *guard)
{
    if (!guard->id)
        return;
    kill(guard->id, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(guard->id, NULL, 0));
    close(guard->line[1]);
    guard->id = 0;
}
