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
    const char *origin;   /* what tells it, or the file that was added, from all others */
    bool live;            /* that file was still being counted in */
    const char *build_id; /* of the binary, in hexadecimal, or NULL */
    bool sampled;
    double rate; /* the share of the time that bursts were set to take */
    int64_t bursts;
    double real_rate; /* the share that was counted; 1 for exact counts */
} Run;

typedef ARRAY(Run) Runs;
typedef ARRAY(int64_t) RunIds;

/* Leaves exhaustion for arena_check(). */
void run_ids_add(Arena *arena, RunIds *ids, int64_t id);

/* A member that is 0 or NULL selects everything. */
typedef struct {
    int64_t build;
    const char *label, *host;
    int64_t since, until; /* seconds since 1970; `until` itself is too late */
    int64_t after_run;    /* only for listing */
    bool by_build;        /* list the newest build's runs first */
    bool with_covered;    /* list a run even if a listed one has its counts; see ingredients.h */
} RunFilter;

bool run_filter_selects(const RunFilter *filter);

/* Fills in what the profile tells: from `kind` to `weight`, and the sampling. */
bool store_pack_run(Arena *arena, Run *run, Profile *profile, PackedProfile *packed, Error *error);
/* The same, for a profile that was read from `files`, which are in the store's own formats. */
bool store_pack_run_files(Arena *arena, Run *run, const Profile *profile, const ProfileFiles *files,
                          PackedProfile *packed, Error *error);
/* Within a transaction. Replaces the run with its id, or adds it if that is 0. Fills in the id and
 * `profile`. */
bool store_put_run(Store *store, Run *run, const PackedProfile *packed, Error *error);
/* For a run that has just ended on this host: fills in the host, the time and the origin, and
 * makes the run its profile's only ingredient. */
bool run_identify(Arena *arena, Run *run, Profile *profile, Error *error);
/* After that: packs and puts it, in a transaction of its own. */
bool store_add_run(Store *store, Run *run, Profile *profile, Error *error);
/* Within a transaction. */
bool store_remove_run(Store *store, const Run *run, Error *error);
bool store_label_run(Store *store, int64_t id, const char *label, Error *error);
/* Empty if the profile has none. */
bool store_get_sketch(Store *store, Arena *arena, int64_t profile, Bytes *sketch, Error *error);
/* The id is 0 if no run has that origin. */
bool store_find_run(Store *store, Arena *arena, const char *origin, Run *run, Error *error);
/* Likewise by its id. */
bool store_get_run(Store *store, Arena *arena, int64_t id, Run *run, Error *error);
/* The id of the one that was stored last, or 0. */
bool store_find_last_run(Store *store, int64_t *id, Error *error);
/* Oldest first. */
bool store_list_runs(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error);

#endif
