/* The one way to add up profiles. The result does not depend on the order of the inputs, nor on how
 * they were split among sums, and memory grows only with the functions and values that are new.
 *
 * An input that is refused leaves the sum as it was. After ERROR_MEMORY it can only be freed. */
#ifndef HONE_PROFILE_SUM_H
#define HONE_PROFILE_SUM_H

#include "base/progress.h"
#include "profile/batch.h"
#include "profile/traces.h"

/* A zeroed Sum is empty. */
typedef struct {
    Profile head;
    const char *first_input;
    Catalog catalog;
    Batch batch;
    TraceSample traces;
    Totals largest_counts;   /* GCC's sum_max, for each unit */
    Table known_ids;         /* for sum_add_older() */
    size_t known_id_entries; /* how many entries that covers */
} Sum;

/* For readers: fill the batch, then end it. `input` names it in messages and must last till then.
 * sum_end() adds the batch if `sound`, forgets it otherwise, and returns whether it was added. */
Batch *sum_begin(Sum *sum, const char *input);
bool sum_end(Sum *sum, bool sound, Weight weight, const Progress *progress, Error *error);

bool sum_add_profile(Sum *sum, const Profile *profile, const char *input, Weight weight,
                     Error *error);
/* For counts from an older build: functions that the sum has in another version are left out, and
 * counted in *superseded if they ran. */
bool sum_add_older(Sum *sum, const Profile *older, const char *input, Weight weight,
                   size_t *superseded, Error *error);
bool sum_absorb(Sum *sum, const Sum *other, Error *error);

/* Rounds the totals into a sorted profile, which must be empty, and frees the sum either way. */
bool sum_finish(Sum *sum, const Progress *progress, Profile *profile, Error *error);
/* Fills the empty `copy` with the sum of one profile. */
bool sum_copy_profile(const Profile *profile, Profile *copy, Error *error);
void sum_free(Sum *sum);

#endif
