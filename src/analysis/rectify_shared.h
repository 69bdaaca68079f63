/* What the parts of rectification have in common. False means exhausted memory, unless there is an
 * Error. */
#ifndef HONE_ANALYSIS_RECTIFY_SHARED_H
#define HONE_ANALYSIS_RECTIFY_SHARED_H

#include "analysis/rectify.h"
#include "profile/flow.h"

#include <math.h>

/* One function that ran in either profile. */
typedef struct {
    Function *sample;
    const Function *prior;        /* NULL unless it ran there */
    const MappedFunction *mapped; /* may be NULL */
    double weight, prior_weight;
    double allowance; /* what the sample may have missed of it, in the sample's counts */
} Subject;

typedef struct {
    Arena arena;
    Profile *sample;
    const Profile *prior;
    Profile respelled; /* the prior, if it had to take the sample's paths */
    ARRAY(Subject) subjects;
    Table sample_ids; /* by the prior's id, where the two differ: the sample's function */
    double weight, prior_weight;
    double burst_length; /* in counts; 1 without bursts */
    double from_prior;   /* of the result's counts */
    Rectification *result;
} Rectifier;

/* A function's counts while they are worked on: those of its edges or, with no map, its counters.
 * All are on the result's scale, except the prior's. */
typedef struct {
    Arena *arena;
    const MappedFunction *mapped;
    size_t count;
    int64_t *seen, *prior;
    double *estimate;
    size_t *tie; /* the same number, not 0, for counts that are to stay equal */
    const uint64_t *seen_blocks, *prior_blocks, *blocks; /* NULL with no map */
    double scale;                                        /* of one count of the sample */
    double sample_factor, prior_factor; /* turn each profile's counts into its part of the result */
} Draft;

/* rectify_subjects.c. Gives the sample a blank record for each function that only the prior has. */
bool rectify_find_subjects(Rectifier *rectifier, const RectifyRequest *request, Error *error);

/* rectify_evidence.c */
bool rectify_judge_taking(Rectifier *rectifier, Taking assumed);
void rectify_share_out(Rectifier *rectifier);
/* From 0 to 1: how much of the function's shape is better taken from the prior. */
double rectify_trust_in_prior(const Subject *subject);

/* rectify_equalities.c */
typedef struct {
    uint64_t prior, count;
    size_t index;
} Member;

/* Those whose prior count is not 0, in the order of that and then of their own. */
Member *rectify_sort_members(Arena *arena, const uint64_t *prior, const uint64_t *counts,
                             size_t *count);
size_t rectify_group_end(const Member *members, size_t count, size_t start);
/* Whether chance can explain the difference, when each observation is worth `grain`. */
bool rectify_within_noise(double a, double b, double grain);
bool rectify_keep_equalities(Rectifier *rectifier, Draft *draft);

/* rectify_graph.c */
bool rectify_fit_counters(Draft *draft, const uint64_t *counters);
bool rectify_fill_in_structure(Rectifier *rectifier, Draft *draft);

/* rectify_values.c. Exhaustion is left in the arenas. */
void rectify_values(Rectifier *rectifier, const Subject *subject, const Draft *draft);

bool rectify_by_paper(Rectifier *rectifier, Arena *scratch, const Subject *subject);
bool rectify_by_flow(Rectifier *rectifier, Arena *scratch, const Subject *subject);

/* Rounds, but never to 0. */
static inline uint64_t rectify_round(double count)
{
    return count <= 0 ? 0 : count < 1 ? 1 : count < 0x1p60 ? (uint64_t)llround(count) : 1ULL << 60;
}

static inline Counters counters_of(const Function *function)
{
    return function->counters[COUNTERS_FLOW];
}

#endif
