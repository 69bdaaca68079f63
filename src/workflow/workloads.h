/* What the store's runs are made of, and whether the last build still suits them. */
#ifndef HONE_WORKFLOW_WORKLOADS_H
#define HONE_WORKFLOW_WORKLOADS_H

#include "workflow/fleet.h"

enum { MARKS_NAMED = 3 };

/* A function that sets a workload apart. */
typedef struct {
    const Function *function;
    double share, share_elsewhere;
} Mark;

typedef struct {
    const char *name;
    double share; /* of the blend */
    Mark marks[MARKS_NAMED];
    size_t mark_count;
    double distance; /* from the profile given to survey_place() */
} Portrait;

/* A zeroed Survey is empty. */
typedef struct {
    Fleet fleet;
    Profile blend;
    Portrait *portraits; /* one for each of the fleet's workloads but the outliers */
    size_t count;
    size_t nearest; /* after survey_place() */

    /* After survey_find_drift(). */
    int64_t built;     /* the newest build that applied a profile of this kind, or 0 */
    double drift;      /* the Manhattan distance of the blend from that profile */
    size_t runs_since; /* that build */
} Survey;

bool survey_make(Store *store, const MergeRequest *request, Survey *survey, Error *error);
/* Takes each profile for a workload of its own, which has no runs and is named by its path. They
 * must be of one kind and have counts, and are carried onto the first. */
bool survey_of_profiles(Store *store, const ReadProfile *profiles, size_t count, Survey *survey,
                        Error *error);
bool survey_find_drift(Store *store, Survey *survey, Error *error);
/* Finds the workload that a profile is nearest to. It may be replaced by its carried counts. */
bool survey_place(Store *store, Survey *survey, ReadProfile other, Error *error);
void survey_free(Survey *survey);

/* Manhattan's, from 0 to 2. */
bool profile_distance(const Profile *reference, const Profile *other, double *distance,
                      Error *error);

#endif
