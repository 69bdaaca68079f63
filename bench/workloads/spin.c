/* spin STEPS: work in proportion to STEPS, with branches and memory traffic like real code's. */
#include <stdint.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static volatile uint32_t table[1 << 16];
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    uint64_t state = 1;

    for (long i = 0; i < steps; i++) {
        state = state * 6364136223846793005U + 1;
        if (state >> 63)
            table[state >> 20 & 0xffff]++;
        else
            table[state >> 30 & 0xffff] ^= (uint32_t)i;
    }
    return 0;
}
