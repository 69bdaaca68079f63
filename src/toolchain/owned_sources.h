/* The sources of one compile, as the owners of namesakes (profile/namesakes.h). Both functions
 * leave exhaustion for arena_check(). */
#ifndef HONE_TOOLCHAIN_OWNED_SOURCES_H
#define HONE_TOOLCHAIN_OWNED_SOURCES_H

#include "toolchain/job.h"

/* The plugin's option that gives their paths, for the map. */
const char *owned_sources_option(const Job *job);
/* Fills the job's `owners` with those of the profile's tags that stand for its sources. */
void owned_sources_match(Job *job, const Words *tags);

#endif
