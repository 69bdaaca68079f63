/* The blend's edges are worked out from the workloads' own, since rounded counters would imply
 * zeros where code ran. */
#include "analysis/consensus_shared.h"

#include "profile/block_graph.h"
#include "profile/flow.h"

#include <math.h>

static const double price_of_polled = 30, price_of_fixed = 1000, grains_in_count = 64;

/* A polled branch that ends a loop changes its own block's count, so this takes a few rounds. */
enum { ROUNDS = 4 };

typedef struct {
    Hearing *hearing;
    BlockGraph graph;
    const int64_t **edges; /* each voter's, or NULL */
    double *counts;
    double *odds; /* of each edge, in its block */
    bool *polled; /* for each block */
} Blend;

static bool expand_voters(Blend *blend)
{
    Hearing *hearing = blend->hearing;
    Arena *arena = &hearing->scratch;
    Flow flow;

    for (size_t voter = 0; voter < hearing->voters.count; voter++) {
        if (!hearing->records[voter])
            continue;
        if (!flow_expand(arena, hearing->mapped,
                         hearing->records[voter]->counters[COUNTERS_FLOW].items, NULL, &flow) ||
            (flow_has_negative(&flow) && !flow_repair(arena, &flow)))
            return false;
        hearing->blocks[voter] = flow_blocks(arena, &flow);
        if (!hearing->blocks[voter])
            return false;
        blend->edges[voter] = flow.edges;
        for (size_t i = 0; i < hearing->mapped->edges.count; i++)
            blend->counts[i] += hearing->voters.items[voter].factor * (double)flow.edges[i];
    }
    return true;
}

static void poll_block(Blend *blend, uint32_t block)
{
    Hearing *hearing = blend->hearing;
    size_t ways = 0, at = 0;
    double count = 0;

    EACH_OUT (&blend->graph, block, i) {
        ways += blend->counts[i] > 0;
        count += blend->counts[i];
    }
    EACH_OUT (&blend->graph, block, i)
        blend->odds[i] = count > 0 ? blend->counts[i] / count : 0;

    double *tallies = ways > 1 ? hearing_tallies(hearing, ways) : NULL;
    for (size_t voter = 0; tallies && voter < hearing->voters.count; voter++)
        EACH_OUT (&blend->graph, block, i)
            if (blend->counts[i] > 0)
                tallies[at++] = blend->edges[voter] ? hearing->voters.items[voter].factor *
                                                          (double)blend->edges[voter][i]
                                                    : 0;

    const double *shares = hearing_poll(hearing, CONFLICT_BRANCH, block, tallies, ways);
    blend->polled[block] = shares;
    EACH_OUT (&blend->graph, block, i)
        if (shares && blend->counts[i] > 0)
            blend->odds[i] = *shares++;
}

/* Passes the calls down by the odds. A loop keeps the trips that it has in `flow`. */
static void propagate(Blend *blend, const Flow *flow)
{
    const BlockGraph *graph = &blend->graph;

    for (size_t rank = graph->first; rank < flow->function->block_count; rank++) {
        uint32_t block = graph->order[rank];
        double entered = 0, entered_before = 0, before = 0;

        if (block < BLOCK_FIRST)
            continue;
        EACH_IN (graph, block, i) {
            before += (double)flow->edges[i];
            entered_before += block_graph_leads_back(graph, i) ? 0 : (double)flow->edges[i];
            entered += block_graph_leads_back(graph, i) ? 0 : blend->counts[i];
        }
        EACH_OUT (graph, block, i)
            blend->counts[i] =
                blend->odds[i] * (entered_before > 0 ? before * entered / entered_before : before);
    }
}

static bool fit(const Blend *blend, Flow *flow, FlowPrice *prices)
{
    for (size_t i = 0; i < flow->function->edges.count; i++) {
        uint32_t from = flow->function->edges.items[i].from;

        flow->edges[i] = (int64_t)consensus_round(blend->counts[i]);
        prices[i] = !flow->edges[i] || from == BLOCK_ENTRY
                        ? (FlowPrice){price_of_fixed, 0}
                        : (FlowPrice){blend->polled[from] ? price_of_polled : 1,
                                      blend->counts[i] / grains_in_count};
    }
    return flow_fit(&blend->hearing->scratch, flow, prices);
}

bool consensus_settle_edges(Hearing *hearing)
{
    const MappedFunction *mapped = hearing->mapped;
    Arena *arena = &hearing->scratch;
    size_t count = mapped->edges.count, known = hearing->conflicts->count;
    Blend blend = {.hearing = hearing,
                   .edges = (const int64_t **)arena_alloc(arena, hearing->voters.count,
                                                          sizeof(const int64_t *)),
                   .counts = arena_alloc(arena, count, sizeof(double)),
                   .odds = arena_alloc(arena, count, sizeof(double)),
                   .polled = arena_alloc(arena, mapped->block_count, sizeof(bool))};
    Flow flow = {mapped, arena_alloc(arena, count, sizeof(int64_t))};
    FlowPrice *prices = arena_alloc(arena, count, sizeof *prices);

    if (arena->exhausted || !block_graph_make(arena, mapped, &blend.graph) ||
        !expand_voters(&blend))
        return false;
    for (uint32_t block = BLOCK_FIRST; block < mapped->block_count; block++)
        poll_block(&blend, block);

    bool ok = fit(&blend, &flow, prices);
    for (int round = 0; ok && hearing->conflicts->count > known && round < ROUNDS; round++) {
        propagate(&blend, &flow);
        ok = fit(&blend, &flow, prices);
    }
    if (ok)
        flow_project(&flow, hearing->function->counters[COUNTERS_FLOW].items);
    return ok && (hearing->settled = flow_blocks(arena, &flow)) != NULL;
}
