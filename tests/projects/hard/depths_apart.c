/* The parts of depths.c that only a link can inline. */
#include "depths.h"

long far_pong(long left, long value)
{
    if (value & 4)
        return far_ping(left, value + 3);
    noise = 1;
    return value & 1 ? far_ping(left, value * 3) : far_ping(left, value + 1);
}

long far_byte(Reader *reader)
{
    ++*reader->bytes;
    return *reader->at & 1 ? *reader->at++ : noise;
}

long far_number(Reader *reader)
{
    long number = 0;

    do
        number = number << 7 | *reader->at, ++*reader->bytes;
    while (*reader->at++ & 128);
    return number;
}

long far_step(long left, long value)
{
    long result = far_descend(left, value);

    return result & 2 ? result / 3 : result + noise;
}
