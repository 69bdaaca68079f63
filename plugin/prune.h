/* Pruning counters. The updates of each function are sorted into runs, which always execute
 * together, and each run updates one slot, or none if its count is the sum of others'. See
 * abi/pruned.h.
 *
 * It comes after all optimization. Earlier it would gain more, but change what is inlined, and so
 * the counts of functions that count only where they are. */
#ifndef HONE_PLUGIN_PRUNE_H
#define HONE_PLUGIN_PRUNE_H

#include "ir.h"

#define LLVM_COUNTERS_SECTION "__llvm_prf_cnts"
#define NO_RUN SIZE_MAX

typedef struct {
    Values updates;      /* the first comes before the others */
    ARRAY(size_t) forks; /* the blocks that it ends in, where those branch */
    size_t parent;       /* a run whose count includes this one's, or NO_RUN */
    Block arm;           /* with a parent: where it starts */
    bool is_sum;         /* of the runs whose parent it is */
} Run;

typedef ARRAY(Run) Runs;

/* Turns the updates that it can into those of updates.h, with a constant number and counter. */
void prune_lift(Arena *arena, Value function);
/* A parent comes before the runs that it sums. */
Runs runs_find(Arena *arena, Value function);

#endif
