/* Minimum-cost flow by successive shortest paths, with Dijkstra's search over reduced costs.
 *
 * Each edge gives two arcs: the even one raises its count and the odd one lowers it. A change costs
 * less the larger the count, as the noise in a count grows with its square root. Any cost will do
 * that is convex and piecewise linear. */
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

/* `room` is how far it goes at its present cost. */
typedef struct {
    int64_t cost, room;
    size_t next;
} Arc;

typedef enum { TO_DEFICIT, FROM_ENTRY, TO_EXIT } Goal;

typedef struct {
    const MappedEdge *edges;
    const FlowPrice *prices; /* or NULL */
    int64_t *counts, *measured;
    Arc *arcs;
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

static int64_t cost_of_change(int64_t count)
{
    int64_t cost = COST_OF_SINGLE;

    for (int64_t rest = count; rest >= 4 && cost > 1; rest /= 4)
        cost /= 2;
    return count ? cost : COST_OF_UNSEEN;
}

/* The stretch in which the step from `count` to the next lies. */
static FlowStretch stretch_at(const Network *network, size_t edge, int64_t count)
{
    int64_t measured = network->measured[edge];

    if (network->prices)
        return flow_priced_stretch(network->prices[edge], measured, count);
    return count < measured
               ? (FlowStretch){1, measured, -LOWERING_FACTOR * cost_of_change(measured)}
               : (FlowStretch){measured, FLOW_MOST, cost_of_change(measured)};
}

/* Undoing a change earns that change's cost back. */
static void price_arcs(Network *network, size_t edge)
{
    int64_t count = network->counts[edge];
    Arc *raising = &network->arcs[2 * edge], *lowering = raising + 1;
    FlowStretch stretch = stretch_at(network, edge, count);

    raising->cost = stretch.slope;
    raising->room = stretch.high - count;
    lowering->room = 0;
    if (count <= (network->measured[edge] > 0))
        return;
    if (count == stretch.low)
        stretch = stretch_at(network, edge, count - 1);
    lowering->cost = -stretch.slope;
    lowering->room = count - stretch.low;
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
        *length = network->counts[arc / 2] ? 1 : network->arcs[arc - arc % 2].cost;
        return arc % 2 == (goal == FROM_ENTRY);
    }
    if (network->arcs[arc].room <= 0)
        return false;
    *length = network->arcs[arc].cost + network->nodes[arc_tail(network, arc)].potential -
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
        for (size_t arc = node->first_arc; arc != none; arc = network->arcs[arc].next)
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
        int64_t amount = nodes[start].surplus;

        amount = -nodes[end].surplus < amount ? -nodes[end].surplus : amount;
        EACH_ARC_TO (network, end, arc)
            amount = network->arcs[arc].room < amount ? network->arcs[arc].room : amount;
        EACH_ARC_TO (network, end, arc) {
            network->counts[arc / 2] += arc % 2 ? -amount : amount;
            price_arcs(network, arc / 2);
        }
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

        for (size_t arc = node->first_arc; arc != none; arc = network->arcs[arc].next) {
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

static bool build_network(Arena *arena, Flow *flow, const FlowPrice *prices, Network *network)
{
    size_t edges = flow->function->edges.count, nodes = (size_t)flow->function->block_count + 1;

    *network = (Network){.edges = flow->function->edges.items,
                         .prices = prices,
                         .counts = flow->edges,
                         .measured = arena_alloc(arena, edges, sizeof(int64_t)),
                         .arcs = arena_alloc(arena, 2 * edges, sizeof(Arc)),
                         .nodes = arena_alloc(arena, nodes, sizeof(Node)),
                         .heap = arena_alloc(arena, 2 * edges + 1, sizeof(Candidate)),
                         .settled = arena_alloc(arena, nodes, sizeof(uint32_t))};
    if (arena->exhausted)
        return false;
    for (size_t i = 0; i < nodes; i++)
        network->nodes[i].first_arc = none;
    for (size_t i = 0; i < edges; i++) {
        network->measured[i] = flow->edges[i] = flow->edges[i] > 0 ? flow->edges[i] : 0;
        price_arcs(network, i);
    }
    for (size_t arc = 0; arc < 2 * edges; arc++) {
        Node *tail = &network->nodes[arc_tail(network, arc)];

        network->arcs[arc].next = tail->first_arc;
        tail->first_arc = arc;
        tail->surplus = flow_add(tail->surplus, (arc % 2 ? 1 : -1) * flow->edges[arc / 2]);
    }
    return true;
}

bool flow_fit(Arena *arena, Flow *flow, const FlowPrice *prices)
{
    Network network;

    if (!build_network(arena, flow, prices, &network))
        return false;
    for (uint32_t node = 0; node < flow->function->block_count; node++)
        drain(&network, node);
    mark_connected(&network, BLOCK_ENTRY);
    for (size_t i = 0; i < flow->function->edges.count; i++)
        if (flow->edges[i] && !network.nodes[arc_head(&network, 2 * i)].connected)
            connect(&network, arc_head(&network, 2 * i));
    return true;
}

bool flow_repair(Arena *arena, Flow *flow)
{
    return flow_fit(arena, flow, NULL);
}
