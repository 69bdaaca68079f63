/* Counters as counts of edges and blocks, and back. All that changes counts does it on edges and
 * then restores flow, since counters that are edited one by one imply negative counts.
 *
 * Results live in the arena, and false means that it is exhausted. */
#ifndef HONE_PROFILE_FLOW_H
#define HONE_PROFILE_FLOW_H

#include "profile/program_map.h"

typedef struct {
    const MappedFunction *function;
    int64_t *edges; /* as the function orders them; negative where the counters disagree */
} Flow;

/* `arrivals` may be NULL. For each block, it is how much more often counting began there than it
 * ended there. */
bool flow_expand(Arena *arena, const MappedFunction *function, const uint64_t *counters,
                 const int64_t *arrivals, Flow *flow);
bool flow_has_negative(const Flow *flow);
/* How often each block ran, or NULL. BLOCK_ENTRY has the number of calls. */
uint64_t *flow_blocks(Arena *arena, const Flow *flow);

/* Makes each block be left as often as it is entered, with the least relative change. An edge that
 * ran stays above zero, and gets a path from the entry that ran too. */
bool flow_repair(Arena *arena, Flow *flow);

/* What it costs to change an edge's count. */
typedef struct {
    double price; /* of each count, up to 10,000 */
    /* If not 0, the count is one of random events, each worth so many counts. A change then costs
     * the price times the likelihood that it loses, which is little within the noise. */
    double grain;
} FlowPrice;

/* flow_repair(), with a price for each edge. */
bool flow_fit(Arena *arena, Flow *flow, const FlowPrice *prices);
/* Likewise, but first of all the blocks are to have these counts, and those above zero stay so.
 * The edges' counts only settle what that leaves open. */
bool flow_fit_blocks(Arena *arena, Flow *flow, const uint64_t *blocks, double grain);

/* Writes the counters of the edges, and leaves those of selects. */
void flow_project(const Flow *flow, uint64_t *counters);

/* All three steps, for counters that lost updates to a race. Those that imply no negative count
 * stay as they are. */
bool flow_restore(Arena *arena, const MappedFunction *function, uint64_t *counters, bool *changed);

#endif
