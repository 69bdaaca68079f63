/* A program's output as a terminal shows it: no colours, and each state of a progress line as a
 * line of its own. */
#ifndef HONE_TIMING_SCREEN_H
#define HONE_TIMING_SCREEN_H

#include "base/buffer.h"

/* It starts with all but `output` zeroed. */
typedef struct {
    Bytes output;
    size_t at;
    Buffer line;        /* ends in a zero, which its size leaves out */
    Buffer offsets;     /* for each byte of the line, a size_t: where the output has it */
    size_t kept, saved; /* bytes of the line before the cursor, now and when it was saved */
} Screen;

/* False at the end, or if `line` is exhausted. */
bool screen_next_line(Screen *screen);
void screen_free(Screen *screen);

#endif
