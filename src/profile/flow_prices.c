/* Costs for the solver. For a count m of random events, the count x loses the log-likelihood
 * x - m log x, whose slope is 1 - m / x. That curve becomes straight stretches, which start at half
 * a standard deviation and then widen. */
#include "profile/flow_shared.h"

#include <math.h>

enum { COST_OF_UNIT = 1 << 22, WIDENING = 3, LAST_RATIO = 32 };

/* Against a block's, so small that no sum of them outweighs one. */
static const double price_of_seen_edge = 1e-5, price_of_unseen_edge = 1e-3;

static int64_t as_cost(double slope)
{
    return (int64_t)(slope * COST_OF_UNIT) + 1;
}

static int64_t as_count(double count)
{
    return count < 1 ? 1 : count < (double)FLOW_MOST ? (int64_t)count : FLOW_MOST;
}

FlowStretch flow_priced_stretch(FlowPrice price, int64_t measured, int64_t count)
{
    bool above = count >= measured;
    FlowStretch stretch = above ? (FlowStretch){measured, FLOW_MOST, as_cost(price.price)}
                                : (FlowStretch){1, measured, -as_cost(price.price)};

    if (!measured || price.grain == 0)
        return stretch;

    double step = price.grain < (double)measured ? sqrt(price.grain / (double)measured) / 2 : 0.5;
    double near = 1, far = 1 + step;
    while (near < LAST_RATIO) {
        int64_t end = as_count(above ? (double)measured * far : (double)measured / far);

        if (above ? count < end : count >= end) {
            *(above ? &stretch.high : &stretch.low) = end;
            break;
        }
        if (above ? end > stretch.low : end < stretch.high)
            *(above ? &stretch.low : &stretch.high) = end;
        near = far;
        far = 1 + (far - 1) * WIDENING;
    }

    double ratio = (near + far) / 2;
    stretch.slope =
        above ? as_cost(price.price * (1 - 1 / ratio)) : -as_cost(price.price * (ratio - 1));
    return stretch;
}

/* Each block is cut in two, and the edge between its halves holds its count. */
bool flow_fit_blocks(Arena *arena, Flow *flow, const uint64_t *blocks, double grain)
{
    const MappedFunction *function = flow->function;
    uint32_t inner = function->block_count > BLOCK_FIRST ? function->block_count - BLOCK_FIRST : 0;
    size_t edge_count = function->edges.count, count = edge_count + inner;
    MappedEdge *edges = arena_alloc(arena, count, sizeof *edges);
    MappedFunction cut = {.block_count = function->block_count + inner, .edges = {edges, count, 0}};
    Flow halves = {&cut, arena_alloc(arena, count, sizeof *halves.edges)};
    FlowPrice *prices = arena_alloc(arena, count, sizeof *prices);

    if (!edges || !halves.edges || !prices)
        return false;
    for (size_t i = 0; i < edge_count; i++) {
        edges[i] = function->edges.items[i];
        edges[i].from += edges[i].from >= BLOCK_FIRST ? inner : 0;
        halves.edges[i] = flow->edges[i];
        prices[i].price = flow->edges[i] > 0 ? price_of_seen_edge : price_of_unseen_edge;
    }
    for (uint32_t block = BLOCK_FIRST; block < function->block_count; block++) {
        size_t i = edge_count + block - BLOCK_FIRST;

        edges[i] = (MappedEdge){.from = block, .to = block + inner};
        halves.edges[i] = blocks[block] < FLOW_MOST ? (int64_t)blocks[block] : FLOW_MOST;
        prices[i] = (FlowPrice){1, grain};
    }
    if (!flow_fit(arena, &halves, prices))
        return false;
    memcpy(flow->edges, halves.edges, edge_count * sizeof *flow->edges);
    return true;
}
