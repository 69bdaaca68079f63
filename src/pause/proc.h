/* What /proc says of a thread, read without disturbing it. */
#ifndef HONE_PAUSE_PROC_H
#define HONE_PAUSE_PROC_H

#include "pause/processor.h"

typedef struct {
    char name[64];
    char state; /* as ps shows it */
    pid_t process, tracer;
    uid_t user;
    uint64_t switches;
    uint64_t caught_signals; /* bit N-1 for the signal N */
    bool filtered;           /* by seccomp */
    bool has_memory;         /* not so for the kernel's threads, or one that is exiting */
} ThreadStatus;

typedef struct {
    bool blocked; /* the rest is known only if so */
    SystemCall call;
    uint64_t stack, pc;
} ThreadPosition;

/* These leave errno set when they fail. */

/* The text of /proc/THREAD/task/THREAD/NAME, which `text` holds; or NULL. */
const char *proc_read(pid_t thread, const char *name, Buffer *text);
bool proc_status(pid_t thread, ThreadStatus *status);
bool proc_position(pid_t thread, ThreadPosition *position);
/* Whether calls on the descriptor wait; false too if that is unknown. */
bool proc_descriptor_blocks(pid_t thread, int descriptor);

/* Fails with the cause and the fix, unless we may read and stop the process. */
bool proc_check_permission(pid_t process, Error *error);

#endif
