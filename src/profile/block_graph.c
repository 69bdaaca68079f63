#include "profile/block_graph.h"

static bool order_blocks(Arena *arena, uint32_t count, BlockGraph *graph)
{
    size_t *pending = arena_copy(arena, graph->first_out, count, sizeof *pending), depth = 0;
    uint32_t *stack = arena_alloc(arena, count, sizeof *stack);

    if (!pending || !stack)
        return false;
    graph->first = count;
    graph->rank[stack[depth++] = BLOCK_ENTRY] = 1;
    while (depth) {
        uint32_t block = stack[depth - 1];

        if (!pending[block]) {
            graph->order[--graph->first] = stack[--depth];
            graph->rank[block] = (uint32_t)graph->first + 1;
            continue;
        }

        uint32_t next = graph->edges[pending[block] - 1].to;
        pending[block] = graph->next_out[pending[block] - 1];
        if (!graph->rank[next])
            graph->rank[stack[depth++] = next] = 1;
    }
    return true;
}

bool block_graph_make(Arena *arena, const MappedFunction *function, BlockGraph *graph)
{
    uint32_t blocks = function->block_count;

    *graph = (BlockGraph){.edges = function->edges.items,
                          .first_in = arena_alloc(arena, blocks, sizeof(size_t)),
                          .first_out = arena_alloc(arena, blocks, sizeof(size_t)),
                          .next_in = arena_alloc(arena, function->edges.count, sizeof(size_t)),
                          .next_out = arena_alloc(arena, function->edges.count, sizeof(size_t)),
                          .order = arena_alloc(arena, blocks, sizeof(uint32_t)),
                          .rank = arena_alloc(arena, blocks, sizeof(uint32_t))};
    if (arena->exhausted)
        return false;
    for (size_t i = 0; i < function->edges.count; i++) {
        graph->next_in[i] = graph->first_in[graph->edges[i].to];
        graph->next_out[i] = graph->first_out[graph->edges[i].from];
        graph->first_in[graph->edges[i].to] = graph->first_out[graph->edges[i].from] = i + 1;
    }
    return order_blocks(arena, blocks, graph);
}

bool block_graph_leads_back(const BlockGraph *graph, size_t edge)
{
    return graph->rank[graph->edges[edge].from] >= graph->rank[graph->edges[edge].to];
}
