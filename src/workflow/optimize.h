/* `hone optimize`: build, train, rebuild, check, time, and keep the fastest. */
#ifndef HONE_WORKFLOW_OPTIMIZE_H
#define HONE_WORKFLOW_OPTIMIZE_H

#include "timing/paired.h"
#include "workflow/snapshot.h"

typedef struct {
    const char *build, *clean; /* shell commands; `clean` may be NULL */
    Words runs, checks;
    bool skip_lto;
    double budget; /* seconds for each comparison */
    const Progress *progress;
} OptimizeRequest;

typedef enum { VARIANT_PLAIN, VARIANT_PGO, VARIANT_PGO_LTO, VARIANT_COUNT } VariantKind;

typedef struct {
    const char *command;
    Comparison comparison;
} Check;

typedef struct {
    const char *name;
    Build build;
    Snapshot snapshot;
    bool built;
    bool timed; /* against the plain build, on runs that took no part in choosing it */
    Comparison comparison;
    ARRAY(Check) checks;
    const char *dropped; /* why it is out, or NULL */
    bool rejected;       /* it behaved differently */
} Variant;

/* A zeroed Optimization is empty. */
typedef struct {
    Arena arena;
    Variant variants[VARIANT_COUNT];
    VariantKind kept;
    VariantKind measured; /* the one whose speedup is reported; plain if none got that far */
    const char *profile_path, *logs;
} Optimization;

/* If it fails after the plain build, that build is put back. */
bool optimize(Store *store, const OptimizeRequest *request, Optimization *result, Error *error);
void optimization_free(Optimization *result);

#endif
