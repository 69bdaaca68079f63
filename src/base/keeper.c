#include "base/keeper.h"

#include "abi/spool_folder.h"
#include "base/clock.h"
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first two are the seconds between SIGTERM and SIGKILL. */
enum { SERVER_GRACE = 10, COMMAND_GRACE = 3, COLLECTOR_SECONDS = 10, DYING_SECONDS = 10 };
enum { SLOWDOWN = 4, STAT_BYTES = 200 };

static const double poll_seconds = 0.01, idle_seconds = 0.5;
/* What a command leaves behind, such as the end of a pipeline, may be about to finish. */
static const double straggler_seconds = 0.25;

/* What only the keeper knows. */
typedef struct {
    Keeper *keeper;
    pid_t leader;
    bool leader_ended, told_to_stop;
    double started;
    Buffer told; /* the groups that have had SIGTERM */
} Watch;

bool status_is_crash(int status)
{
    int number = status - 128;

    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

static sigset_t news(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, CHILD_WIND_UP);
    return set;
}

/* Returns a signal of the set, or -1 when the time is up or a handler has run. */
static int await_signal(sigset_t set, double seconds)
{
    struct timespec time = timespec_of((int64_t)(seconds * 1e9));

    return sigtimedwait(&set, NULL, &time);
}

static void await_news(Watch *watch, double seconds)
{
    watch->told_to_stop |= await_signal(news(), seconds) == CHILD_WIND_UP;
}

/* Returns whether any process is left. */
static bool reap(Watch *watch)
{
    Keeper *keeper = watch->keeper;

    for (;;) {
        struct rusage usage;
        int wait_status;
        pid_t pid = wait4(-1, &wait_status, WNOHANG, &usage);

        if (pid <= 0)
            return !pid || errno != ECHILD;

        int status = child_result_of(wait_status).status;
        bool leads = pid == watch->leader && !watch->leader_ended;
        if (leads) {
            watch->leader_ended = true;
            keeper->ended.seconds = clock_seconds() - watch->started;
            child_note_end(&keeper->ended, wait_status, &usage);
        }
        if (status_is_crash(status) || (leads && !status_is_crash(keeper->status)))
            keeper->status = status;
        if (status < 128)
            keeper->exited = true;
    }
}

/* A child that is not yet reaped keeps its group's id from being used again. */
static bool has_group(pid_t group)
{
    return waitid(P_PGID, (id_t)group, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void hold_up(Watch *watch)
{
    if (!has_group(watch->leader))
        return;
    kill(-watch->leader, SIGSTOP);
    clock_rest((SLOWDOWN - 1) * poll_seconds);
    kill(-watch->leader, SIGCONT);
    clock_rest(poll_seconds);
}

/* Returns when it is time to stop whatever is left. */
static void watch_over(Watch *watch)
{
    Keeper *keeper = watch->keeper;
    const Child *child = &keeper->child;

    while (reap(watch) && !watch->told_to_stop && (keeper->serves || !watch->leader_ended)) {
        keeper->ended.timed_out =
            child->timeout > 0 && clock_seconds() - watch->started >= child->timeout;
        if (keeper->ended.timed_out)
            return;
        if (child->slowed)
            hold_up(watch);
        await_news(watch, child->slowed ? 0 : idle_seconds);
    }
    for (double until = clock_seconds() + straggler_seconds;
         reap(watch) && !watch->told_to_stop && clock_seconds() < until;)
        await_news(watch, poll_seconds);
}

/* Some servers take a second SIGTERM as an order to drop everything. */
static void signal_group(Watch *watch, pid_t group, int number)
{
    if (number == SIGTERM) {
        for (size_t i = 0; i < BUFFER_COUNT(&watch->told, pid_t); i++)
            if (BUFFER_ITEMS(&watch->told, pid_t)[i] == group)
                return;
        buffer_add(&watch->told, &group, sizeof group);
    }
    kill(-group, number);
}

/* The group of a process if that is our child, or else 0. Its `stat` file starts with "id (name)
 * state parent group", and the name may hold any character. */
static pid_t group_of_child(const char *id, bool *is_collector)
{
    char path[sizeof "/proc//stat" + sizeof((struct dirent){0}.d_name)], text[STAT_BYTES] = "",
                                                                         *end;

    snprintf(path, sizeof path, "/proc/%s/stat", id);
    file_peek(path, text, sizeof text - 1);

    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < sizeof ") S" ||
        strtol(name_end + strlen(") S"), &end, 10) != getpid())
        return 0;
    *is_collector = strstr(text, " (" COLLECTOR_NAME ") ");
    return (pid_t)strtol(end, NULL, 10);
}

/* Not every kernel lists a process's children, so each process is asked for its parent. */
static void signal_groups(Watch *watch, int number, bool spare_collectors)
{
    DIR *all = opendir("/proc");

    if (has_group(watch->leader))
        signal_group(watch, watch->leader, number);
    if (!all)
        return;
    for (const struct dirent *entry; (entry = readdir(all));) {
        bool is_collector = false, is_process = strtol(entry->d_name, NULL, 10) > 0;
        pid_t group = is_process ? group_of_child(entry->d_name, &is_collector) : 0;

        if (group > 1 && has_group(group) && !(is_collector && spare_collectors))
            signal_group(watch, group, number);
    }
    closedir(all);
}

/* The collector of a program's counts ends by itself once it has saved them, so it gets longer. A
 * process that runs as another user, or waits for a dead disk, may not end at all. */
static bool stop_all(Watch *watch, Error *error)
{
    const Keeper *keeper = watch->keeper;
    double began = clock_seconds();

    while (reap(watch)) {
        double grace = keeper->hurry || keeper->ended.timed_out ? 0
                       : keeper->serves                         ? SERVER_GRACE
                                                                : COMMAND_GRACE;
        double overdue = clock_seconds() - began - grace;

        if (overdue > COLLECTOR_SECONDS + DYING_SECONDS)
            return FAIL(error,
                        "a process of `%s` cannot be stopped, and may run as another user; stop "
                        "it yourself, and run Hone as that user",
                        child_title(&keeper->child));
        signal_groups(watch, overdue >= 0 ? SIGKILL : SIGTERM,
                      overdue < COLLECTOR_SECONDS && !keeper->hurry);
        await_news(watch, poll_seconds);
    }
    return true;
}

static int keep(void *context)
{
    Keeper *keeper = context;
    Watch watch = {.keeper = keeper};
    sigset_t awaited = news(), mask;

    setsid();
    /* Under another name, it outlives an order to kill every `hone`. */
    prctl(PR_SET_NAME, "command-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigprocmask(SIG_BLOCK, &awaited, &mask);
    sigdelset(&mask, CHILD_WIND_UP);
    watch.started = clock_seconds();
    keeper->failed = !child_start(&keeper->child, &mask, &watch.leader, &keeper->error);
    if (!keeper->failed) {
        watch_over(&watch);
        keeper->exited = !reap(&watch);
        keeper->failed = !stop_all(&watch, &keeper->error);
    }
    keeper->gone = true;
    return 0;
}

bool keeper_start(const Child *child, bool serves, Keeper **keeper, Error *error)
{
    if (!interrupts_check(error))
        return false;

    Keeper *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Child keeping = {.argv = child->argv, .function = keep, .context = shared};
    pid_t id;

    if (shared == MAP_FAILED)
        return FAIL_MEMORY(error);
    shared->child = *child;
    shared->serves = serves;
    shared->ended.status = 1;
    if (!child_start(&keeping, NULL, &id, error)) {
        keeper_free(shared);
        return false;
    }
    shared->id = id;
    *keeper = shared;
    return true;
}

bool keeper_wait(Keeper *keeper, Error *error)
{
    double started = clock_seconds();
    sigset_t ending, original;

    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, &original);
    while (waitpid(keeper->id, NULL, WNOHANG) == 0) {
        bool interrupted = interrupts_seen();

        if (keeper->serves || interrupted)
            kill(keeper->id, CHILD_WIND_UP);
        if (await_signal(ending, idle_seconds) > 0)
            continue;
        if (errno == EAGAIN)
            progress_tell(keeper->child.progress, PROGRESS_STATUS, "%.0f s",
                          clock_seconds() - started);
        else if (interrupted)
            keeper->hurry = true;
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (keeper->failed) {
        *error = keeper->error;
        return false;
    }
    return keeper->gone || FAIL(error, "the process that watched over `%s` was killed",
                                child_title(&keeper->child));
}

void keeper_free(Keeper *keeper)
{
    munmap(keeper, sizeof *keeper);
}

bool keeper_run(const Child *child, ChildResult *result, Error *error)
{
    Keeper *keeper;

    *result = (ChildResult){.status = 1};
    if (!keeper_start(child, false, &keeper, error))
        return false;

    bool ok = keeper_wait(keeper, error) && interrupts_check(error);
    *result = keeper->ended;
    keeper_free(keeper);
    return ok;
}
