/* Spends known shares of its time in three parts, in a steady rhythm, and prints what they were.
 * Usage: parts SECONDS PERIOD SMALL_SHARE DOZING_SHARE */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double small, dozing, large;

APART static void small_part(double seconds)
{
    double start = now();

    while (now() < start + seconds)
        continue;
    small += now() - start;
}

APART static void dozing_part(double seconds)
{
    double start = now();

    usleep((useconds_t)(seconds * 1e6));
    dozing += now() - start;
}

APART static void large_part(double seconds)
{
    double start = now();

    while (now() < start + seconds)
        continue;
    large += now() - start;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;

    double start = now(), seconds = strtod(argv[1], NULL), period = strtod(argv[2], NULL);
    double small_share = strtod(argv[3], NULL), dozing_share = strtod(argv[4], NULL);

    while (now() < start + seconds) {
        small_part(period * small_share);
        dozing_part(period * dozing_share);
        large_part(period * (1 - small_share - dozing_share));
    }
    seconds = now() - start;
    printf("%f %f %f\n", small / seconds, dozing / seconds, large / seconds);
    return 0;
}
