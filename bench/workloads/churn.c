/* Walks a table on some threads, and answers each line of input with the work done and the time.
 * Usage: churn BUSY_THREADS IDLE_THREADS */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SLOTS = 1 << 12 };

static atomic_long rounds;

static void *work(void *unused)
{
    volatile uint64_t table[SLOTS] = {0};

    for (uint64_t state = 1;; rounds++) {
        for (int i = 0; i < 10000; i++) {
            state = state * 6364136223846793005U + 1;
            table[state >> 52] += state;
        }
    }
    return unused;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    struct timespec time;

    for (int kind = 1; kind < argc; kind++)
        for (long left = strtol(argv[kind], NULL, 10); left > 0; left--)
            pthread_create(&thread, NULL, kind == 1 ? work : idle, NULL);
    while (getchar() != EOF) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        printf("%ld %ld.%09ld\n", (long)rounds, (long)time.tv_sec, time.tv_nsec);
        fflush(stdout);
    }
    return 0;
}
