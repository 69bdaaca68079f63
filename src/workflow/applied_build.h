/* How much of its profile an earlier build applied, from the store's entries for its files. */
#ifndef HONE_WORKFLOW_APPLIED_BUILD_H
#define HONE_WORKFLOW_APPLIED_BUILD_H

#include "analysis/applied.h"
#include "store/builds.h"
#include "toolchain/unknown_code.h"

typedef struct {
    StoredBuild build; /* its id is 0 if no build applied a profile */
    size_t files;      /* sources whose outputs no later build has replaced; the rest is of those */
    size_t unprofiled;
    Applied applied;
    UnknownCode unknown;
} AppliedBuild;

bool applied_build_find_newest(Store *store, Arena *arena, AppliedBuild *found, Error *error);

#endif
