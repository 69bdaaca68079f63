/* What a compiler made of one source file: the functions that a profile's counters belong to. */
#ifndef HONE_PROFILE_PROGRAM_MAP_H
#define HONE_PROFILE_PROGRAM_MAP_H

#include "profile/profile.h"

/* Blocks 0 and 1 are the function's entry and exit. */
typedef struct {
    uint32_t from, to;
    bool counted; /* it lies outside the spanning tree; counters follow the order of these edges */
    bool fake;    /* stands for a call that may not return */
} MappedEdge;

typedef struct {
    uint32_t block, line;
    const char *file;
} MappedLine;

typedef struct {
    const char *name, *file;
    uint64_t id, hash;
    uint32_t line, last_line, line_checksum, block_count;
    size_t counter_count;
    ARRAY(MappedEdge) edges;
    ARRAY(MappedLine) lines;
} MappedFunction;

/* A zeroed ProgramMap is empty. */
typedef struct {
    Arena arena;
    uint32_t version, stamp;
    ARRAY(MappedFunction) functions;
} ProgramMap;

/* Gives names and places to the functions of one unit. */
bool program_map_name_functions(const ProgramMap *map, Profile *profile, size_t unit, Error *error);
void program_map_free(ProgramMap *map);

#endif
