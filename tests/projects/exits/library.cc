#include "shared.h"

int step(int n)
{
    return fold(n) + twice(n + 1);
}
