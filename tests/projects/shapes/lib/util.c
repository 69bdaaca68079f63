#include "shapes.h"

__attribute__((noinline)) static long helper(long value)
{
    while (value % 2 == 0 && value)
        value /= 2;
    return value;
}

long scramble(long value)
{
    return helper(value) + 1;
}
