/* Uniform sampling, simulated from an exact profile as in section 2.2 of Wu et al.: every
 * instruction is as likely to be sampled, and a sample counts for its block. So a large block gets
 * more than its due. */
#ifndef HONE_ANALYSIS_UNIFORM_H
#define HONE_ANALYSIS_UNIFORM_H

#include "profile/program_map.h"

/* Replaces the counts with those of a sample that takes `rate` of the instructions. The compiler
 * wants edges, so it gets the flow that best fits the blocks. Such a sampler sees no call targets
 * and no selects. Fails if the map has none of the functions. */
bool profile_sample_uniformly(Profile *profile, const ProgramMap *map, double rate, uint64_t seed,
                              Error *error);

#endif
