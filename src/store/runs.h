/* Runs of instrumented programs. */
#ifndef HONE_STORE_RUNS_H
#define HONE_STORE_RUNS_H

#include "store/store.h"

typedef struct {
    int64_t id;
    int64_t build;     /* 0 when it is not known */
    const char *label; /* may be NULL */
    const char *command, *host;
    int64_t time; /* seconds since 1970 */
    double seconds;
    int status;
    const char *kind;
    size_t functions;
    double weight;
    int64_t profile;
} Run;

typedef ARRAY(Run) Runs;

/* A member that is 0 or NULL selects everything. */
typedef struct {
    int64_t build;
    const char *label;
} RunFilter;

/* Takes the build, label, command, seconds and status from `run`, and fills in the rest. */
bool store_add_run(Store *store, Run *run, Profile *profile, Error *error);
/* Oldest first. */
bool store_list_runs(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error);

/* Sums the selected runs onto the newest build among them, warning of what no longer fits. */
bool store_sum_runs(Store *store, RunFilter filter, const Progress *progress, Profile *total,
                    size_t *summed, Error *error);

#endif
