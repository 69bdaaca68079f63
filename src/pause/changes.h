/* How two recordings differ. Lines move as code is edited, so all but lines are compared. */
#ifndef HONE_PAUSE_CHANGES_H
#define HONE_PAUSE_CHANGES_H

#include "pause/findings.h"

typedef struct {
    const Finding *finding; /* from either side */
    size_t hits_before, hits;
    Estimate change; /* in its share */
} Change;

typedef ARRAY(Change) Changes;

/* Largest first. Exhaustion is left for arena_check(). */
Changes changes_between(Arena *arena, const Findings *before, const Findings *after);
/* Whether its interval leaves out zero. */
bool change_is_clear(const Change *change);

#endif
