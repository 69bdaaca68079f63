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

/* A function is recognized by any of three signs: its id if it is global, its name and file if it
 * is static, and its name and control flow if it has moved to another file. */
enum { SIGN_ID, SIGN_FILE, SIGN_FLOW, SIGN_COUNT };

void function_signs(uint64_t id, const char *symbol, const char *file, uint64_t hash,
                    uint64_t signs[SIGN_COUNT]);

#endif
