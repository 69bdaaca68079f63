/* Settling one function of a blend. False means that an arena is exhausted. */
#ifndef HONE_ANALYSIS_CONSENSUS_SHARED_H
#define HONE_ANALYSIS_CONSENSUS_SHARED_H

#include "analysis/poll.h"

typedef struct {
    Arena *arena, *blend_arena, scratch;
    Voters voters;
    const double *least;
    Conflicts *conflicts;

    size_t index;
    Function *function;
    const MappedFunction *mapped; /* may be NULL */
    const Function **records;     /* each voter's; may be NULL */
    const uint64_t **blocks;      /* each voter's counts of blocks, where it has a record */
    const uint64_t *settled;      /* the blend's */
} Hearing;

/* Room for a ballot's counts, and after them its shares. NULL when the arena is exhausted. */
double *hearing_tallies(Hearing *hearing, size_t ways);
/* Holds a poll, and lists it if it is a conflict. Returns its shares, or NULL. `block` is
 * BLOCK_ENTRY if the place is not known. */
const double *hearing_poll(Hearing *hearing, ConflictKind kind, uint32_t block, double *tallies,
                           size_t ways);
/* To the nearest, but not to zero. */
uint64_t consensus_round(double count);

bool consensus_settle_edges(Hearing *hearing);
/* Leaves exhaustion in the scratch arena. */
void consensus_settle_values(Hearing *hearing);

#endif
