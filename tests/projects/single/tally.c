/* Known counts: `churn` is static and loops 1000 times; one pointer leads 75 times to `usual`
 * and 25 times to `unusual`, which is static too; `idle` runs only on request. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

volatile int total;
void (*volatile step)(void);

OPAQUE static void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        if (i % 4)
            total += i;
#ifdef EDITED
        if (total == -7)
            puts("negative");
#endif
    }
}

OPAQUE void usual(void)
{
    total += 3;
}

OPAQUE static void unusual(void)
{
    total ^= 5;
}

OPAQUE void idle(int rounds)
{
    for (int i = 0; i < rounds; i++)
        total += i % 7;
}

int main(int argc, char **argv)
{
    const char *request = argc > 1 ? argv[1] : "";

    churn(1000 + (argc > 5));
    for (int i = 0; i < 100; i++) {
        step = i % 4 ? usual : unusual;
        step();
    }
    if (strcmp(request, "idle") == 0)
        idle(argc * 1000);
    if (strcmp(request, "die") == 0)
        raise(SIGKILL);
    printf("%d\n", total);
    return strcmp(request, "fail") == 0 ? 3 : 0;
}
