#include "pause/proc.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *proc_read(pid_t thread, const char *name, Buffer *text)
{
    enum { PIECE = 4096 };
    char path[96];
    ssize_t got;

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread, thread, name);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    text->size = 0;
    do {
        char *room = buffer_extend(text, PIECE);

        got = room ? read(descriptor, room, PIECE) : -1;
        if (room)
            text->size -= PIECE - (got > 0 ? (size_t)got : 0);
    } while (got > 0);

    int cause = errno;
    close(descriptor);
    errno = cause;
    if (got < 0)
        return NULL;
    text->data[text->size] = '\0';
    return (const char *)text->data;
}

static const char *field(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? found + strlen(label) : "";
}

bool proc_status(pid_t thread, ThreadStatus *status)
{
    Buffer buffer = {0};
    const char *text = proc_read(thread, "status", &buffer);

    if (text) {
        const char *name = field(text, "Name:\t");

        *status = (ThreadStatus){
            .state = *field(text, "\nState:\t"),
            .process = (pid_t)strtol(field(text, "\nTgid:"), NULL, 10),
            .tracer = (pid_t)strtol(field(text, "\nTracerPid:"), NULL, 10),
            .user = (uid_t)strtoul(field(text, "\nUid:"), NULL, 10),
            .switches = strtoull(field(text, "\nvoluntary_ctxt_switches:"), NULL, 10) +
                        strtoull(field(text, "\nnonvoluntary_ctxt_switches:"), NULL, 10),
            .caught_signals = strtoull(field(text, "\nSigCgt:"), NULL, 16),
            .filtered = strtol(field(text, "\nSeccomp:"), NULL, 10) != 0,
            .has_memory = *field(text, "\nVmSize:") != 0,
        };
        snprintf(status->name, sizeof status->name, "%.*s", (int)strcspn(name, "\n"), name);
    }
    buffer_free(&buffer);
    return text;
}

/* The file holds "running", or a call's number and arguments (or just -1), and then sp and pc. */
bool proc_position(pid_t thread, ThreadPosition *position)
{
    Buffer buffer = {0};
    const char *text = proc_read(thread, "syscall", &buffer);

    *position = (ThreadPosition){.call.number = -1};
    if (text && *text != 'r') {
        char *at;

        position->blocked = true;
        position->call.number = strtol(text, &at, 10);
        for (size_t i = 0; position->call.number >= 0 && i < CALL_ARGUMENTS; i++)
            position->call.arguments[i] = strtoull(at, &at, 16);
        position->stack = strtoull(at, &at, 16);
        position->pc = strtoull(at, &at, 16);
    }
    buffer_free(&buffer);
    return text;
}

bool proc_descriptor_blocks(pid_t thread, int descriptor)
{
    Buffer buffer = {0};
    char name[32];

    snprintf(name, sizeof name, "fdinfo/%d", descriptor);

    const char *text = proc_read(thread, name, &buffer);
    bool blocks = text && !(strtoul(field(text, "\nflags:"), NULL, 8) & O_NONBLOCK);
    buffer_free(&buffer);
    return blocks;
}

static bool explain_refusal(pid_t process, const ThreadStatus *status, Error *error)
{
    char scope = '0';

    file_peek("/proc/sys/kernel/yama/ptrace_scope", &scope, 1);
    error_set(error, ERROR_FAILED, "no permission to sample process %d: ", process);
    if (scope == '3')
        error_append(error, "kernel.yama.ptrace_scope is 3, which forbids it to all until the "
                            "machine starts with a lower value");
    else if (status->user != geteuid())
        error_append(error,
                     "it belongs to user %u. Run Hone as that user, or with sudo (in a "
                     "container, with --cap-add=SYS_PTRACE)",
                     status->user);
    else if (scope != '0')
        error_append(error,
                     "kernel.yama.ptrace_scope is %c. Use sudo%s, or run "
                     "`sudo sysctl kernel.yama.ptrace_scope=0`",
                     scope, scope == '1' ? ", or start the program with `hone pause -- CMD`" : "");
    else
        error_append(error, "it has privileges that Hone lacks, or has made itself undumpable. Use "
                            "sudo (in a container, --cap-add=SYS_PTRACE)");
    return false;
}

bool proc_check_permission(pid_t process, Error *error)
{
    ThreadStatus status;
    ThreadPosition position;

    if (!proc_status(process, &status))
        return FAIL(error, "there is no process %d; `pgrep -a NAME` lists a program's ids",
                    process);
    if (status.tracer)
        return FAIL(error,
                    "process %d is traced by process %d, and can have only one tracer; "
                    "detach that debugger first",
                    process, status.tracer);
    if (proc_position(process, &position) || errno == ESRCH || status.state == 'Z')
        return true;
    if (errno == EACCES || errno == EPERM)
        return explain_refusal(process, &status, error);
    return FAIL_ERRNO(error, "cannot read /proc/%d/syscall, which pausing needs", process);
}
