/* Which function of one profile is which of another. */
#ifndef HONE_ANALYSIS_PAIRING_H
#define HONE_ANALYSIS_PAIRING_H

#include "profile/profile.h"

#define NO_FUNCTION SIZE_MAX

typedef struct {
    size_t *partners[2]; /* for each profile's functions: the index in the other, or NO_FUNCTION */
    size_t changed;      /* functions of the first that the second has only in another version */
} Pairing;

/* Pairs functions with the same identity and control flow, also where they were compiled in another
 * folder. False when the arena is exhausted. */
bool pair_functions(Arena *arena, const Profile *const profiles[2], Pairing *pairing);

/* Of the name, the control flow and the file without its folders: it survives renaming. */
uint64_t function_loose_key(const Profile *profile, const Function *function);

#endif
