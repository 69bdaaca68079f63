/* The store's runs as workloads, each with one profile in the terms of one build. */
#ifndef HONE_WORKFLOW_FLEET_H
#define HONE_WORKFLOW_FLEET_H

#include "analysis/consensus.h"
#include "analysis/grouping.h"
#include "store/runs.h"
#include "toolchain/owners.h"
#include "workflow/versions.h"

typedef enum { MERGE_SUM, MERGE_SCALED, MERGE_CONSENSUS } MergeMethod;

/* For the store, and for `hone optimize`. docs/benchmarks.md compares them. */
#define USUAL_METHOD MERGE_CONSENSUS
/* Between the profiles of one workload. */
#define USUAL_DISTANCE 0.4

typedef struct {
    const char *label;
    double weight;
} LabelWeight;

typedef struct {
    RunFilter filter;
    const Table *only; /* the ids of the runs to take, of those that pass the filter; may be NULL */
    int64_t onto;      /* a build, or 0 for the newest that has selected runs */
    MergeMethod method;
    OutlierRule outliers;
    double distance; /* 0 for the usual one */
    ARRAY(LabelWeight) label_weights;
    double half_life;          /* in seconds; 0 for none */
    const double *run_weights; /* by the run's id; may be NULL */
    Store *maps;               /* has the maps that the runs' store lacks; may be NULL */
    Bundle *workloads;         /* receives what code versions need; may be NULL */
    bool one_kind;             /* a run of another is an error, and not just left out */
    bool as_sampled;
    const Progress *progress;
} MergeRequest;

/* One run of the program: the runs of one process tree, label and period, for the program and its
 * libraries together. */
typedef struct {
    const Run *runs;
    size_t count;
    double weight; /* by its label and age */
    double stake;  /* what it brings to its workload's share of the blend */
} Sitting;

typedef struct {
    Profile profile; /* the sum of its runs, each times a whole number */
    ARRAY(size_t) members;
    double stake;    /* the sum of theirs */
    double counts;   /* as they were measured */
    uint64_t bursts; /* 0 if any run was exact */
    bool has_own_build, is_outliers;
    bool is_remnant; /* most of it was of code that has changed, so it shows no kind of run */
} Cluster;

/* A zeroed Fleet is empty. */
typedef struct {
    Arena arena;
    const MergeRequest *request;
    Sitting *sittings;
    Member *members; /* one for each sitting */
    size_t count;
    double usual_size;
    Table caps;               /* by a run's id: for its wild function, or 0 to leave that out */
    bool multiplied;          /* runs went in with different weights */
    ARRAY(Cluster) workloads; /* the greatest stake first; just one unless by consensus */

    size_t runs;         /* that went in */
    size_t idle;         /* that did not, for want of counts */
    bool sampled;        /* some that went in are sampled */
    int64_t onto;        /* 0 if the build is not known */
    size_t other_builds; /* whose runs are among them */
    CarryShares shares;  /* of those runs, where they had maps */
    Profile model;       /* has every function of the build `onto` */
    Bundle maps;         /* of that build */
    Owners owners;       /* of the functions in the builds of all the runs */

    Voter *voters; /* one for each workload; these two are set by fleet_blend() */
    Conflicts conflicts;
} Fleet;

const char *merge_method_name(MergeMethod method);

/* Warns of what no longer fits. */
bool fleet_gather(Store *store, const MergeRequest *request, Fleet *fleet, Error *error);
/* Fills the empty `total`, which has as many counts as the runs together. */
bool fleet_blend(Fleet *fleet, Profile *total, Error *error);
void fleet_free(Fleet *fleet);

/* Fails unless the store has that build, and a map of it. */
bool gather_maps_of_build(Store *store, int64_t build, Bundle *maps, Error *error);

#endif
