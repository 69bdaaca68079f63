/* One profile from many runs: gathered, blended and repaired. */
#ifndef HONE_WORKFLOW_MERGE_RUNS_H
#define HONE_WORKFLOW_MERGE_RUNS_H

#include "workflow/fleet.h"
#include "workflow/rectify.h"

typedef struct {
    MergeMethod method;
    size_t runs, idle, workloads, outliers, conflicts;
    int64_t onto;
    size_t other_builds;
    CarryShares shares;
    Repair repair;
} Merging;

/* Fills the empty `total`. */
bool merge_runs(Store *store, const MergeRequest *request, Profile *total, Merging *merging,
                Error *error);

typedef struct {
    const char *path;
    double weight;
} WeightedPath;

typedef ARRAY(WeightedPath) WeightedPaths;

/* Likewise for files and folders, taken as `hone add` would, but each as often as it is named.
 * `store` only lends its maps. Adds to *skipped the files that could not be read, which are an
 * error unless `skip_bad`. */
bool merge_files_as_runs(Store *store, const WeightedPaths *inputs, bool skip_bad,
                         const MergeRequest *request, Profile *total, Merging *merging,
                         size_t *skipped, Error *error);

#endif
