/* Runs of instrumented and sampled programs. */
#ifndef HONE_STORE_RUNS_H
#define HONE_STORE_RUNS_H

#include "store/store.h"

typedef struct {
    int64_t id;
    int64_t build;       /* 0 when it is not known */
    const char *label;   /* may be NULL */
    const char *command; /* or the file that was added */
    const char *host;
    int64_t time; /* seconds since 1970 */
    double seconds;
    int status;
    const char *kind;
    size_t functions;
    double weight;
    int64_t profile;
    const char *origin;   /* what tells the file that was added from all others, or NULL */
    bool live;            /* that file was still being counted in */
    const char *build_id; /* of the binary, in hexadecimal, or NULL */
    bool sampled;
    double rate; /* the share of the time that bursts were set to take */
    int64_t bursts;
} Run;

typedef ARRAY(Run) Runs;

/* A member that is 0 or NULL selects everything. */
typedef struct {
    int64_t build;
    const char *label;
    bool by_build; /* list the newest build's runs first, and each build's newest first */
} RunFilter;

/* Within a transaction. Replaces the run with its id, or adds it if that is 0. Fills in the id and
 * what the profile tells: from `kind` to `profile`, and the sampling. */
bool store_put_run(Store *store, Run *run, Profile *profile, Error *error);
/* Likewise for a run that has just ended on this host, in a transaction of its own. */
bool store_add_run(Store *store, Run *run, Profile *profile, Error *error);
bool store_label_run(Store *store, int64_t id, const char *label, Error *error);
/* The id is 0 if no run has that origin. */
bool store_find_run(Store *store, Arena *arena, const char *origin, Run *run, Error *error);
/* Oldest first. */
bool store_list_runs(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error);

#endif
