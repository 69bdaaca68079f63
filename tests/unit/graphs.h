/* Seeded random control-flow graphs, and walks through them. */
#ifndef HONE_TESTS_GRAPHS_H
#define HONE_TESTS_GRAPHS_H

#include "unit.h"

#include "profile/flow.h"

enum { GRAPHS = 300, MOST_BLOCKS = 24, MOST_EDGES = 2 * MOST_BLOCKS };

typedef struct {
    MappedFunction function;
    MappedEdge edges[MOST_EDGES];
    int64_t counts[MOST_EDGES], arrivals[MOST_BLOCKS];
    uint64_t counters[MOST_EDGES], seed;
    uint64_t shunned; /* a bit for each block whose jump is never taken */
} Graph;

/* Each block falls through to the next, which makes the spanning tree, and may jump anywhere. */
static inline void make_graph(Graph *graph, uint64_t seed)
{
    uint32_t blocks = BLOCK_FIRST + 1 + next_random(&seed) % (MOST_BLOCKS - BLOCK_FIRST - 1);
    size_t count = 0;

    *graph = (Graph){0};
    graph->edges[count++] = (MappedEdge){.from = BLOCK_ENTRY, .to = BLOCK_FIRST};
    for (uint32_t block = BLOCK_FIRST; block < blocks; block++) {
        bool last = block + 1 == blocks;
        uint32_t target = BLOCK_FIRST + next_random(&seed) % (blocks - BLOCK_FIRST);

        graph->edges[count++] = (MappedEdge){block, last ? BLOCK_EXIT : block + 1, .counted = last};
        if (next_random(&seed) % 2)
            graph->edges[count++] = (MappedEdge){block, target, .counted = true};
    }
    graph->function = (MappedFunction){.block_count = blocks, .edges = {graph->edges, count, 0}};
    graph->seed = seed;
}

/* Counts until the exit, or for that many steps. */
static inline void walk(Graph *graph, uint32_t block, size_t steps)
{
    graph->arrivals[block]++;
    do {
        size_t edge = 0;

        while (graph->edges[edge].from != block)
            edge++;
        edge += graph->edges[edge + 1].from == block && block && !(graph->shunned >> block & 1) &&
                next_random(&graph->seed) % 3 == 0;
        graph->counts[edge]++;
        block = graph->edges[edge].to;
    } while (block != BLOCK_EXIT && --steps);
    graph->arrivals[block]--;
}

static inline void assert_conserved(const Flow *flow)
{
    int64_t surplus[MOST_BLOCKS] = {0};

    assert_false(flow_has_negative(flow));
    for (size_t i = 0; i < flow->function->edges.count; i++) {
        surplus[flow->function->edges.items[i].from] -= flow->edges[i];
        surplus[flow->function->edges.items[i].to] += flow->edges[i];
    }
    for (size_t block = BLOCK_FIRST; block < flow->function->block_count; block++)
        assert_int_equal(surplus[block], 0);
}

#endif
