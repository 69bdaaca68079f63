#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

static long total;

void rare(long x)
{
    total ^= x;
}

void common(long x)
{
    total += x;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10000;

    for (long i = 0; i < rounds; i++)
        common(dispatch(operations[i % 50 == 0], i));
    printf("%ld\n", total);
    return 0;
}
