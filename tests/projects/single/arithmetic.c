/* Gives GCC a reason for each kind of value counter. Linking it in is enough to run it. */
#include <string.h>

static volatile unsigned divisor = 4, length = 8, result;
char source[64], target[64];

__attribute__((constructor)) static void compute(int argc)
{
    for (unsigned i = 0; i < 50; i++) {
        result += i % (divisor + (unsigned)argc - 1);
        memcpy(target + i % 2, source, length + (unsigned)argc);
    }
}
