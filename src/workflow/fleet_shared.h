/* The steps of fleet_gather(). */
#ifndef HONE_WORKFLOW_FLEET_SHARED_H
#define HONE_WORKFLOW_FLEET_SHARED_H

#include "workflow/fleet.h"

/* Lists the sittings, the newest build's first, and sorts them into *groups groups. */
bool fleet_list_members(Store *store, Fleet *fleet, size_t *groups, Error *error);

/* Finds the runs in which one function is out of all proportion, both to the rest of that run and
 * to itself in the build's other runs. Warns of each, and lists it in `caps`. */
bool fleet_find_wild(Store *store, Fleet *fleet, const Runs *runs, Error *error);
/* Caps or leaves out that function, if the run has one. */
bool fleet_cap_wild(const Fleet *fleet, const Run *run, Profile *profile, Error *error);

/* Fills `model` from one run of the build `onto`, or from its maps if it has none. Fills
 * `owners` too. */
bool fleet_find_model(Store *store, Fleet *fleet, Error *error);

/* `older` leaves out the functions that the sum has in another version. */
bool fleet_add(Sum *sum, const Profile *profile, bool older, Weight weight, size_t *superseded,
               Error *error);

#endif
