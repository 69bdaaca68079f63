/* What a function's graph adds to its counts. */
#include "analysis/rectify_shared.h"

#include "profile/block_graph.h"

#include <math.h>

/* An edge that the prior never took opens when the counters are this many deviations apart. */
static const double deviations_to_open = 2;
/* In a block that only the sample saw: the most that goes to the ways that it did not see, and the
 * count from which their zeros are believed. */
static const double most_doubt = 0.25, conclusive_count = 20;
/* Compilers leave the edges that they guess to be likely without counters. */
static const double odds_of_uncounted = 4;

enum { DOUBT_PASSES = 3 };

/* From 0 for an edge that the prior always took, to 1 for one that it never did. */
static double surprise_of(const Draft *draft, size_t index)
{
    const MappedEdge *edge = &draft->mapped->edges.items[index];
    double passes = (double)draft->prior_blocks[edge->from];

    if (!draft->prior[index])
        return passes > 0 || edge->fake ? 1 : 0;
    return fmin(1, log10(passes / (double)draft->prior[index]) / 8);
}

/* Counters that were sampled one by one are separate measurements, which seldom agree. This finds
 * the flow that most likely gave them. Edges without counters are free, but for a toll that keeps
 * mere noise off those that the prior knows to be rare. */
bool rectify_fit_counters(Draft *draft, const uint64_t *counters)
{
    const MappedFunction *mapped = draft->mapped;
    FlowPrice *prices = arena_alloc(draft->arena, draft->count, sizeof *prices);
    Flow flow;

    if (!prices || !flow_expand(draft->arena, mapped, counters, NULL, &flow))
        return false;

    const uint64_t *rough = flow_blocks(draft->arena, &flow);
    if (!rough)
        return false;
    for (size_t i = 0; i < draft->count; i++) {
        const MappedEdge *edge = &mapped->edges.items[i];
        double toll = deviations_to_open * surprise_of(draft, i) /
                      sqrt((double)rough[edge->from] + deviations_to_open * deviations_to_open);

        draft->seen[i] =
            edge->counted ? (int64_t)rectify_round((double)flow.edges[i] * draft->scale) : 0;
        prices[i] = (FlowPrice){draft->seen[i] ? 1 : edge->counted + toll, draft->scale};
    }
    return flow_fit(draft->arena, &(Flow){mapped, draft->seen}, prices);
}

static void raise_with_ties(Draft *draft, size_t edge, double count)
{
    for (size_t i = 0; i < draft->count; i++)
        if (i == edge || (draft->tie[i] && draft->tie[i] == draft->tie[edge]))
            draft->estimate[i] = fmax(draft->estimate[i], count);
}

/* A loop's entry is rarer than its body, so a sample often has only the body. The entry then gets
 * what the prior's trip count implies, as far as the sample could have missed that. */
static bool keep_trip_count(Draft *draft, const BlockGraph *graph, uint32_t header)
{
    double prior[2] = {0}, estimate[2] = {0}, entries_seen = 0, unseen = draft->scale / 2;

    EACH_IN (graph, header, i) {
        bool back = block_graph_leads_back(graph, i);

        prior[back] += (double)draft->prior[i];
        estimate[back] += draft->estimate[i];
        entries_seen += back ? 0 : (double)draft->seen[i];
    }
    if (prior[0] == 0 || prior[1] == 0 || entries_seen >= unseen)
        return false;

    double entries = fmin(estimate[1] * prior[0] / prior[1], unseen);
    if (entries <= 1.1 * estimate[0])
        return false;
    EACH_IN (graph, header, i)
        if (!block_graph_leads_back(graph, i))
            raise_with_ties(draft, i, entries * (double)draft->prior[i] / prior[0]);
    return true;
}

static double guessed_odds(const MappedEdge *edge)
{
    return edge->fake ? 0 : edge->counted ? 1 : odds_of_uncounted;
}

/* The prior has nothing to say of a block that it never ran, and a few counts are no proof that the
 * other ways out of it are never taken. `before` is what the sample gave each edge. */
static void spread_doubt(Draft *draft, const BlockGraph *graph, uint32_t block,
                         const double *before)
{
    double in = 0, out = 0, odds = 0;

    EACH_IN (graph, block, i)
        in += draft->estimate[i];
    EACH_OUT (graph, block, i) {
        out += before[i];
        odds += guessed_odds(&graph->edges[i]);
    }

    double seen = out / draft->scale;
    double doubt = out > 0 ? most_doubt / (seen + 1) : 1;
    if (odds == 0 || seen >= conclusive_count || in < 1)
        return;
    EACH_OUT (graph, block, i)
        draft->estimate[i] = (out > 0 ? (1 - doubt) * in * before[i] / out : 0) +
                             doubt * in * guessed_odds(&graph->edges[i]) / odds;
}

bool rectify_fill_in_structure(Rectifier *rectifier, Draft *draft)
{
    uint32_t blocks = draft->mapped->block_count;
    BlockGraph graph;

    if (!block_graph_make(draft->arena, draft->mapped, &graph))
        return false;
    for (size_t i = blocks; i-- > graph.first;)
        rectifier->result->trip_counts += keep_trip_count(draft, &graph, graph.order[i]);

    const double *before = arena_copy(draft->arena, draft->estimate, draft->count, sizeof *before);
    for (int pass = 0; before && pass < DOUBT_PASSES; pass++)
        for (size_t i = graph.first; i < blocks; i++)
            if (graph.order[i] >= BLOCK_FIRST && !draft->prior_blocks[graph.order[i]])
                spread_doubt(draft, &graph, graph.order[i], before);
    return before;
}
