/* A hot loop with rare turns, code that runs once, an indirect call and a division.
 *
 * router ROUNDS [SKEW] */
#include <stdio.h>
#include <stdlib.h>

#define OPAQUE __attribute__((noinline))

static volatile unsigned total, divisor = 8;

OPAQUE static void local(unsigned packet)
{
    total += packet % divisor;
}

OPAQUE static void remote(unsigned packet)
{
    for (unsigned hop = 0; hop < 3 + packet % 5; hop++)
        total ^= hop;
}

OPAQUE static void lost(unsigned packet)
{
    if (packet & 1024)
        total -= 1;
}

OPAQUE static void set_up(void)
{
    for (unsigned i = 0; i < 20; i++)
        total += i;
}

static void (*volatile route)(unsigned);

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    unsigned packet = 1, skew = argc > 2 ? (unsigned)strtol(argv[2], NULL, 10) : 2;

    set_up();
    for (long i = 0; i < rounds; i++) {
        packet = packet * 1664525 + 1013904223;
        route = i % 50000 == 7 ? lost : (packet >> 8) % skew ? local : remote;
        route(packet);
        if ((packet >> 12) % 100 == 0)
            total += 2;
    }
    printf("%u\n", total);
    return 0;
}
