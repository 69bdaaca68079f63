#include "engine.h"

static long twice(long x)
{
    return 2 * x;
}

static long negated(long x)
{
    return -x;
}

operation operations[] = {twice, negated};

__attribute__((noinline)) static long classify(long x)
{
    if (x % 10 == 0) {
        rare(x);
    } else {
        common(x);
        common(x + 1);
    }
    return x + 7;
}

long dispatch(operation apply, long x)
{
    common(x + 2);
    return apply(x) + classify(x);
}
