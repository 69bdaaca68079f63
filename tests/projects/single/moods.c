/* A program whose time and output depend on how it was built, so that every verdict of
 * `hone optimize` can be brought about. It sleeps rather than works, to be steady on a busy
 * machine.
 *
 * moods PLAIN_MS OPTIMIZED_MS [QUIRK] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The test's compiler script defines this as 1 when it is handed a profile. */
#ifndef OPTIMIZED
#define OPTIMIZED 0
#endif

int main(int argc, char **argv)
{
    const char *quirk = argc > 3 ? argv[3] : "";
    long milliseconds = argc > 2 ? strtol(argv[1 + OPTIMIZED], NULL, 10) : 0;

    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
    if (strcmp(quirk, "output") == 0)
        printf("%d\n", OPTIMIZED);
    if (strcmp(quirk, "varying") == 0)
        printf("%ld\n", (long)getpid());
    return OPTIMIZED && strcmp(quirk, "status") == 0;
}
