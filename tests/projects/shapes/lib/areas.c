#include "shapes.h"

static long square(long size)
{
    return clamp(size * size);
}

static long triangle(long size)
{
    long area = 0;

    while (size > 0)
        area += size--;
    return area;
}

Area *area_of(int kind)
{
    return kind % 50 ? square : triangle;
}
