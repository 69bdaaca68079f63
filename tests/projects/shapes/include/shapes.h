#ifndef SHAPES_H
#define SHAPES_H

typedef long Area(long size);

Area *area_of(int kind);
long scramble(long value);

/* Each file that uses this gets a static function whose path is the header's. */
__attribute__((noinline, unused)) static long clamp(long value)
{
    while (value > 1000)
        value /= 3;
    return value;
}

#endif
