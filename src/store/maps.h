/* The maps of builds, on their way into and out of the store. */
#ifndef HONE_STORE_MAPS_H
#define HONE_STORE_MAPS_H

#include "format/bundle.h"
#include "store/store.h"

/* These add to `bundle` what it lacks. The first takes the maps of the binaries and objects that
 * made the profile. Some tools drop LLVM's build ids, so if it finds none of those, it takes the
 * newest instrumented build's; a map is used only where names and hashes agree. */
bool store_gather_maps(Store *store, const Profile *profile, Bundle *bundle, Error *error);
/* The maps of a build, with GCC's notes on the objects that were up to date in it. */
bool store_gather_build(Store *store, int64_t build, Bundle *bundle, Error *error);

/* After that: the profile that it was optimized with, which repairs its bursts, and that one's
 * maps.
 */
bool store_gather_prior(Store *store, int64_t build, Bundle *bundle, Error *error);

/* Within a transaction. Adds to *added the number of builds of which anything was new. */
bool store_import_maps(Store *store, const Bundle *bundle, size_t *added, Error *error);

/* This store's number for a build that was imported, or 0. */
bool store_find_import(Store *store, const BundledBuild *build, int64_t *id, Error *error);
/* The newest build that made any of the profile's binaries or objects, or 0. */
bool store_find_build_of(Store *store, const Profile *profile, int64_t *build, Error *error);

#endif
