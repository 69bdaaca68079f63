/* The steps of carrying one function. False means that the arena is exhausted. */
#ifndef HONE_ANALYSIS_CARRY_SHARED_H
#define HONE_ANALYSIS_CARRY_SHARED_H

#include "analysis/carry.h"
#include "profile/skeleton.h"

#define UNPAIRED UINT32_MAX

enum { OLD, NEW };

/* Things of the two versions, such as blocks, and which is which. */
typedef struct {
    uint32_t *partners[2];
    uint32_t *paired; /* the old ones, in the order in which they were paired */
    size_t paired_count;
    struct Entrant *entrants;
    size_t entrant_count;
} Pairs;

bool pairs_make(Arena *arena, size_t old_count, size_t new_count, Pairs *pairs);
void pairs_add(Pairs *pairs, uint32_t old_item, uint32_t new_item);
/* Enters an item for the next pairs_draw(), unless it is paired. Each may be entered once. */
void pairs_enter(Pairs *pairs, int side, uint32_t item, uint64_t key);
/* Where both sides entered equally many with a key, and at most `most`, pairs them in order. */
void pairs_draw(Pairs *pairs, size_t most);

typedef struct {
    Skeleton sides[2];
    Pairs blocks;
    bool by_anchors; /* both maps have them */
    /* Set by carry_edges(). */
    const uint64_t *counts[2];
} Match;

/* Both functions must have fingerprints. */
bool carry_match_blocks(Arena *arena, const MappedFunction *older, const MappedFunction *newer,
                        Match *match);
/* Whether it has a partner that does the very same. */
bool carry_block_is_kept(const Match *match, int side, uint32_t block);
/* Whether some blocks that were kept have changed places. */
bool carry_blocks_cross(const Match *match);
/* How much of one side's code the other still has, from 0 to 1. `counts` weighs its blocks, and may
 * be NULL. */
double carry_likeness(Arena *arena, const Match *match, int side, const uint64_t *counts);

/* Writes the new version's counters of edges. */
bool carry_edges(Arena *arena, Match *match, const uint64_t *old_counters, uint64_t *new_counters);
/* Fills in the rest of `carried`: selects, value sites and other counters. */
bool carry_sites(Arena *arena, const Match *match, const Function *source, Function *carried);

/* For each newer version, the index of the older one that it continues, or UNPAIRED. */
const uint32_t *carry_trace_lineage(Arena *arena, const Versions *older, const Versions *newer);

/* Whether the counters of one mean the same for the other, as far as the compiler can tell. */
bool versions_agree(const Version *a, const Version *b);
/* How closely two versions' files agree: 0 if they have different names. */
uint64_t versions_affinity(const Version *a, const Version *b);

#endif
