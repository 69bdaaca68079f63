/* A keeper is a process that starts a command and adopts its orphans. So whatever group or session
 * the command's processes move to, they are all stopped, even if Hone is killed. */
#ifndef HONE_BASE_KEEPER_H
#define HONE_BASE_KEEPER_H

#include "base/child.h"

#include <stdatomic.h>

/* It lies in memory that the keeper shares with Hone. */
typedef struct {
    Child child;
    bool serves; /* the command goes on until it is told to stop */
    pid_t id;
    atomic_int status; /* of the command or, if a process of a server crashed, of that one */
    atomic_bool gone;  /* the keeper's work is done */
    atomic_bool hurry; /* Hone was interrupted twice */
    atomic_bool failed;
    /* The rest can be read after keeper_wait(). */
    ChildResult ended;
    bool exited; /* some process ended by itself, or had done so before it was told to */
    Error error; /* if it failed */
} Keeper;

/* If this succeeds, keeper_wait() and keeper_free() must follow. */
bool keeper_start(const Child *child, bool serves, Keeper **keeper, Error *error);
/* Returns when none of the command's processes is left. A server is told to stop, and so is any
 * command at an interrupt. False if the command could not be started or stopped. */
bool keeper_wait(Keeper *keeper, Error *error);
void keeper_free(Keeper *keeper);

/* child_run() for a contained child. */
bool keeper_run(const Child *child, ChildResult *result, Error *error);

/* Whether a status, which may be a shell's, tells of a fault in the program. */
bool status_is_crash(int status);

#endif
