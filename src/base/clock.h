#ifndef HONE_BASE_CLOCK_H
#define HONE_BASE_CLOCK_H

#include "base/arena.h"

#include <stdint.h>
#include <time.h>

/* Monotonic; only differences mean anything. */
double clock_seconds(void);
/* Sleeps, unless a signal cuts that short. */
void clock_rest(double seconds);
/* A moment on the clock that stamps files: files changed later have a stamp at least this, and
 * files changed earlier a smaller one. Waits for the clock's next tick, a few milliseconds. */
int64_t clock_file_mark(void);
/* The same with no wait, so that files changed a moment earlier may have this stamp too. */
int64_t clock_file_now(void);

int64_t nanoseconds_of(struct timespec time);
struct timespec timespec_of(int64_t nanoseconds);

/* Such as "2026-03-01 14:05". */
const char *local_time_text(Arena *arena, int64_t seconds_since_1970);

#endif
