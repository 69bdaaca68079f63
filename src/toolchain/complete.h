/* Completing fresh counts with what the store knows of their builds. */
#ifndef HONE_TOOLCHAIN_COMPLETE_H
#define HONE_TOOLCHAIN_COMPLETE_H

#include "base/progress.h"
#include "profile/profile.h"
#include "store/store.h"

/* Gives GCC's objects their names and paths, and restores the flow of counters that threads raced
 * on. Leaves alone any profile that did not come straight from a program. */
bool complete_counts(Store *store, const Progress *progress, Profile *profile, Error *error);

#endif
