#include "shared.h"

#include <cstdlib>
#include <stdexcept>

int (*volatile indirect)(const int *, bool) = scaled;

int other_file(int round)
{
    return scaled(&round, true) + indirect(&round, round % 8 == 0);
}

void may_throw(int round)
{
    if (round == 500)
        throw std::runtime_error("halfway");
}

void may_exit(int round)
{
    if (round == 990)
        std::exit(0);
}
