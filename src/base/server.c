#include "base/server.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { STOP_SECONDS = 10 };

static const double poll_seconds = 0.01;

typedef struct {
    pid_t pid; /* also its group's */
    bool ended;
    ChildResult result;
} Running;

static void rest(double seconds)
{
    struct timespec time = timespec_of((int64_t)(seconds * 1e9));

    nanosleep(&time, NULL);
}

/* Returns whether any process of the group is left. While one is, the id cannot be reused. */
static bool reap(Running *running)
{
    for (;;) {
        int status;
        pid_t pid = waitpid(-running->pid, &status, WNOHANG);

        if (pid <= 0)
            return !pid || errno != ECHILD;
        if (pid == running->pid) {
            running->ended = true;
            running->result = child_result_of(status);
        }
    }
}

static void stop(Running *running)
{
    double deadline = clock_seconds() + STOP_SECONDS;

    if (reap(running))
        kill(-running->pid, SIGTERM);
    while (reap(running)) {
        if (clock_seconds() > deadline)
            kill(-running->pid, SIGKILL);
        rest(poll_seconds);
    }
}

static bool ask(const Server *server, bool *ready, Error *error)
{
    Child probe = {.argv = LIST("/bin/sh", "-c", server->ready),
                   .out_path = "/dev/null",
                   .err_path = "/dev/null",
                   .unattended = true,
                   .timeout = server->ready_seconds};
    ChildResult result;
    bool ok = child_run(&probe, &result, error);

    *ready = ok && !result.status;
    return ok;
}

static bool await(const Server *server, Running *running, const char **fault, Error *error)
{
    double deadline = clock_seconds() + server->ready_seconds;

    for (bool ready = false; !ready && !*fault;) {
        rest(poll_seconds);
        if (!ask(server, &ready, error))
            return false;
        if (!reap(running) || running->result.status)
            *fault =
                running->result.status
                    ? "had a server that failed before it was ready"
                    : "had a server that ended, or left for the background, before it was ready";
        else if (!ready && clock_seconds() > deadline)
            *fault = "had a server that was not ready in time (see --ready and --ready-timeout)";
    }
    return true;
}

/* Being told to stop excuses any status but these. A shell gives them as its own. */
static bool crashed(const ChildResult *result)
{
    int number = result->status - 128;

    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

bool server_run_with(const Child *child, ChildResult *result, Error *error)
{
    const Server *server = child->server;
    Child alone = *child, serving = {.argv = LIST("/bin/sh", "-c", server->command),
                                     .environment = child->environment,
                                     .out_path = server->log_path,
                                     .err_path = server->log_path,
                                     .unattended = true};
    Running running = {0};
    const char *fault = NULL;
    sigset_t mask;

    alone.server = NULL;
    *result = (ChildResult){.status = 1};
    sigprocmask(SIG_BLOCK, NULL, &mask);
    if (!interrupts_check(error) || !child_start(&serving, &mask, &running.pid, error))
        return false;
    /* The shell may end before the server's processes do, and then they come to us. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    bool ok = await(server, &running, &fault, error) && (fault || child_run(&alone, result, error));
    if (ok && !fault) {
        rest(server->linger);
        reap(&running);
        if (running.result.status && running.result.status != 128 + SIGTERM)
            fault = "had a server that failed under it";
    }
    stop(&running);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    if (!fault && crashed(&running.result))
        fault = "had a server that crashed as it stopped";
    if (fault)
        *result = (ChildResult){.status = running.result.status ? running.result.status : 1,
                                .server_fault = fault};
    return ok;
}

bool server_check_absent(const Server *server, const Progress *progress, Error *error)
{
    bool ready;

    if (!ask(server, &ready, error))
        return false;
    if (ready)
        progress_tell(progress, PROGRESS_WARNING,
                      "`%s` succeeds before the server has started; make sure that no other "
                      "server answers, and that it does not see what an earlier one left",
                      server->ready);
    return true;
}
