/* The workloads that a build may make versions for. */
#ifndef HONE_WORKFLOW_CODE_VERSIONS_H
#define HONE_WORKFLOW_CODE_VERSIONS_H

#include "analysis/code_versions.h"
#include "workflow/workloads.h"

/* Adds each workload's counts for the functions that have conflicts, if any do. */
bool versions_bundle(const Survey *survey, Bundle *bundle, Error *error);

/* Takes the workloads and maps of `exported`, or if that is NULL, of the store. */
bool versions_prepare(Store *store, const Profile *profile, const Bundle *exported,
                      VersionBudget budget, const Progress *progress, VersionPlan *plan,
                      Error *error);

#endif
