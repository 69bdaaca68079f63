/* A wild count is one that no program counted: its memory or its file was damaged, or it wrapped
 * around. Compilers take hot and cold from the largest counts, so one such count would make all
 * other code cold.
 *
 * Size alone does not show it, since weights and fleets make sound counts of any size. Those come
 * with others like them. So a count is wild if it is huge and stands alone in its input, or if the
 * program had no time to reach it. */
#ifndef HONE_PROFILE_WILD_H
#define HONE_PROFILE_WILD_H

#include "base/progress.h"
#include "profile/batch.h"

/* No smaller count is wild just for standing alone. At a billion a second it takes 20 hours, and
 * most addresses are above it. */
#define LEAST_WILD_COUNT (UINT64_C(1) << 46)
/* With more evidence against it, a count may be wild from here: a minute in a tight loop. */
#define LEAST_DOUBTFUL_COUNT (UINT64_C(1) << 36)

/* A count stands alone if it is this many times the next. */
enum { WILD_GAP = 4096 };

/* What no counter reaches in that time, for a profile's `count_limit`. */
uint64_t wild_limit(double seconds);

/* Two quick tests, which nearly every input passes. */
bool counts_are_small(const uint64_t *counts, size_t count);
bool wild_is_possible(const Batch *batch);
/* The first function that has a wild count, or NULL. */
const Function *wild_find(const Profile *profile);
/* Removes each function that has one, sets `lost_wild`, and says so in `warnings`, which the arena
 * gets. False when memory runs out. */
bool wild_leave_out(Profile *profile, Arena *arena, Words *warnings);
/* The same for a whole input, whose name leads each warning. It ends the `count_limit`. */
bool wild_screen(Profile *profile, const char *input, const Progress *progress, Error *error);
/* For a reader that has left out a function by itself. Exhaustion is left for arena_check(). */
void wild_warn(Arena *arena, Words *warnings, const char *function, uint64_t count);

#endif
