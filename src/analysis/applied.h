/* How much of a profile reached compiled code. */
#ifndef HONE_ANALYSIS_APPLIED_H
#define HONE_ANALYSIS_APPLIED_H

#include "profile/profile.h"

/* What became of a function's counts. Where compiles disagree, the later value wins. */
typedef enum {
    FATE_UNSEEN,
    FATE_CHANGED, /* compiled, with other control flow */
    FATE_CARRIED, /* the same, but they were matched to it */
    FATE_APPLIED,
} Fate;

enum { MISSES_NAMED = 5 };

typedef struct {
    const char *function;
    double share;
    Fate fate;
} Miss;

typedef struct {
    double share; /* exact or carried */
    double carried, lost_to_changes;
    size_t functions_applied, functions_missed; /* of those that ran */
    size_t functions_carried;                   /* of those applied */
    Miss hottest[MISSES_NAMED];
    size_t hottest_count;
} Applied;

/* `fates` has an entry for each of the profile's functions. */
Applied applied_measure(Arena *arena, const Profile *profile, const Fate *fates);

#endif
