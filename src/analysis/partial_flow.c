/* Each block is a link from the node where it begins to the node where it ends, each edge is a link
 * too, and the exit ends where the entry begins. As much leaves every node as comes in. So an
 * unknown link is settled if it is a bridge among the unknown links, for it alone can carry what
 * one side has too much. Tarjan's walk finds all bridges in linear time. */
#include "analysis/partial_flow.h"

#include "profile/flow_shared.h"

/* A zero can settle more links, and those more zeros. Real functions need two or three rounds. */
enum { MOST_ROUNDS = 8 };

typedef struct {
    size_t first_end;  /* of its links, plus one; a link's ends are twice its index, and one more */
    size_t next_end;   /* that the walk will try */
    size_t rank, low;  /* when the walk came here, and the least rank that its subtree leads to */
    size_t entered_by; /* the end that the walk came in at */
    int64_t surplus;   /* of the known links; after the walk, of its whole subtree */
    bool is_live;
} Node;

typedef struct {
    const MappedFunction *graph;
    int64_t *links;
    size_t link_count, node_count, walked;
    Node *nodes;
    size_t *next_ends, *order;
    bool changed;
} Solver;

/* An even end is where its link comes from. */
static size_t node_at(const Solver *solver, size_t end)
{
    size_t link = end / 2, node = end;

    if (link >= solver->graph->block_count) {
        const MappedEdge *edge = &solver->graph->edges.items[link - solver->graph->block_count];

        node = end % 2 ? 2 * (size_t)edge->to : 2 * (size_t)edge->from + 1;
    }
    return node == 2 * (size_t)BLOCK_EXIT + 1 ? 2 * (size_t)BLOCK_ENTRY : node;
}

static void settle(Solver *solver, size_t link, int64_t count)
{
    if (solver->links[link] == COUNT_UNKNOWN && count >= 0) {
        solver->links[link] = count;
        solver->changed = true;
    }
}

static void enliven(Solver *solver, size_t node)
{
    if (!solver->nodes[node].is_live)
        solver->order[solver->walked++] = node;
    solver->nodes[node].is_live = true;
}

/* What only code that never ran leads to never ran, and neither did an edge into such code. */
static void spread_zeros(Solver *solver)
{
    const MappedFunction *graph = solver->graph;

    solver->walked = 0;
    for (size_t i = 0; i < graph->edges.count; i++)
        if (!solver->links[graph->edges.items[i].to])
            settle(solver, graph->block_count + i, 0);
    for (size_t node = 0; node < solver->node_count; node++)
        solver->nodes[node].is_live = false;
    enliven(solver, node_at(solver, 2 * (size_t)BLOCK_ENTRY));
    for (size_t link = 0; link < solver->link_count; link++)
        if (solver->links[link] > 0)
            enliven(solver, node_at(solver, 2 * link + 1));
    for (size_t i = 0; i < solver->walked; i++)
        for (size_t end = solver->nodes[solver->order[i]].first_end; end--;
             end = solver->next_ends[end])
            if (end % 2 == 0 && solver->links[end / 2])
                enliven(solver, node_at(solver, end + 1));
    for (size_t link = 0; link < solver->link_count; link++)
        if (!solver->nodes[node_at(solver, 2 * link)].is_live)
            settle(solver, link, 0);
}

static Node *enter(Solver *solver, size_t index, size_t end)
{
    Node *node = &solver->nodes[index];

    solver->order[solver->walked++] = index;
    node->rank = node->low = solver->walked;
    node->entered_by = end;
    node->next_end = node->first_end;
    return node;
}

/* Walks all that unknown links join to the root. */
static void walk(Solver *solver, size_t root)
{
    for (Node *node = enter(solver, root, SIZE_MAX);
         node->next_end || node->entered_by != SIZE_MAX;) {
        if (!node->next_end) {
            Node *parent = &solver->nodes[node_at(solver, node->entered_by ^ 1)];

            parent->low = node->low < parent->low ? node->low : parent->low;
            parent->surplus = flow_add(parent->surplus, node->surplus);
            node = parent;
            continue;
        }

        size_t end = node->next_end - 1, other = node_at(solver, end ^ 1);
        node->next_end = solver->next_ends[end];
        if (solver->links[end / 2] != COUNT_UNKNOWN || end == node->entered_by)
            continue;
        if (!solver->nodes[other].rank)
            node = enter(solver, other, end ^ 1);
        else if (solver->nodes[other].rank < node->low)
            node->low = solver->nodes[other].rank;
    }
}

static void settle_bridges(Solver *solver)
{
    for (size_t node = 0; node < solver->node_count; node++)
        solver->nodes[node] = (Node){.first_end = solver->nodes[node].first_end};
    for (size_t end = 0; end < 2 * solver->link_count; end++) {
        Node *node = &solver->nodes[node_at(solver, end)];
        int64_t count = solver->links[end / 2];

        if (count > 0)
            node->surplus = flow_add(node->surplus, end % 2 ? count : -count);
    }
    solver->walked = 0;
    for (size_t root = 0; root < solver->node_count; root++) {
        size_t first = solver->walked;

        if (!solver->nodes[root].rank)
            walk(solver, root);
        for (size_t i = first + 1; !solver->nodes[root].surplus && i < solver->walked; i++) {
            const Node *node = &solver->nodes[solver->order[i]];

            if (node->low == node->rank)
                settle(solver, node->entered_by / 2,
                       node->entered_by % 2 ? -node->surplus : node->surplus);
        }
    }
}

bool partial_flow_make(Arena *arena, const MappedFunction *graph, PartialFlow *flow)
{
    size_t count = graph->block_count + graph->edges.count;
    int64_t *links = arena_alloc(arena, count, sizeof *links);

    for (size_t i = 0; links && i < count; i++)
        links[i] = COUNT_UNKNOWN;
    *flow = (PartialFlow){graph, links, links ? links + graph->block_count : NULL};
    return links;
}

bool partial_flow_complete(Arena *arena, PartialFlow *flow)
{
    Solver solver = {flow->graph, flow->blocks, flow->graph->block_count + flow->graph->edges.count,
                     2 * (size_t)flow->graph->block_count, .changed = true};

    solver.nodes = arena_alloc(arena, solver.node_count, sizeof(Node));
    solver.order = arena_alloc(arena, solver.node_count, sizeof(size_t));
    solver.next_ends = arena_alloc(arena, 2 * solver.link_count, sizeof(size_t));
    if (arena->exhausted)
        return false;
    for (size_t end = 0; end < 2 * solver.link_count; end++) {
        Node *node = &solver.nodes[node_at(&solver, end)];

        solver.next_ends[end] = node->first_end;
        node->first_end = end + 1;
    }
    for (int round = 0; solver.changed && round < MOST_ROUNDS; round++) {
        solver.changed = false;
        spread_zeros(&solver);
        settle_bridges(&solver);
    }
    return true;
}
