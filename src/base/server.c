/* A keeper process starts the server and adopts its orphans. So whatever group or session the
 * server's processes move to, they are all stopped, even if Hone is killed. */
#include "base/server.h"

#include "abi/spool_folder.h"
#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_SECONDS = 10, MOST_GROUPS = 64, CHILDREN_BYTES = 4096 };

static const double poll_seconds = 0.01;

/* In memory that the keeper shares with Hone. */
typedef struct {
    Child serving;
    atomic_int status; /* of the command or, if one crashed, of that process */
    atomic_bool gone, unstarted, exited;
    Error error; /* if it is unstarted */
} Keeper;

static void rest(double seconds)
{
    struct timespec time = timespec_of((int64_t)(seconds * 1e9));

    nanosleep(&time, NULL);
}

/* Being told to stop excuses any status but these. A shell gives them as its own. */
static bool is_crash(int status)
{
    int number = status - 128;

    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

/* Returns whether any process is left. */
static bool reap(Keeper *keeper, pid_t leader)
{
    for (;;) {
        int wait_status;
        pid_t pid = waitpid(-1, &wait_status, WNOHANG);

        if (pid <= 0)
            return !pid || errno != ECHILD;

        int status = child_result_of(wait_status).status;
        if (is_crash(status) || (pid == leader && !is_crash(keeper->status)))
            keeper->status = status;
        if (status < 128)
            keeper->exited = true;
    }
}

typedef struct {
    pid_t ids[MOST_GROUPS];
    size_t count;
} Groups;

/* Some servers take a second SIGTERM as an order to drop everything. */
static void signal_once(pid_t group, int number, Groups *told)
{
    for (size_t i = 0; number == SIGTERM && i < told->count; i++)
        if (told->ids[i] == group)
            return;
    if (told->count < MOST_GROUPS)
        told->ids[told->count++] = group;
    kill(-group, number);
}

static bool is_collector(pid_t pid)
{
    char path[sizeof "/proc/2147483647/comm"], name[sizeof COLLECTOR_NAME + 1] = "";

    snprintf(path, sizeof path, "/proc/%d/comm", (int)pid);
    file_peek(path, name, sizeof name - 1);
    return strcmp(name, COLLECTOR_NAME "\n") == 0;
}

/* A child that is not yet reaped keeps its group's id from being used again. The collector of the
 * server's counts ends by itself once it has saved them, so it gets twice the time. */
static void signal_groups(pid_t leader, double seconds, Groups *told)
{
    int number = seconds > STOP_SECONDS ? SIGKILL : SIGTERM;
    char children[CHILDREN_BYTES] = "", *end;

    if (waitid(P_PGID, (id_t)leader, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        signal_once(leader, number, told);
    file_peek("/proc/thread-self/children", children, sizeof children - 1);
    for (const char *at = children;; at = end) {
        pid_t child = (pid_t)strtol(at, &end, 10);

        if (*end != ' ' || end == at)
            return;

        pid_t group = getpgid(child);
        if (group > 1 && (seconds > 2 * STOP_SECONDS || !is_collector(child)))
            signal_once(group, number, told);
    }
}

static int keep(void *context)
{
    Keeper *keeper = context;
    sigset_t awaited, mask;
    Groups told = {0};
    pid_t leader;

    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, CHILD_WIND_UP);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    sigdelset(&mask, CHILD_WIND_UP);
    keeper->unstarted = !child_start(&keeper->serving, &mask, &leader, &keeper->error);
    if (!keeper->unstarted) {
        while (reap(keeper, leader) && sigwaitinfo(&awaited, NULL) != CHILD_WIND_UP)
            continue;
        keeper->exited = !reap(keeper, leader);

        double began = clock_seconds();
        while (reap(keeper, leader)) {
            signal_groups(leader, clock_seconds() - began, &told);
            rest(poll_seconds);
        }
    }
    keeper->gone = true;
    return 0;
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

static bool await(const Server *server, Keeper *keeper, const char **fault, Error *error)
{
    double deadline = clock_seconds() + server->ready_seconds;

    for (bool ready = false; !ready && !*fault;) {
        rest(poll_seconds);
        if (!ask(server, &ready, error))
            return false;
        if (keeper->unstarted)
            return FAIL(error, "%s", keeper->error.message);
        if (keeper->status)
            *fault = "had a server that failed before it was ready";
        else if (keeper->gone)
            *fault = "had a server that ended before it was ready";
        else if (!ready && clock_seconds() > deadline)
            *fault = "had a server that was not ready in time (see --ready and --ready-timeout)";
    }
    return true;
}

static bool run_beside(Keeper *keeper, const Child *child, ChildResult *result, Error *error)
{
    Child alone = *child, keeping = {.argv = LIST("a server"), .function = keep, .context = keeper};
    const char *fault = NULL;
    pid_t pid;

    alone.server = NULL;
    if (!interrupts_check(error) || !child_start(&keeping, NULL, &pid, error))
        return false;

    bool ok =
        await(child->server, keeper, &fault, error) && (fault || child_run(&alone, result, error));
    if (ok && !fault) {
        rest(child->server->linger);
        if (keeper->status && keeper->status != 128 + SIGTERM)
            fault = "had a server that failed under it";
    }
    kill(pid, CHILD_WIND_UP);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (!fault && is_crash(keeper->status))
        fault = "had a server that crashed";
    if (fault)
        *result =
            (ChildResult){.status = keeper->status ? keeper->status : 1, .server_fault = fault};
    result->server_killed = !keeper->exited;
    return ok;
}

bool server_run_with(const Child *child, ChildResult *result, Error *error)
{
    const Server *server = child->server;
    const char *const *argv = LIST("/bin/sh", "-c", server->command);
    Keeper *keeper =
        mmap(NULL, sizeof *keeper, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    *result = (ChildResult){.status = 1};
    if (keeper == MAP_FAILED)
        return FAIL_MEMORY(error);
    keeper->serving = (Child){.argv = argv,
                              .environment = child->environment,
                              .out_path = server->log_path,
                              .err_path = server->log_path,
                              .unattended = true};

    bool ok = run_beside(keeper, child, result, error);
    munmap(keeper, sizeof *keeper);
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
