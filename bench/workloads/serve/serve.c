/* serve THREADS REQUESTS: answers short requests, and prints the 99th percentile of their times in
 * nanoseconds. Linked with --wrap=main, it takes the place of the program's own main. */
#include "serve.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 256, MOST_REQUESTS = 1 << 20 };

static long times[MOST_REQUESTS], per_thread;

int serve(int argc, char **argv) __asm__("__wrap_main");

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void *answer_all(void *share)
{
    long *own_times = share;
    void *worker = worker_open();

    for (long i = 0; i < per_thread; i++) {
        long start = now();

        if (!worker_answer(worker, (unsigned)(own_times - times + i)))
            abort();
        own_times[i] = now() - start;
    }
    return NULL;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int serve(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    long requests = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    pthread_t threads[MOST_THREADS];

    if (count < 1 || count > MOST_THREADS || requests < count || requests > MOST_REQUESTS)
        return 2;
    per_thread = requests / count;
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, answer_all, &times[i * per_thread]) != 0)
            return 1;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    qsort(times, (size_t)(count * per_thread), sizeof *times, compare_times);
    printf("%ld\n", times[count * per_thread * 99 / 100]);
    return 0;
}
