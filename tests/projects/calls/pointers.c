#include <stdio.h>
#include <stdlib.h>

struct Device {
    int (*open)(int), (*read)(int);
};

static int from_disk(int n)
{
    return n + 1;
}
static int from_tape(int n)
{
    return n * 3;
}

struct Device devices[] = {{from_tape, from_disk}, {from_disk, from_tape}};

int main(int argc, char **argv)
{
    long sum = 0, tapes = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

    for (int i = 0; i < 10000; i++)
        sum += devices[i % 10 < tapes].read(i);
    printf("%ld\n", sum);
}
