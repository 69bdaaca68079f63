/* Taking the maps of a build that was made elsewhere into the store. */
#ifndef HONE_TOOLCHAIN_ADOPT_H
#define HONE_TOOLCHAIN_ADOPT_H

#include "store/maps.h"

/* Reads a .hone file, or the map in a binary, and checks the maps. Any other file, and a binary
 * without a map, leaves the bundle empty. */
bool adopt_read(const char *path, Bundle *bundle, Error *error);
/* Checks the maps of builds that came from elsewhere, and the profiles that they were built with.
 */
bool adopt_check(const Bundle *bundle, Error *error);
/* Reads counts that came from elsewhere into an empty profile, and checks their names. */
bool adopt_read_counts(const ProfileFiles *files, Profile *profile, Error *error);
/* In a transaction of its own. Adds to *added the number of builds that were new. */
bool adopt_save(Store *store, const Bundle *bundle, size_t *added, Error *error);

#endif
