/* Profiles of different builds: finding their maps, and putting one in the other's terms. */
#ifndef HONE_WORKFLOW_VERSIONS_H
#define HONE_WORKFLOW_VERSIONS_H

#include "analysis/carry.h"
#include "store/maps.h"

/* From `path` if that is a .hone file, and otherwise from the store. `path` may be NULL. */
bool maps_of_profile(Store *store, const char *path, const Profile *profile, Bundle *maps,
                     Error *error);

/* Replaces `older` by its counts in the terms of `onto`; see carry_profile(). It stays as it is,
 * and so do the shares, unless both have maps and are different builds of one program. */
bool carry_onto_maps(Profile *older, const Bundle *older_maps, const Profile *onto,
                     const Bundle *onto_maps, bool drop_removed, CarryShares *shares, Error *error);

/* A profile, and the file that it was read from or NULL. */
typedef struct {
    Profile *profile;
    const char *path;
} ReadProfile;

/* Both steps. Functions that `onto` lacks are kept. */
bool carry_across_builds(Store *store, ReadProfile older, ReadProfile onto, CarryShares *shares,
                         Error *error);

#endif
