/* A guard is a process that puts things right if Hone dies without a chance to, as by SIGKILL. */
#ifndef HONE_BASE_GUARD_H
#define HONE_BASE_GUARD_H

#include "base/error.h"

#include <sys/types.h>

/* A zeroed Guard is not posted. */
typedef struct {
    pid_t id;
    int line[2]; /* a pipe, which ends when the last process that holds it does */
    void (*rescue)(void *context);
    void *context;
} Guard;

/* Forks a copy of this process, which shares its locks. If this one dies, the copy waits for the
 * keepers to stop their commands (base/keeper.h), and then calls `rescue`. */
bool guard_post(Guard *guard, void (*rescue)(void *context), void *context, Error *error);
void guard_dismiss(Guard *guard);

#endif
