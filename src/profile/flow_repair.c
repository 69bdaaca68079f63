/* Minimum-cost flow by successive shortest paths, with Dijkstra's search over reduced costs.
 *
 * Each edge gives two arcs: the even one raises its count and the odd one lowers it. A change costs
 * less the larger the count, as the noise in a count grows with its square root. */
#include "profile/flow.h"

#include "profile/flow_shared.h"

enum { COST_OF_SINGLE = 1 << 16, COST_OF_UNSEEN = 4 * COST_OF_SINGLE, LOWERING_FACTOR = 2 };

static const size_t none = SIZE_MAX;

typedef struct {
    int64_t surplus, potential;
    size_t first_arc;
    bool connected;

    /* These hold for the search whose number is `search`. */
    size_t search, reached_by;
    int64_t distance;
    bool settled;
} Node;

typedef struct {
    int64_t distance;
    uint32_t node;
} Candidate;

typedef enum { TO_DEFICIT, FROM_ENTRY, TO_EXIT } Goal;

typedef struct {
    const MappedEdge *edges;
    int64_t *counts, *measured, *costs;
    size_t *next_arc;
    Node *nodes;
    Candidate *heap;
    uint32_t *settled;
    size_t heap_size, settled_count, search;
} Network;

static uint32_t arc_head(const Network *network, size_t arc)
{
    const MappedEdge *edge = &network->edges[arc / 2];

    return flow_node(arc % 2 ? edge->from : edge->to);
}

static uint32_t arc_tail(const Network *network, size_t arc)
{
    return arc_head(network, arc ^ 1);
}

/* How far the arc goes at its present cost. Undoing a change earns that change's cost back. */
static int64_t arc_room(const Network *network, size_t arc, int64_t *cost)
{
    int64_t count = network->counts[arc / 2], measured = network->measured[arc / 2];
    int64_t raising = network->costs[arc / 2], lowering = LOWERING_FACTOR * raising;

    if (arc % 2 == 0) {
        *cost = count < measured ? -lowering : raising;
        return (count < measured ? measured : FLOW_MOST) - count;
    }
    *cost = count > measured ? -raising : lowering;
    return count - (count > measured ? measured : measured > 0);
}

static void heap_push(Network *network, Candidate candidate)
{
    size_t at = network->heap_size++;

    for (; at && network->heap[(at - 1) / 2].distance > candidate.distance; at = (at - 1) / 2)
        network->heap[at] = network->heap[(at - 1) / 2];
    network->heap[at] = candidate;
}

static uint32_t heap_pop(Network *network)
{
    Candidate *heap = network->heap, last = heap[--network->heap_size];
    uint32_t nearest = heap[0].node;
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < network->heap_size; at = child) {
        child += child + 1 < network->heap_size && heap[child + 1].distance < heap[child].distance;
        if (heap[child].distance >= last.distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

static void reach(Network *network, uint32_t index, size_t arc, int64_t distance)
{
    Node *node = &network->nodes[index];

    if (node->search == network->search && (node->settled || node->distance <= distance))
        return;
    node->search = network->search;
    node->settled = false;
    node->reached_by = arc;
    node->distance = distance;
    heap_push(network, (Candidate){distance, index});
}

static bool arc_length(const Network *network, size_t arc, Goal goal, int64_t *length)
{
    if (goal != TO_DEFICIT) {
        *length = network->counts[arc / 2] ? 1 : COST_OF_UNSEEN;
        return arc % 2 == (goal == FROM_ENTRY);
    }
    if (arc_room(network, arc, length) <= 0)
        return false;
    *length += network->nodes[arc_tail(network, arc)].potential -
               network->nodes[arc_head(network, arc)].potential;
    return true;
}

/* The path is then in `reached_by`, from *end backwards. */
static bool search(Network *network, uint32_t start, Goal goal, uint32_t *end)
{
    network->search++;
    network->heap_size = network->settled_count = 0;
    reach(network, start, none, 0);
    while (network->heap_size) {
        Node *node = &network->nodes[ *end = heap_pop(network)];
        int64_t length;

        if (node->settled)
            continue;
        if (goal == TO_DEFICIT ? node->surplus < 0 : *end == BLOCK_ENTRY)
            return true;
        node->settled = true;
        network->settled[network->settled_count++] = *end;
        for (size_t arc = node->first_arc; arc != none; arc = network->next_arc[arc])
            if (arc_length(network, arc, goal, &length))
                reach(network, arc_head(network, arc), arc, node->distance + length);
    }
    return false;
}

#define EACH_ARC_TO(network, end, arc)                                                             \
    for (size_t arc = (network)->nodes[end].reached_by; (arc) != none;                             \
         (arc) = (network)->nodes[arc_tail(network, arc)].reached_by)

/* A surplus that has no way out, as in an endless loop, stays. */
static void drain(Network *network, uint32_t start)
{
    Node *nodes = network->nodes;

    for (uint32_t end; nodes[start].surplus > 0 && search(network, start, TO_DEFICIT, &end);) {
        int64_t amount = nodes[start].surplus, cost;

        amount = -nodes[end].surplus < amount ? -nodes[end].surplus : amount;
        EACH_ARC_TO (network, end, arc) {
            int64_t room = arc_room(network, arc, &cost);

            amount = room < amount ? room : amount;
        }
        EACH_ARC_TO (network, end, arc)
            network->counts[arc / 2] += arc % 2 ? -amount : amount;
        nodes[start].surplus -= amount;
        nodes[end].surplus += amount;
        for (size_t i = 0; i < network->settled_count; i++)
            nodes[network->settled[i]].potential +=
                nodes[network->settled[i]].distance - nodes[end].distance;
    }
}

static void mark_connected(Network *network, uint32_t start)
{
    size_t pending = 0;

    network->nodes[start].connected = true;
    network->settled[pending++] = start;
    while (pending) {
        const Node *node = &network->nodes[network->settled[--pending]];

        for (size_t arc = node->first_arc; arc != none; arc = network->next_arc[arc]) {
            uint32_t head = arc_head(network, arc);

            if (network->counts[arc / 2] && !network->nodes[head].connected) {
                network->nodes[head].connected = true;
                network->settled[pending++] = head;
            }
        }
    }
}

/* A loop that was seen running, but not being entered, gets one call that goes through it. */
static void connect(Network *network, uint32_t island)
{
    uint32_t end;

    for (Goal goal = FROM_ENTRY; goal <= TO_EXIT && search(network, island, goal, &end); goal++)
        EACH_ARC_TO (network, end, arc)
            network->counts[arc / 2] = flow_add(network->counts[arc / 2], 1);
    mark_connected(network, island);
}

static int64_t cost_of_change(int64_t count)
{
    int64_t cost = COST_OF_SINGLE;

    for (int64_t rest = count; rest >= 4 && cost > 1; rest /= 4)
        cost /= 2;
    return count ? cost : COST_OF_UNSEEN;
}

static bool build_network(Arena *arena, Flow *flow, Network *network)
{
    size_t edges = flow->function->edges.count, nodes = (size_t)flow->function->block_count + 1;

    *network = (Network){.edges = flow->function->edges.items,
                         .counts = flow->edges,
                         .measured = arena_alloc(arena, edges, sizeof(int64_t)),
                         .costs = arena_alloc(arena, edges, sizeof(int64_t)),
                         .next_arc = arena_alloc(arena, 2 * edges, sizeof(size_t)),
                         .nodes = arena_alloc(arena, nodes, sizeof(Node)),
                         .heap = arena_alloc(arena, 2 * edges + 1, sizeof(Candidate)),
                         .settled = arena_alloc(arena, nodes, sizeof(uint32_t))};
    if (arena->exhausted)
        return false;
    for (size_t i = 0; i < nodes; i++)
        network->nodes[i].first_arc = none;
    for (size_t i = 0; i < edges; i++) {
        network->measured[i] = flow->edges[i] = flow->edges[i] > 0 ? flow->edges[i] : 0;
        network->costs[i] = cost_of_change(flow->edges[i]);
    }
    for (size_t arc = 0; arc < 2 * edges; arc++) {
        Node *tail = &network->nodes[arc_tail(network, arc)];

        network->next_arc[arc] = tail->first_arc;
        tail->first_arc = arc;
        tail->surplus = flow_add(tail->surplus, (arc % 2 ? 1 : -1) * flow->edges[arc / 2]);
    }
    return true;
}

bool flow_repair(Arena *arena, Flow *flow)
{
    Network network;

    if (!build_network(arena, flow, &network))
        return false;
    for (uint32_t node = 0; node < flow->function->block_count; node++)
        drain(&network, node);
    mark_connected(&network, BLOCK_ENTRY);
    for (size_t i = 0; i < flow->function->edges.count; i++)
        if (flow->edges[i] && !network.nodes[arc_head(&network, 2 * i)].connected)
            connect(&network, arc_head(&network, 2 * i));
    return true;
}
