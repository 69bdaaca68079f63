/* Built twice, with another NAME each time. */
#include "work.h"

#ifndef NAME
#define NAME in_library
#endif

APART void NAME(double seconds)
{
    spin(seconds);
    STAY(1);
}

void enter(double seconds)
{
    NAME(seconds);
    STAY(2);
}
