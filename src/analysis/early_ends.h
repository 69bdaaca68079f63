/* LLVM's counters take it that every call returns. Where exit(), longjmp() or an exception ended a
 * function early, the counts that are worked out from them are off. */
#ifndef HONE_ANALYSIS_EARLY_ENDS_H
#define HONE_ANALYSIS_EARLY_ENDS_H

#include "profile/program_map.h"

/* A function of a profile, and how often it made a call that does not return. */
typedef struct {
    const Function *function;
    const MappedFunction *mapped;
    uint64_t leaps;
} Runner;

typedef ARRAY(Runner) Runners;

/* For each of the map's functions, whether it calls, by any path, a runner that leapt. NULL when
 * the arena is exhausted. */
bool *early_ends_find(Arena *arena, const ProgramMap *map, const Runners *runners);

#endif
