/* Pruning counters. Until the end of optimization each of LLVM's updates is a call, as in sampled
 * code. Then the updates of each function are sorted into runs, which always execute together, and
 * each run updates one slot, or none if its count is the sum of others'. See abi/pruned.h. */
#ifndef HONE_PLUGIN_PRUNE_H
#define HONE_PLUGIN_PRUNE_H

#include "ir.h"

#define NO_RUN SIZE_MAX

typedef struct {
    Values
        updates; /* each adds one to a counter that is known; the first comes before the others */
    ARRAY(size_t) forks; /* the blocks that it ends in, where those branch */
    size_t parent;       /* a run whose count includes this one's, or NO_RUN */
    bool is_sum;         /* of the runs whose parent it is */
} Run;

typedef ARRAY(Run) Runs;

bool is_plain_update(Value instruction);
/* A parent comes before the runs that it sums. */
Runs runs_find(Arena *arena, Value function);

#endif
