/* All that a report tells, gathered from the store or from the files that were named. */
#ifndef HONE_WORKFLOW_DOSSIER_H
#define HONE_WORKFLOW_DOSSIER_H

#include "analysis/call_stability.h"
#include "api/handles.h"
#include "base/json.h"
#include "pause/findings.h"
#include "workflow/applied_build.h"
#include "workflow/workloads.h"

/* The second bounds the store's workloads that are shown singly, and the profiles whose calls are
 * compared pair by pair. */
enum { MOST_PROFILES = 32, MOST_PARTS = 8 };

typedef struct {
    Words inputs; /* none stands for the store */
    bool values;  /* keep the arguments in recordings */
    const Progress *progress;
} DossierRequest;

typedef enum {
    ORIGIN_FILE,
    ORIGIN_RUNS,     /* the sum of all the store's runs, as they were measured */
    ORIGIN_APPLIED,  /* by the newest build, in a store without runs */
    ORIGIN_WORKLOAD, /* these two are parts of that sum */
    ORIGIN_LABEL,
} Origin;

/* A program map, and what helps to find the files that it names. */
typedef struct {
    ProgramMap map;
    Words folders;        /* where its builds ran */
    Words object_folders; /* where they put objects, and so may have run a compiler */
    int64_t time;         /* of the newest of those builds, or 0 */
} Program;

typedef struct {
    const char *name;
    Origin origin;
    hone_profile *profile;
    Program *program; /* parts share that of the whole */
    Calls calls;
    size_t runs;  /* of the store, that it is the sum of */
    bool carried; /* some ran code that has been edited since, where its counts are estimates */
} Exhibit;

typedef struct {
    const Exhibit *exhibits[2];
    CallComparison comparison;
} CallPair;

typedef struct {
    const char *path;
    Recording recording;
    Findings findings;
} PauseExhibit;

/* A zeroed Dossier is empty. It must not move. */
typedef struct {
    Arena arena;
    const DossierRequest *request;
    const char *store_folder;  /* NULL unless the store is reported */
    Words notes;               /* on what was left out */
    json_t *verdict, *studies; /* as the commands wrote them; may be NULL */
    AppliedBuild applied;
    Runs runs;
    Exhibit exhibits[MOST_PROFILES];
    size_t exhibit_count;
    MergeRequest merging;
    Survey survey;     /* may be empty */
    Words compared;    /* the names of two or more profiles, or none */
    double *distances; /* between those, row by row */
    ARRAY(CallPair) call_pairs;
    ARRAY(PauseExhibit *) pauses;
} Dossier;

/* Fails if there is nothing to report. */
bool dossier_gather(Store *store, const DossierRequest *request, Dossier *dossier, Error *error);
void dossier_free(Dossier *dossier);

bool exhibit_is_part(const Exhibit *exhibit);

#endif
