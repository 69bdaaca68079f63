/* `hone optimize`: build, train, rebuild, check, time, and keep the fastest. */
#ifndef HONE_WORKFLOW_OPTIMIZE_H
#define HONE_WORKFLOW_OPTIMIZE_H

#include "base/json.h"
#include "base/server.h"
#include "timing/metric.h"
#include "timing/paired.h"
#include "workflow/behavior.h"
#include "workflow/library_symbols.h"

/* Four times as many rounds halve the interval. */
enum { RESUME_BUDGET_FACTOR = 4 };

typedef struct {
    const char *build, *clean; /* shell commands; `clean` may be NULL */
    Words runs, checks;
    Server server; /* it may have no command */
    Metric metric;
    const char *output; /* for the recipe; may be NULL */
    bool full_effort, skip_lto;
    bool resume;   /* time the candidates that an unclear verdict left (workflow/undecided.h) */
    double budget; /* seconds for each comparison */
    const Progress *progress;
} OptimizeRequest;

typedef enum {
    VARIANT_PLAIN,
    VARIANT_PGO,
    VARIANT_PGO_LTO,
    VARIANT_BOLT,
    VARIANT_COUNT
} VariantKind;

typedef struct {
    const char *command;
    Comparison comparison;
} Check;

typedef struct {
    const char *name;
    Recipe recipe;
    Build build;
    Snapshot snapshot;
    bool built;
    bool timed; /* against the plain build, on runs that took no part in choosing it */
    Comparison comparison;
    const char *rival; /* the best before it, if they were timed; or NULL */
    Comparison trial;
    ARRAY(Check) checks;
    const char *dropped;     /* why it is out, or NULL */
    bool rejected;           /* it behaved differently */
    bool undecided;          /* it is out only because the timing was unclear */
    const char *recipe_path; /* of one that is, or was, undecided */
} Variant;

/* What was compared in one workload, beside its exit status. */
typedef struct {
    const char *command;
    ARRAY(Scope) products;
} WorkloadScope;

/* A zeroed Optimization is empty. */
typedef struct {
    Arena arena;
    Variant variants[VARIANT_COUNT];
    size_t variant_count;
    VariantKind kept;
    VariantKind measured; /* the one whose speedup is reported; plain if none got that far */
    ARRAY(WorkloadScope) scopes;
    ComparedLibraries libraries;
    bool output_compared;    /* some workload gave more to compare than its exit status */
    bool resumable;          /* the undecided candidates are in the store */
    json_t *earlier_verdict; /* of the run that this one resumes; may be NULL */
    const char *profile_path, *logs;
    const char *recipe_path; /* NULL with the plain build */
} Optimization;

/* If it fails after the plain build, that build is put back. */
bool optimize(Store *store, const OptimizeRequest *request, Optimization *result, Error *error);
void optimization_free(Optimization *result);

#endif
