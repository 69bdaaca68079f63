/* System calls without libc. The collector has neither libc nor thread-local storage, and the
 * host's wrappers of libc and its errno must not see the runtime. */
#ifndef HONE_RUNTIME_SYSTEM_H
#define HONE_RUNTIME_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX

enum { PAGE = 4096 };

/* The end of the addresses at which a program gets memory unasked. */
#define END_OF_MEMORY ((UINT64_C(1) << 47) - PAGE)

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* A failure is the negated error number. */
long system_call(long number, long a, long b, long c, long d, long e, long f);

#define SYSTEM(...) SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...)                                                 \
    system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Runs `work` in a child that borrows this memory, as after vfork, and sends no signal when it
 * ends. Returns its id once it has. */
long system_run_child(void (*work)(void *), void *argument, void *stack_top);
/* One turn of a busy wait. */
void system_relax(void);

/* These give NULL for a failure. A given address is mapped over. */
void *system_map(void *address, size_t size, int protection, int sharing, long file, size_t offset);
/* Private pages of zeros. */
void *system_allocate(void *address, size_t size);

/* Memory with a descriptor, whose size cannot change, so that no mapping of it can break. */
long system_create_memory(size_t size);
bool system_write_all(long file, const void *bytes, size_t size, size_t offset);
/* A negative descriptor is passed over. */
void system_close(long file);
/* Reads the start of a small file as a string, which is empty after a failure. */
void system_read_text(const char *path, char *room, size_t size);

int64_t system_clock(int clock);
uint64_t system_random(void);

static inline uint64_t scramble(uint64_t bits)
{
    bits *= UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ bits >> 32;
}

typedef struct {
    uint64_t mask;
} Signals;

Signals system_block_signals(void);
void system_restore_signals(Signals earlier);

#endif
