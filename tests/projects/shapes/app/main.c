#include "shapes.h"

#include <stdio.h>

long reduce(long value);

int main(void)
{
    long total = 0;

    for (int i = 0; i < 20000; i++)
        total += area_of(i)(i % 100) + scramble(i) + reduce(i);
    printf("%ld\n", total);
    return 0;
}
