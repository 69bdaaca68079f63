/* Finding what a repair needs besides the sample: the program map, and the prior. */
#ifndef HONE_WORKFLOW_RECTIFY_H
#define HONE_WORKFLOW_RECTIFY_H

#include "analysis/rectify.h"
#include "store/store.h"

typedef struct {
    const char *prior_name; /* NULL if nothing was repaired */
    Rectification result;
} Repair;

/* Adds the maps that the store has of the builds that made either profile. */
bool maps_from_store(Store *store, const Profile *sample, const Profile *prior, ProgramMap *map,
                     Error *error);
/* From an instrumented or sampled binary, a .hone file, a .gcno, or the .gcno files in a folder. */
bool maps_from_path(const char *path, ProgramMap *map, Error *error);

/* If `sum` holds bursts, repairs it with the profile that its binary was built from. What stands in
 * the way of that is a warning, and leaves it as it was. */
bool rectify_stored_sum(Store *store, const Progress *progress, Profile *sum, Repair *repair,
                        Error *error);

#endif
