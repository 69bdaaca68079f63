/* Saying what is wrong with a build, why, and what to do. */
#ifndef HONE_TOOLCHAIN_DIAGNOSE_H
#define HONE_TOOLCHAIN_DIAGNOSE_H

#include "toolchain/build.h"

/* For a build whose command failed: adds a hint if Hone's flags may be the cause. */
void diagnose_failure(const BuildRequest *request, Build *build, Error *error);

/* For a build whose command succeeded: warns of what weakens it, and fails if it did nothing of
 * use. `how_to_clean` finishes a sentence such as "to rebuild everything, ...". */
bool diagnose_success(const BuildRequest *request, Build *build, const char *how_to_clean,
                      Error *error);

#endif
