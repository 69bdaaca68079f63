/* Text files as people save them: with or without a byte-order mark, in UTF-8 or UTF-16, with any
 * line ending, and with stray spaces around the lines. */
#ifndef HONE_BASE_LINES_H
#define HONE_BASE_LINES_H

#include "base/buffer.h"

typedef struct {
    Bytes rest;
    size_t number; /* of the line last given */
} Lines;

bool lines_are_utf16(Bytes text);
/* The arena holds the text if it must be converted. Exhaustion is left for arena_check(). */
Lines lines_over(Arena *arena, Bytes text);
/* The next line without the spaces around it. False at the end. */
bool lines_next(Lines *lines, Bytes *line);
Bytes bytes_trim(Bytes text);

#endif
