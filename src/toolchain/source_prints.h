/* GCC's notes give each block only its lines, so its fingerprint is made from their text. */
#ifndef HONE_TOOLCHAIN_SOURCE_PRINTS_H
#define HONE_TOOLCHAIN_SOURCE_PRINTS_H

#include "profile/program_map.h"

/* Gives blocks to each function whose file can be read. Exhaustion is left for arena_check().
 * Returns whether the text that it read seems to define an ifunc. */
bool source_prints_add(ProgramMap *map, const UnitPaths *paths);

#endif
