/* A function without the blocks that only pass control on. Placing counters adds such blocks, so
 * the skeleton is the same before and after, and wherever the counters went. */
#ifndef HONE_PROFILE_SKELETON_H
#define HONE_PROFILE_SKELETON_H

#include "profile/block_graph.h"

#define NO_LINK SIZE_MAX

typedef struct {
    const MappedFunction *function;
    /* Its edges are the links: paths from one kept block to the next. Blocks keep their numbers. */
    MappedFunction linked;
    BlockGraph graph; /* of the links */
    bool *kept;
    size_t *link_of; /* for each of the function's edges */
} Skeleton;

/* Whether the map says what its blocks do, which the functions below need. */
bool mapped_has_fingerprints(const MappedFunction *function);
/* The fingerprint together with the anchors. */
uint64_t mapped_block_digest(const MappedFunction *function, uint32_t block);

/* False when the arena is exhausted. */
bool skeleton_make(Arena *arena, const MappedFunction *function, Skeleton *skeleton);
/* Equal for two compiles of the same code, wherever it stood. Exhaustion is left for arena_check().
 */
uint64_t mapped_shape(Arena *arena, const MappedFunction *function);

#endif
