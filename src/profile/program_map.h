/* What a compiler made of one source file: the functions that a profile's counters belong to. */
#ifndef HONE_PROFILE_PROGRAM_MAP_H
#define HONE_PROFILE_PROGRAM_MAP_H

#include "profile/profile.h"

typedef struct {
    const char *name, *file;
    uint64_t id, hash;
    uint32_t line_checksum;
    size_t counter_count;
} MappedFunction;

/* A zeroed ProgramMap is empty. */
typedef struct {
    Arena arena;
    uint32_t version, stamp;
    ARRAY(MappedFunction) functions;
} ProgramMap;

/* Gives names and files to the functions of one unit. */
bool program_map_name_functions(const ProgramMap *map, Profile *profile, size_t unit, Error *error);
void program_map_free(ProgramMap *map);

#endif
