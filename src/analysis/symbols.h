#ifndef HONE_ANALYSIS_SYMBOLS_H
#define HONE_ANALYSIS_SYMBOLS_H

#include "base/arena.h"

/* A profile's name for a function as a programmer would write it: "work (src/a.c)". */
const char *readable_name(Arena *arena, const char *name);
/* What stays of a C++ symbol when its parameters change. Any other symbol is its own stem. */
const char *symbol_stem(Arena *arena, const char *symbol);
/* A readable name with as much of its template arguments left out as it takes to fit a list. */
const char *brief_name(Arena *arena, const char *readable);

#endif
