/* `hone study`: the experiment of Wu et al., "Simple Profile Rectifications Go a Long Way", on the
 * user's own program. */
#ifndef HONE_WORKFLOW_STUDY_H
#define HONE_WORKFLOW_STUDY_H

#include "analysis/rectify.h"
#include "workflow/optimize.h"

/* A rate keeps the gain if it gives this much of the exact profile's. */
#define STUDY_KEPT_SHARE 0.9

typedef enum { SAMPLED_IN_BURSTS, SAMPLED_UNIFORMLY, SAMPLING_WAYS } SamplingWay;
typedef enum { STUDY_RAW, STUDY_RECTIFIED, STUDY_FORMS } StudyForm;
typedef enum { RESUME_IF_SAME, RESUME_ALWAYS, RESUME_NEVER } Resumption;
typedef ARRAY(double) Rates;

typedef struct {
    OptimizeRequest project;    /* its runs are sampled and timed, and its checks train */
    Rates rates[SAMPLING_WAYS]; /* of the time, or of the instructions; ascending */
    RectifyMethod method;
    uint64_t seed;
    Resumption resumption;
} StudyRequest;

/* A profile, against the exact one, and the build from it against the plain one. */
typedef struct {
    double weighted_accuracy, unweighted_accuracy, coverage, consistency, overlap;
    Estimate speedup;
} Outcome;

typedef struct {
    double rate;
    uint64_t counts, bursts;
    Outcome forms[STUDY_FORMS];
} StudyPoint;

typedef struct {
    ARRAY(StudyPoint) points;
    /* Spearman's, of the raw profiles: for weighted and then unweighted accuracy. NaN if undefined.
     */
    double rate_with_accuracy[2], accuracy_with_speedup[2];
    double lowest_rate[STUDY_FORMS]; /* that keeps the gain; 0 if none does */
} StudySeries;

/* A zeroed Study is empty. */
typedef struct {
    Optimization builds;
    Outcome exact, training;
    bool gains; /* the exact profile's speedup is beyond doubt */
    StudySeries series[SAMPLING_WAYS];
    size_t resumed; /* timings that an earlier run had made */
    const char *folder;
} Study;

const char *sampling_way_name(SamplingWay way);
/* It leaves the plain build in place. */
bool study_run(Store *store, const StudyRequest *request, Study *study, Error *error);
/* Fills in what follows from the points. */
bool study_conclude(Study *study, Error *error);
void study_free(Study *study);

#endif
