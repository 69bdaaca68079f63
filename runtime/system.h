/* System calls without libc. The timer thread has no thread-local storage, so nothing that it runs
 * may touch errno or bind a symbol; and the host's wrappers of libc must not see the runtime. */
#ifndef HONE_RUNTIME_SYSTEM_H
#define HONE_RUNTIME_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* A failure is the negated error number. */
long system_call(long number, long a, long b, long c, long d, long e, long f);

#define SYSTEM(...) SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...)                                                 \
    system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Runs `work` on a thread that libc knows nothing of. The kernel stores its id in *id, and clears
 * that and wakes its waiters when the thread ends. */
bool system_start_thread(void (*work)(void *), void *argument, void *stack_top, _Atomic int *id);

/* Maps a file's pages, or fresh ones if `descriptor` is -1. A given address is mapped over. */
void *system_map(void *address, size_t size, long descriptor, uint64_t offset);
int64_t system_clock(int clock);
uint64_t system_random(void);
/* Returns early if *word is not `seen`, or is woken. */
void system_wait(_Atomic int *word, int seen, int64_t nanoseconds);
void system_wake(_Atomic int *word);

typedef struct {
    uint64_t mask;
} Signals;

Signals system_block_signals(void);
void system_restore_signals(Signals earlier);

#endif
