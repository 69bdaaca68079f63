#include "hard.h"

#include <string.h>

Wide turn(Wide wide, unsigned by)
{
    Wide turned = {{0}};

    wide.cells[1] += by;
    memcpy(turned.cells, wide.cells, by % WIDE_CELLS * sizeof(unsigned));
    return turned;
}

unsigned double_it(unsigned value)
{
    return value * 2 + 1;
}

static unsigned halve_it(unsigned value)
{
    return value % 2 ? value : value / 2;
}

Step *choose_step(unsigned round)
{
    return round % 4 ? double_it : halve_it;
}
