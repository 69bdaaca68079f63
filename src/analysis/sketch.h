/* A few hundred of a profile's counters, from which its Manhattan distance to another can be told
 * without reading either. Each counter draws a lot that is the same in all profiles, and is kept if
 * its count over its lot is among the largest: Duffield, Lund and Thorup's priority sampling. So
 * the hot ones are always there, and the rest are a fair sample that two profiles share. */
#ifndef HONE_ANALYSIS_SKETCH_H
#define HONE_ANALYSIS_SKETCH_H

#include "profile/profile.h"

typedef struct {
    uint32_t key;
    float count;
} SketchEntry;

typedef struct {
    SketchEntry *entries; /* by key */
    size_t count;
    float total;
    float threshold; /* a count below this is kept with the chance count / threshold */
} Sketch;

/* These leave exhaustion for arena_check(). */
Sketch sketch_of_profile(Arena *arena, const Profile *profile);
/* Of the sum of two profiles that have no function in common. */
Sketch sketch_join(Arena *arena, const Sketch *a, const Sketch *b);
/* The version 1, the total, the threshold, and each key and count, in 32 bits each. */
Bytes sketch_encode(Arena *arena, const Sketch *sketch);
/* False for other bytes, such as a later version's. */
bool sketch_decode(Arena *arena, Bytes bytes, Sketch *sketch);

/* From 0 to 2. */
double sketch_distance(const Sketch *a, const Sketch *b);

#endif
