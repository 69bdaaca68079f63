/* How often the blocks and edges of the source ran. Both compilers inline and fold code before they
 * place counters, so some of that cannot be known, and is left unknown. */
#ifndef HONE_ANALYSIS_SOURCE_COUNTS_H
#define HONE_ANALYSIS_SOURCE_COUNTS_H

#include "analysis/map_index.h"
#include "analysis/partial_flow.h"

/* One function of the source, with all of its copies together. */
typedef struct {
    PartialFlow flow;
    uint8_t *marks;             /* a SourceMark for each block */
    int64_t (*ways)[2];         /* for each block, what the witnesses of its branch say */
    ARRAY(SourceBlock) callers; /* each only once */
    int64_t slack; /* how many calls may have ended early, each of which can put a count off */
    bool is_hidden, is_solved;
} SourceCounts;

typedef ARRAY(const SourceCounts *) SourceCountsList;

/* All that one profile says of the source. Exhaustion is left in the arena. */
typedef struct {
    Arena *arena;
    const Profile *profile;
    const MapIndex *index;
    ARRAY(SourceCounts) sources; /* these two are for Clang */
    Table source_index;
    Table inlined_lines; /* and these two for GCC */
    Table by_id;         /* the functions that ran */
} SourceCounter;

bool source_counter_make(Arena *arena, const Profile *profile, const MapIndex *index,
                         SourceCounter *counter);
/* The function's own source, and then what can be counted of those that were inlined into it. The
 * list is empty if the map lacks the function. */
SourceCountsList source_counts_in(SourceCounter *counter, const Function *function);

#endif
