/* The counts of a graph of which only some are known, and all that follow from those. */
#ifndef HONE_ANALYSIS_PARTIAL_FLOW_H
#define HONE_ANALYSIS_PARTIAL_FLOW_H

#include "profile/program_map.h"

#define COUNT_UNKNOWN INT64_C(-1)

typedef struct {
    const MappedFunction *graph;
    int64_t *blocks, *edges; /* the second array follows the first */
} PartialFlow;

/* With no count known. These are false when the arena is exhausted. */
bool partial_flow_make(Arena *arena, const MappedFunction *graph, PartialFlow *flow);
/* Nothing is guessed: a count stays unknown if it could have two values, or if the counts around it
 * contradict each other. */
bool partial_flow_complete(Arena *arena, PartialFlow *flow);

#endif
