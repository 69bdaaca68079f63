/* Summing profiles. It belongs to the model because reading a folder already needs it. */
#ifndef HONE_PROFILE_MERGE_H
#define HONE_PROFILE_MERGE_H

#include "profile/profile.h"

/* Whether the two kinds of counts can be added at all. */
bool profile_compatible(const Profile *total, const Profile *more, Error *error);

/* Adds `more` to `total`. Unless memory runs out, a failure leaves `total` as it was. */
bool profile_merge(Profile *total, const Profile *more, Error *error);

/* Likewise for counts from an older build: functions that `total` has in another version are
 * left out, and counted in *superseded if they ran. */
bool profile_merge_older(Profile *total, const Profile *older, size_t *superseded, Error *error);

#endif
