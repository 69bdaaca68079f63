/* The entry and the exit are one node here, which closes every path into a cycle. */
#include "profile/flow.h"

#include "profile/flow_shared.h"

/* A node's edges that have no count yet. With one left, the XOR of their indices names it. */
typedef struct {
    int64_t surplus;
    size_t unknown, unknown_xor;
} Node;

static void note_count(Node *nodes, const MappedEdge *edge, int64_t count)
{
    Node *from = &nodes[flow_node(edge->from)], *to = &nodes[flow_node(edge->to)];

    from->surplus = flow_add(from->surplus, -count);
    to->surplus = flow_add(to->surplus, count);
}

static void note_unknown(Node *nodes, const MappedEdge *edge, size_t index, int change)
{
    Node *ends[] = {&nodes[flow_node(edge->from)], &nodes[flow_node(edge->to)]};

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i]->unknown += (size_t)change;
        ends[i]->unknown_xor ^= index;
    }
}

/* Takes leaves off the spanning tree, each of which settles its one edge. */
static void peel(Flow *flow, Node *nodes, uint32_t node)
{
    while (nodes[node].unknown == 1) {
        size_t index = nodes[node].unknown_xor;
        const MappedEdge *edge = &flow->function->edges.items[index];
        bool leaves = flow_node(edge->from) == node;

        flow->edges[index] = leaves ? nodes[node].surplus : -nodes[node].surplus;
        note_count(nodes, edge, flow->edges[index]);
        note_unknown(nodes, edge, index, -1);
        node = flow_node(leaves ? edge->to : edge->from);
    }
}

bool flow_expand(Arena *arena, const MappedFunction *function, const uint64_t *counters,
                 const int64_t *arrivals, Flow *flow)
{
    Node *nodes = arena_alloc(arena, (size_t)function->block_count + 1, sizeof *nodes);

    *flow = (Flow){function, arena_alloc(arena, function->edges.count, sizeof *flow->edges)};
    if (!nodes || !flow->edges)
        return false;
    for (uint32_t block = BLOCK_FIRST; arrivals && block < function->block_count; block++)
        note_count(nodes, &(MappedEdge){.from = BLOCK_ENTRY, .to = block},
                   flow_add(arrivals[block], 0));
    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        if (edge->counted) {
            flow->edges[i] = *counters < FLOW_MOST ? (int64_t)*counters : FLOW_MOST;
            counters++;
            note_count(nodes, edge, flow->edges[i]);
        } else {
            note_unknown(nodes, edge, i, 1);
        }
    }
    for (uint32_t node = function->block_count; node--;)
        peel(flow, nodes, node);
    return true;
}

bool flow_has_negative(const Flow *flow)
{
    for (size_t i = 0; i < flow->function->edges.count; i++)
        if (flow->edges[i] < 0)
            return true;
    return false;
}

uint64_t *flow_blocks(Arena *arena, const Flow *flow)
{
    uint64_t *blocks = arena_alloc(arena, flow->function->block_count, sizeof *blocks);

    for (size_t i = 0; blocks && i < flow->function->edges.count; i++) {
        const MappedEdge *edge = &flow->function->edges.items[i];
        uint64_t count = flow->edges[i] > 0 ? (uint64_t)flow->edges[i] : 0;

        blocks[edge->from] = count_add(blocks[edge->from], count);
        if (edge->to == BLOCK_EXIT)
            blocks[BLOCK_EXIT] = count_add(blocks[BLOCK_EXIT], count);
    }
    return blocks;
}

void flow_project(const Flow *flow, uint64_t *counters)
{
    for (size_t i = 0; i < flow->function->edges.count; i++)
        if (flow->function->edges.items[i].counted)
            *counters++ = flow->edges[i] > 0 ? (uint64_t)flow->edges[i] : 0;
}

bool flow_restore(Arena *arena, const MappedFunction *function, uint64_t *counters, bool *changed)
{
    Flow flow;

    if (!flow_expand(arena, function, counters, NULL, &flow))
        return false;
    *changed = flow_has_negative(&flow);
    if (*changed && !flow_repair(arena, &flow))
        return false;
    if (*changed)
        flow_project(&flow, counters);
    return true;
}
