/* Finding the graph of a profile's function, wherever its file was compiled. */
#ifndef HONE_ANALYSIS_MAP_INDEX_H
#define HONE_ANALYSIS_MAP_INDEX_H

#include "profile/program_map.h"

typedef struct {
    const ProgramMap *map;
    Table functions;
} MapIndex;

/* `map` may be NULL. False when the arena is exhausted. */
bool map_index_make(Arena *arena, const ProgramMap *map, MapIndex *index);
/* NULL unless the map has it, with counters that are placed as the profile's are. */
const MappedFunction *map_index_find(const MapIndex *index, const Profile *profile,
                                     const Function *function);

#endif
