#ifndef HONE_ANALYSIS_SYMBOLS_H
#define HONE_ANALYSIS_SYMBOLS_H

#include "base/arena.h"

/* A profile's name for a function as a programmer would write it: "work (src/a.c)". */
const char *readable_name(Arena *arena, const char *name);

#endif
