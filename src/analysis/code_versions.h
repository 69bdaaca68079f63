/* Choosing the functions that get a version for each workload, and writing their records. */
#ifndef HONE_ANALYSIS_CODE_VERSIONS_H
#define HONE_ANALYSIS_CODE_VERSIONS_H

#include "analysis/map_index.h"
#include "base/text.h"

/* The functions of a workload on which it conflicts with another. */
typedef struct {
    const char *name;
    const Profile *conflicting;
    double weight; /* of all its functions */
} VersionSource;

/* A zeroed one is empty. */
typedef struct {
    Profile records; /* as abi/versions.h names them; its arena holds the rest */
    Words workloads; /* none if versions are not worth it */
    Words functions;
    size_t over_budget;
    double growth; /* of the program's instructions */
    /* For the workload with the most: the share of its counts that `profile` has going another way
     * in those functions, and in those over the budget too. */
    double against, against_in_all;
} VersionPlan;

/* The most growth: a share of the program, or so many instructions if that is more. */
typedef struct {
    double share, instructions;
} VersionBudget;

#define USUAL_VERSION_BUDGET ((VersionBudget){0.1, 4000})

bool versions_plan(const Profile *profile, const ProgramMap *map, const VersionSource *sources,
                   size_t count, VersionBudget budget, VersionPlan *plan, Error *error);

#endif
