/* Work of a known length, for programs that are sampled. */
#ifndef PAUSED_WORK_H
#define PAUSED_WORK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
/* After a call, so that it is no tail call; the number keeps like functions from being merged. */
#define STAY(number) __asm__ volatile("" : : "r"(number) : "memory")

static inline double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((unused)) APART static void spin(double seconds)
{
    for (double end = now() + seconds; now() < end;)
        for (int i = 0; i < 200; i++)
            STAY(i);
}

static inline void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

typedef struct {
    const char *name;
    void (*run)(double seconds);
} Mode;

/* PROGRAM MODE SECONDS */
__attribute__((always_inline)) static inline int run_mode(const Mode *modes, int argc, char **argv)
{
    for (; argc == 3 && modes->name; modes++) {
        if (strcmp(modes->name, argv[1]) == 0) {
            modes->run(strtod(argv[2], NULL));
            return 0;
        }
    }
    return 2;
}

#endif
