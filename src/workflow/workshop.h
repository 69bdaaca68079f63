/* Building a project in several ways, one after another in its own folder, and leaving one of them
 * in place. `hone optimize` and `hone study` share it. */
#ifndef HONE_WORKFLOW_WORKSHOP_H
#define HONE_WORKFLOW_WORKSHOP_H

#include "workflow/trials.h"

#define TRAINING_LABEL "train"

typedef struct {
    Store *store;
    const OptimizeRequest *request;
    const Progress *progress;
    Optimization *result;
    Arena *arena;
    Trials trials;
    const char *scratch;
    Profile profile; /* for the optimized variants */
    Bolt bolt;
    const char *last_begun; /* the name of the build that last touched the project */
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
/* Also notes what the workloads do on it. */
bool workshop_build_plain(Workshop *workshop, Error *error);
/* With an instrumented build in place: runs a workload, stores its counts, and adds them to `sum`
 * unless that is NULL. */
bool workshop_count(Workshop *workshop, size_t index, Sum *sum, Error *error);
bool workshop_install(Workshop *workshop, VariantKind kind, Error *error);

#endif
