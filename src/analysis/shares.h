/* What S hits in N random samples say of a cost. With a flat prior, its share X of the time is
 * Beta(S+1, N-S+1), and removing it gives the speedup 1/(1-X). From Dunlavy, "A Case Study of
 * Performance Tuning", section 2.2. */
#ifndef HONE_ANALYSIS_SHARES_H
#define HONE_ANALYSIS_SHARES_H

#include "analysis/statistics.h"

/* The mass inside each interval. The two tails are equal. */
#define SHARE_CREDIBILITY 0.9

typedef struct {
    Estimate share;   /* its value is the mode, S/N */
    Estimate speedup; /* its value is the median */
    double mean_share;
    double mean_speedup; /* infinite when S = N */
} ShareEstimate;

/* `samples` is at least 1 throughout. */
ShareEstimate share_estimate(size_t hits, size_t samples);
/* The second share less the first, by a normal approximation. */
Estimate share_change(size_t hits_before, size_t samples_before, size_t hits, size_t samples);
/* A cost of this share would have been seen twice with the chance SHARE_CREDIBILITY. */
double share_maybe_unseen(size_t samples);
/* On average. */
double samples_to_see_twice(double share);

#endif
