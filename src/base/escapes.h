/* The sequences by which a program steers a terminal, as ECMA-48 gives them. */
#ifndef HONE_BASE_ESCAPES_H
#define HONE_BASE_ESCAPES_H

#include "base/buffer.h"

typedef struct {
    size_t size;      /* 0 if no sequence starts here */
    bool is_control;  /* it starts with ESC [ */
    uint8_t command;  /* its last character; 0 for a string, such as a title or a link */
    size_t parameter; /* the first, or 0 */
} Escape;

/* One that is cut short ends with the text, or with its line. */
Escape escape_at(Bytes text, size_t at);

#endif
