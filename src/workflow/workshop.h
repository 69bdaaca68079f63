/* Building a project in several ways, one after another in its own folder, and leaving one of them
 * in place. `hone optimize` and `hone study` share it. */
#ifndef HONE_WORKFLOW_WORKSHOP_H
#define HONE_WORKFLOW_WORKSHOP_H

#include "base/guard.h"
#include "workflow/trials.h"

#define TRAINING_LABEL "train"
#define COPIES_SUFFIX "-copies"

typedef struct {
    Store *store;
    const OptimizeRequest *request;
    const Progress *progress;
    Optimization *result;
    Arena *arena;
    Trials trials;
    const char *scratch;
    Profile profile; /* for the optimized variants */
    Bundle taken;    /* the recipe that the profile came from, if the run is resumed */
    Bolt bolt;
    Table plain_data;       /* see workflow/side_products.h */
    int64_t built_ns;       /* when the last build ended */
    bool keeps_copies;      /* the scratch folder is to stay */
    bool reproducible;      /* a build that was made again had the same bytes */
    const char *last_begun; /* the name of the build that last touched the project */
    bool broken;            /* that build failed, and left the project half made */
    Guard guard;            /* puts the plain build back if Hone is killed */
} Workshop;

/* `name` starts those of its folders in the store. workshop_close() follows even a failure. */
bool workshop_open(Workshop *workshop, const char *name, Store *store,
                   const OptimizeRequest *request, Optimization *result, Error *error);
/* Unless `ok`, puts the plain build back, and says so in the error. */
void workshop_close(Workshop *workshop, bool ok, Error *error);

BuildRequest workshop_request(Workshop *workshop, const Variant *variant);
/* `request` brings the mode and the profile. `snapshot` may be NULL. */
bool workshop_build(Workshop *workshop, const char *name, BuildRequest request, Build *build,
                    Snapshot *snapshot, Error *error);
/* These also note what the workloads do on it. The second is for one that is in place already. */
bool workshop_build_plain(Workshop *workshop, Error *error);
bool workshop_take_plain(Workshop *workshop, Error *error);
/* With an instrumented build in place: runs a workload, stores its counts, and adds them to `sum`
 * unless that is NULL. */
bool workshop_count(Workshop *workshop, size_t index, Sum *sum, Error *error);
/* After a failed build, makes the project whole again, since a workload may run the build system,
 * as `make check` does. */
bool workshop_mend(Workshop *workshop, Error *error);
/* After that: runs the workloads with the plain programs swapped in, and fails if they still reach
 * instrumented code. */
bool workshop_check_swapping(Workshop *workshop, Error *error);
bool workshop_install(Workshop *workshop, VariantKind kind, Error *error);

#endif
