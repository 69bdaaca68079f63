/* Repairing a sparse profile with the help of an earlier one, the prior. docs/rectifying.md gives
 * both methods. */
#ifndef HONE_ANALYSIS_RECTIFY_H
#define HONE_ANALYSIS_RECTIFY_H

#include "profile/program_map.h"

/* A sample is enough to build from when it has missed no more than this share of the run. */
#define RECTIFY_MOST_MISSED 0.05

typedef enum { RECTIFY_FLOW, RECTIFY_PAPER } RectifyMethod;

/* How a profile's counts came about. */
typedef enum {
    TAKEN_UNKNOWN,
    TAKEN_EXACTLY,
    TAKEN_SINGLY,    /* each count by chance, or as good as that */
    TAKEN_IN_BURSTS, /* by Hone's runtime, which says how many there were */
} Taking;

typedef struct {
    RectifyMethod method;
    Taking assumed;        /* TAKEN_SINGLY yields to bursts that the profile tells of */
    bool unscaled;         /* keep the sample's scale, as others will be added to it */
    const ProgramMap *map; /* may lack any function, or hold those of other programs */
    const char *sample_name, *prior_name;
} RectifyRequest;

typedef struct {
    RectifyMethod method;
    Taking taken;
    uint64_t counts, bursts; /* of the sample */
    double missed;           /* an estimate of the share of the run in code that it did not see */
    double prior_share;      /* of the result's counts */
    uint64_t scale;          /* what one count of the sample became */

    /* Functions. */
    size_t functions, changed; /* that ran in either profile, and that came out different */
    size_t unmapped;           /* that were worked on counter by counter */
    size_t revived;            /* that only the prior saw */
    size_t balanced;           /* whose counters implied a negative count */
    size_t outdated;           /* that the prior has with other control flow */

    size_t zeros_filled; /* counters */
    size_t equalities;   /* groups of counts that were made equal again */
    size_t trip_counts;  /* loops that were given the prior's */
    size_t call_targets; /* that only the prior saw */
} Rectification;

const char *rectify_method_name(RectifyMethod method);
bool rectification_is_enough(const Rectification *rectification);

/* Changes `sample` in place. Profiles of different kinds or programs give ERROR_MISMATCH, and leave
 * it as it was. */
bool profile_rectify(Profile *sample, const Profile *prior, const RectifyRequest *request,
                     Rectification *result, Error *error);

#endif
