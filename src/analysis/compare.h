/* How far one profile is from another, by the measures of Wu et al. ("Simple Profile
 * Rectifications Go a Long Way") and Saxena's Manhattan distance. docs/comparing.md defines them.
 */
#ifndef HONE_ANALYSIS_COMPARE_H
#define HONE_ANALYSIS_COMPARE_H

#include "analysis/pairing.h"

typedef struct {
    const char *name;
    size_t functions[2]; /* in the reference and in the other; one may be NO_FUNCTION */
    double shares[2];
    double other_code, same_code;
    bool context_sensitive;
} FunctionDifference;

/* A zeroed one is empty. */
typedef struct {
    Arena arena;
    double weighted_accuracy, unweighted_accuracy, coverage, consistency, overlap, spearman;
    double other_code, same_code; /* the two parts of the Manhattan distance */
    size_t shared, unpaired[2], changed;
    ARRAY(FunctionDifference) functions; /* those that differ, the most first */
} ProfileDifference;

bool profiles_compare(const Profile *reference, const Profile *other, ProfileDifference *difference,
                      Error *error);
void profile_difference_free(ProfileDifference *difference);

#endif
