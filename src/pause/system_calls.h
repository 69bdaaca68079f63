/* System calls: their names, their files, and what an interruption does to them. */
#ifndef HONE_PAUSE_SYSTEM_CALLS_H
#define HONE_PAUSE_SYSTEM_CALLS_H

#include "pause/processor.h"

#include <limits.h>

typedef enum { CALL_OTHER, CALL_IO, CALL_LOCK, CALL_SLEEP, CALL_MEMORY } CallPurpose;

/* "" outside a call. */
const char *call_name(Arena *arena, const SystemCall *call);
CallPurpose call_purpose(const char *name);
/* A path, or such as "pipe" or "TCP socket"; "" if the call has no single file. */
void call_file(pid_t thread, const SystemCall *call, char file[PATH_MAX]);
/* Whether it waits for a child, or for another of the process's threads, to end. */
bool call_joins(pid_t process, const SystemCall *call, bool has_children);
/* Whether a failure with EINTR means that it did nothing, and so can be made again. */
bool call_may_repeat(const SystemCall *call);

#endif
