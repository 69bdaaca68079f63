/* One profile from the store's runs, in the terms of one build. */
#ifndef HONE_WORKFLOW_MERGE_RUNS_H
#define HONE_WORKFLOW_MERGE_RUNS_H

#include "store/runs.h"
#include "workflow/rectify.h"
#include "workflow/versions.h"

typedef struct {
    RunFilter filter;
    int64_t onto; /* a build, or 0 for the newest that has selected runs */
    bool as_sampled;
    const Progress *progress;
} MergeRequest;

typedef struct {
    size_t runs;
    int64_t onto;        /* 0 if the build is not known */
    size_t other_builds; /* whose runs are among them */
    CarryShares shares;  /* of those runs, where they had maps */
    Repair repair;
} Merging;

/* Fills the empty `total`, warning of what no longer fits. */
bool merge_runs(Store *store, const MergeRequest *request, Profile *total, Merging *merging,
                Error *error);
/* Fails unless the store has that build, and a map of it. */
bool gather_maps_of_build(Store *store, int64_t build, Bundle *maps, Error *error);

#endif
