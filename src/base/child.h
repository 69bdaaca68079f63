/* The one way to run another program. */
#ifndef HONE_BASE_CHILD_H
#define HONE_BASE_CHILD_H

#include "base/progress.h"
#include "base/text.h"

#include <signal.h>
#include <sys/resource.h>

typedef struct Server Server;

typedef struct {
    const char *const *argv;
    const char *program;            /* NULL: search for argv[0] */
    const char *const *environment; /* changes: NAME=VALUE sets, NAME alone removes */
    const char *out_path;           /* NULL: share ours */
    const char *err_path;           /* NULL: share ours; may equal out_path */
    bool append;                    /* add to those files */
    bool out_to_stderr;
    /* No input, and a process group of its own, which an interrupt or the timeout ends whole. */
    bool unattended;
    /* With `unattended`: all that it starts ends when it does, or Hone does (base/keeper.h). */
    bool contained;
    bool slowed;    /* with `contained`: it is held up for most of the time, and so is its server */
    double timeout; /* seconds; 0 for none */
    const Progress *progress;
    const Server *server; /* runs beside it (base/server.h); may be NULL */
    /* In place of a program: a copy of this process calls it, and exits with what it returns. It
     * starts with the interrupts and CHILD_WIND_UP blocked, to take with sigtimedwait(). */
    int (*function)(void *context);
    void *context;
} Child;

/* Tells a child's function that we have died, or that the terminal has interrupted our group. */
#define CHILD_WIND_UP SIGUSR1

typedef struct {
    int status; /* as a shell gives it: 128 plus the signal, if one ended the child */
    int signal;
    bool timed_out;
    double seconds, cpu_seconds;
    const char *server_fault; /* why the status is not 0, if the server is to blame */
    bool server_killed;       /* none of its processes ended by itself when told to */
} ChildResult;

/* False if the child could not start, with the status 126 or 127. An interrupt is passed to the
 * child; for an unattended one, it is also an error. */
bool child_run(const Child *child, ChildResult *result, Error *error);
/* For a caller that must do its own waiting. The child starts with the signal mask `mask`. */
bool child_start(const Child *child, const sigset_t *mask, pid_t *pid, Error *error);
ChildResult child_result_of(int wait_status);
/* Fills in what wait4() told. */
void child_note_end(ChildResult *result, int wait_status, const struct rusage *usage);
/* What to call it in a message: the text of a shell command, or else the program. */
const char *child_title(const Child *child);
/* Becomes the child, keeping our input and output. Returns only on failure. */
bool child_become(const Child *child, Error *error);
/* Such as "exited with status 2". */
const char *child_describe(Arena *arena, const ChildResult *result);
/* Adds a log's last lines and its place to an error. */
void child_cite_log(Error *error, const char *log_path);

/* From now on SIGINT, SIGTERM, SIGHUP, SIGQUIT and SIGPIPE are noted rather than fatal, so that
 * work can unwind. */
void interrupts_catch(void);
/* Adds those of them that are not ignored. */
void interrupts_add_to(sigset_t *set);
/* The signal that was noted, or 0. */
int interrupts_seen(void);
bool interrupts_check(Error *error);

#endif
