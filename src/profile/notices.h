/* Warnings that many inputs have in common, each told once. */
#ifndef HONE_PROFILE_NOTICES_H
#define HONE_PROFILE_NOTICES_H

#include "base/arena.h"
#include "base/progress.h"

typedef struct {
    const char *text;    /* a constant */
    const char *example; /* of the inputs, the first by name; NULL until it is in a sum */
    size_t inputs;
} Notice;

typedef ARRAY(Notice) Notices;

/* Exhaustion is left for arena_check(). */
void notices_add(Arena *arena, Notices *notices, Notice notice);
void notices_tell(Notices *notices, const Progress *progress);

#endif
