/* One vote of the workloads, on which way a branch or a call goes. */
#ifndef HONE_ANALYSIS_POLL_H
#define HONE_ANALYSIS_POLL_H

#include "analysis/consensus.h"

typedef struct {
    Voters voters;
    const double *least; /* for each voter: how often it must have come here to have a say */
    size_t ways;
    const double *counts; /* voter by voter, each way's, with its factor applied */
    bool may_even_out;    /* whether any shares at all are possible, and not just mixtures */
} Ballot;

/* False if no two voters lean different ways, or the arena is exhausted. Otherwise it fills the
 * sides and the winner, and each way's share of the outcome. */
bool poll_hold(Arena *arena, const Ballot *ballot, Conflict *conflict, double *shares);

#endif
