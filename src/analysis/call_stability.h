/* How well one profile's calls predict another's: section 4 of the paper of call_shapes.c. */
#ifndef HONE_ANALYSIS_CALL_STABILITY_H
#define HONE_ANALYSIS_CALL_STABILITY_H

#include "analysis/calls.h"

typedef struct {
    double first_same, order_same, l2;
} Agreement;

/* Of sites, or of messages. Each weighs the mean of its shares of the sends in common. */
typedef struct {
    size_t common, only[2];
    double common_share[2]; /* of each profile's sends */
    Agreement weighted, unweighted;
    double rank_correlation; /* NaN if there is none */
} Stability;

typedef struct {
    const CallSite *sites[2];
    const Receivers *receivers[2];
    double weight;
} ChangedSite;

/* A zeroed one is empty. */
typedef struct {
    Arena arena;
    Stability sites, messages;
    ARRAY(ChangedSite) changed; /* in their first receiver; the hottest first */
} CallComparison;

bool calls_compare(const Calls *const calls[2], CallComparison *comparison, Error *error);

#endif
