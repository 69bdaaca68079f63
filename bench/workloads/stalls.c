/* Spins 30 frames deep, reading the clock, and at SIGTERM prints each gap in which it was traced.
 * Usage: stalls IDLE_THREADS */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MOST_STALLS = 100000 };

static volatile sig_atomic_t ended;
static double stalls[MOST_STALLS];
static int count;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long stops_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* This thread never waits, so a voluntary switch tells a stop from an interrupt or a preemption. */
__attribute__((noinline)) static void watch(void)
{
    long stops = stops_so_far();

    puts("ready");
    fflush(stdout);
    for (double last = now(); !ended && count < MOST_STALLS;) {
        double time = now();

        if (time - last > 3e-6) {
            long before = stops;

            stops = stops_so_far();
            if (stops != before)
                stalls[count++] = time - last;
            time = now();
        }
        last = time;
    }
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        watch();
    __asm__ volatile("" ::: "memory");
}

static void end(int number)
{
    ended = number;
}

static void *idle(void *unused)
{
    while (!ended)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    signal(SIGTERM, end);
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        pthread_create(&thread, NULL, idle, NULL);
    descend(24);
    for (int i = 0; i < count; i++)
        printf("%.9f\n", stalls[i]);
    return 0;
}
