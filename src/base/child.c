#include "base/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/keeper.h"
#include "base/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_SECONDS = 3, CITED_LINES = 12, CITED_BYTES = 2000 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
static volatile sig_atomic_t interrupt;
static bool catching;

static void note_interrupt(int number)
{
    interrupt = number;
}

static void do_nothing(int number)
{
    (void)number;
}

static bool is_ignored(int number)
{
    struct sigaction current;

    return sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_IGN;
}

void interrupts_catch(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};

    /* Under nohup the hangup stays ignored, for Hone and its children. So do SIGQUIT and
     * SIGPIPE, if they were. */
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (stop_signals[i] == SIGINT || stop_signals[i] == SIGTERM || !is_ignored(stop_signals[i]))
            sigaction(stop_signals[i], &action, NULL);
    catching = true;
    /* Past `ulimit -f`, a write is to fail like any other. Unlike SIG_IGN, no child inherits it. */
    action.sa_handler = do_nothing;
    if (!is_ignored(SIGXFSZ))
        sigaction(SIGXFSZ, &action, NULL);
}

void interrupts_add_to(sigset_t *set)
{
    for (size_t i = 0; catching && i < COUNT_OF(stop_signals); i++)
        if (!is_ignored(stop_signals[i]))
            sigaddset(set, stop_signals[i]);
}

int interrupts_seen(void)
{
    return interrupt;
}

bool interrupts_check(Error *error)
{
    if (interrupt)
        error_set(error, ERROR_INTERRUPTED, "interrupted");
    return !interrupt;
}

static char *const *environment_with(Arena *arena, const char *const *changes)
{
    Words merged = {0};

    for (char **entry = environ; *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        bool changed = false;

        for (const char *const *change = changes; change && *change; change++)
            changed |= strcspn(*change, "=") == length && strncmp(*change, *entry, length) == 0;
        if (!changed)
            words_add(arena, &merged, *entry);
    }
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            words_add(arena, &merged, *changes);
    words_add(arena, &merged, NULL);
    return (char *const *)merged.items;
}

static void redirect(const Child *child, posix_spawn_file_actions_t *actions)
{
    int flags = O_WRONLY | O_CREAT | (child->append ? O_APPEND : O_TRUNC);

    if (child->unattended)
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (child->out_path)
        posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, child->out_path, flags, 0666);
    else if (child->out_to_stderr)
        posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
    if (child->err_path && text_equal(child->err_path, child->out_path))
        posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
    else if (child->err_path)
        posix_spawn_file_actions_addopen(actions, STDERR_FILENO, child->err_path, flags, 0666);
}

/* Returns 0 or an errno value. */
static int start(const Child *child, char *const *environment, const sigset_t *mask, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    redirect(child, &actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, child->unattended
                                              ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID
                                              : POSIX_SPAWN_SETSIGMASK);

    int failure = posix_spawnp(pid, child->program ? child->program : child->argv[0], &actions,
                               &attributes, (char *const *)child->argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int start_function(const Child *child, pid_t *pid)
{
    pid_t parent = getpid();
    sigset_t wind_up, before;

    sigemptyset(&wind_up);
    sigaddset(&wind_up, CHILD_WIND_UP);
    sigprocmask(SIG_BLOCK, &wind_up, &before);
    *pid = fork();
    if (*pid == 0) {
        prctl(PR_SET_PDEATHSIG, CHILD_WIND_UP);
        _exit(getppid() == parent ? child->function(child->context) : 1);
    }

    int failure = *pid < 0 ? errno : 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

/* Returns once the child has ended. It is left unreaped, so its id cannot be reused while we
 * may still signal its group. */
static void supervise(const Child *child, pid_t pid, const sigset_t *awaited, double started,
                      ChildResult *result)
{
    pid_t target = child->unattended ? -pid : pid;
    double kill_at = child->timeout > 0 ? started + child->timeout : 0;

    while (!has_ended(pid)) {
        siginfo_t info;
        int number = sigtimedwait(awaited, &info, &(struct timespec){.tv_nsec = 500000000});
        double now = clock_seconds();

        if (number > 0 && number != SIGCHLD) {
            /* The terminal's own signal has reached an attended child already. */
            if (child->unattended || info.si_code != SI_KERNEL)
                kill(target, number);
            else if (child->function)
                kill(target, CHILD_WIND_UP);
            if (child->unattended)
                kill_at = interrupt ? now : now + GRACE_SECONDS;
            interrupt = number;
        } else if (number < 0) {
            progress_tell(child->progress, PROGRESS_STATUS, "%.0f s", now - started);
        }
        if (kill_at > 0 && now >= kill_at && number != SIGCHLD) {
            result->timed_out = !interrupt;
            kill(target, SIGKILL);
        }
    }
    result->seconds = clock_seconds() - started;
    if (child->unattended && interrupt)
        kill(target, SIGKILL);
}

ChildResult child_result_of(int wait_status)
{
    int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

    return (ChildResult){.signal = number,
                         .status = number ? 128 + number : WEXITSTATUS(wait_status)};
}

void child_note_end(ChildResult *result, int wait_status, const struct rusage *usage)
{
    result->signal = child_result_of(wait_status).signal;
    result->status = child_result_of(wait_status).status;
    result->cpu_seconds = (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
                          (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static void reap(pid_t pid, ChildResult *result)
{
    struct rusage usage = {0};
    int status = 0;

    TEMP_FAILURE_RETRY(wait4(pid, &status, 0, &usage));
    child_note_end(result, status, &usage);
}

static bool run_alone(const Child *child, ChildResult *result, Error *error)
{
    Arena arena = {0};
    char *const *environment = environment_with(&arena, child->environment);
    sigset_t awaited, original;
    pid_t pid;

    *result = (ChildResult){.status = 1};
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    interrupts_add_to(&awaited);
    sigprocmask(SIG_BLOCK, &awaited, &original);

    bool ok = arena_check(&arena, error) && interrupts_check(error);
    double started = clock_seconds();
    int failure = !ok               ? 0
                  : child->function ? start_function(child, &pid)
                                    : start(child, environment, &original, &pid);
    if (failure) {
        result->status = failure == ENOENT ? 127 : 126;
        ok = FAIL(error, "cannot run %s: %s", child->argv[0], strerror(failure));
    } else if (ok) {
        supervise(child, pid, &awaited, started, result);
        reap(pid, result);
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    arena_free(&arena);
    return ok && (!child->unattended || interrupts_check(error));
}

bool child_run(const Child *child, ChildResult *result, Error *error)
{
    /* An ignored SIGCHLD, inherited from our parent, would lose the child's status. */
    if (is_ignored(SIGCHLD))
        signal(SIGCHLD, SIG_DFL);
    if (child->server)
        return server_run_with(child, result, error);
    return child->contained ? keeper_run(child, result, error) : run_alone(child, result, error);
}

bool child_start(const Child *child, const sigset_t *mask, pid_t *pid, Error *error)
{
    Arena arena = {0};
    char *const *environment = environment_with(&arena, child->environment);
    bool ok = arena_check(&arena, error);
    int failure = !ok               ? 0
                  : child->function ? start_function(child, pid)
                                    : start(child, environment, mask, pid);

    arena_free(&arena);
    return ok && (!failure || FAIL(error, "cannot run %s: %s", child->argv[0], strerror(failure)));
}

bool child_become(const Child *child, Error *error)
{
    Arena arena = {0};
    char *const *environment = environment_with(&arena, child->environment);

    if (arena_check(&arena, error)) {
        execvpe(child->program ? child->program : child->argv[0], (char *const *)child->argv,
                environment);
        error_set_errno(error, "cannot run %s", child->argv[0]);
    }
    arena_free(&arena);
    return false;
}

const char *child_title(const Child *child)
{
    const char *const *argv = child->argv;
    size_t count = 0;

    while (argv[count])
        count++;
    return count >= 3 && text_equal(argv[count - 2], "-c") ? argv[count - 1] : argv[0];
}

const char *child_describe(Arena *arena, const ChildResult *result)
{
    if (result->server_fault)
        return result->server_fault;
    if (result->timed_out)
        return arena_format(arena, "was stopped after %.0f s", result->seconds);
    if (result->signal)
        return arena_format(arena, "was ended by signal %d (%s)", result->signal,
                            strsignal(result->signal));
    return arena_format(arena, "exited with status %d", result->status);
}

void child_cite_log(Error *error, const char *log_path)
{
    char tail[CITED_BYTES + 1] = "";
    int descriptor = open(log_path, O_RDONLY | O_CLOEXEC);

    if (descriptor >= 0) {
        off_t size = lseek(descriptor, 0, SEEK_END);
        ssize_t got =
            pread(descriptor, tail, CITED_BYTES, size > CITED_BYTES ? size - CITED_BYTES : 0);

        tail[got > 0 ? got : 0] = '\0';
        close(descriptor);
    }

    const char *line = tail + strlen(tail);
    for (int lines = 0; line > tail && (line[-1] != '\n' || lines++ < CITED_LINES);)
        line--;
    while (*line) {
        size_t length = strcspn(line, "\n");

        error_append(error, "\n  | %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
    error_append(error, "\nThe log is %s", log_path);
}
