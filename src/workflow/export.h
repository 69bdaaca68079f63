/* What a machine without the store needs of it, in one file. */
#ifndef HONE_WORKFLOW_EXPORT_H
#define HONE_WORKFLOW_EXPORT_H

#include "workflow/merge_runs.h"

/* A zeroed Export is empty. */
typedef struct {
    Merging merging; /* with no runs, the file is of the build `onto` alone */
    Profile profile;
    Bundle bundle;
    double mapped; /* the share of the counts whose functions can be carried */
} Export;

/* Takes the merged runs and their maps. `maps_only`, or a store without runs, gives the maps of its
 * newest build, and the profile that it was optimized with, for another store to add that build's
 * runs to. */
bool export_gather(Store *store, const MergeRequest *request, bool maps_only, Export *result,
                   Error *error);
void export_free(Export *result);

#endif
