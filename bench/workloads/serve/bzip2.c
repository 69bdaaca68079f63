#include "serve.h"

#include <bzlib.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINES = 20, ROOM = 4096 };

static const char line_format[] = "10.0.%u.%u \"GET /shop?id=%u\" 200\n";

void *worker_open(void)
{
    return malloc(ROOM);
}

int worker_answer(void *worker, unsigned request)
{
    char text[ROOM];
    unsigned size = 0, packed_size = ROOM;

    for (unsigned i = request; i < request + LINES; i++)
        size += (unsigned)snprintf(text + size, sizeof text - size, line_format, i % 7, i % 251,
                                   i * 7919);
    return BZ2_bzBuffToBuffCompress(worker, &packed_size, text, size, 1, 0, 0) == BZ_OK;
}
