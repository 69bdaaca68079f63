/* The counts of a changed function's edges. A link between two paired blocks keeps its count, the
 * others are guessed from what is left over, and the flow solver settles what then disagrees. */
#include "analysis/carry_shared.h"

#include "profile/flow.h"

#include <math.h>

/* Of a branch into new code: most runs are taken to go on as they did before. */
static const double share_of_new_code = 0.1;
static const double guessed_trips = 4;
/* Of the calls: the least that new code gets, even where the old counts leave it nothing. */
static const double least_share = 0.02;
/* A guess yields before a known count moves at all, and a known count before a known zero. */
static const double price_of_guess = 5e-4, price_of_zero = 50, price_of_fixed = 1000;
static const double grains_in_count = 64;

enum { GUESSING_PASSES = 16 };

typedef struct {
    Arena *arena;
    const Match *match;
    const BlockGraph *graph; /* the new links */
    size_t link_count;
    uint32_t block_count;
    double *estimates;
    bool *known;
    double *left_out, *left_in; /* of a paired block's count, by links that are gone */
    int *added_ways;            /* how many more links lead out of a block than before */
    bool *in_new_loop;
} Inference;

static bool is_paired(const Inference *inference, uint32_t block)
{
    return inference->match->blocks.partners[NEW][block] != UNPAIRED;
}

/* In GCC's graphs, a call that never returns has only a fake edge. */
static bool is_mere_possibility(const BlockGraph *graph, size_t link)
{
    return graph->edges[link].fake &&
           graph->next_out[graph->first_out[graph->edges[link].from] - 1];
}

static int64_t *count_old_links(Arena *arena, Match *match, const uint64_t *counters)
{
    const Skeleton *old = &match->sides[OLD];
    int64_t *links = arena_alloc(arena, old->linked.edges.count, sizeof *links);
    Flow flow;

    if (!links || !flow_expand(arena, old->function, counters, NULL, &flow) ||
        (flow_has_negative(&flow) && !flow_repair(arena, &flow)))
        return NULL;
    match->counts[OLD] = flow_blocks(arena, &flow);
    if (!match->counts[OLD])
        return NULL;
    for (size_t i = 0; i < old->function->edges.count; i++)
        if (old->link_of[i] != NO_LINK)
            links[old->link_of[i]] = flow.edges[i];
    return links;
}

static void keep_link(Inference *inference, size_t old_link, double count)
{
    const MappedEdge *old = &inference->match->sides[OLD].graph.edges[old_link];
    const uint32_t *partners = inference->match->blocks.partners[OLD];
    uint32_t from = partners[old->from], to = partners[old->to];
    size_t found = NO_LINK;

    if (from != UNPAIRED) {
        EACH_OUT (inference->graph, from, link)
            if (inference->graph->edges[link].to == to && !inference->known[link] &&
                inference->graph->edges[link].fake == old->fake)
                found = link;
        inference->added_ways[from] -= !old->fake;
    }
    if (found != NO_LINK) {
        inference->known[found] = true;
        inference->estimates[found] = count;
        return;
    }
    if (from != UNPAIRED)
        inference->left_out[from] += count;
    if (to != UNPAIRED)
        inference->left_in[to] += count;
}

static bool has_neighbour_in_loop(const Inference *inference, uint32_t block)
{
    const BlockGraph *graph = inference->graph;
    bool before = false, after = false;

    EACH_IN (graph, block, link)
        before |= inference->in_new_loop[graph->edges[link].from];
    EACH_OUT (graph, block, link)
        after |= inference->in_new_loop[graph->edges[link].to];
    return before && after;
}

/* Wears the new blocks down from both ends; what stays lies on a cycle, or between two. */
static void find_new_loops(Inference *inference)
{
    for (uint32_t block = 0; block < inference->block_count; block++)
        inference->in_new_loop[block] = !is_paired(inference, block);
    for (bool worn = true; worn;) {
        worn = false;
        for (uint32_t block = 0; block < inference->block_count; block++)
            if (inference->in_new_loop[block] && !has_neighbour_in_loop(inference, block)) {
                inference->in_new_loop[block] = false;
                worn = true;
            }
    }
}

/* Of a link to a new block. One that others lead to as well is where a special case rejoins. */
static double odds_of(const Inference *inference, size_t link)
{
    const BlockGraph *graph = inference->graph;
    const MappedEdge *edge = &graph->edges[link];
    bool rejoins = graph->next_in[graph->first_in[edge->to] - 1];

    if (inference->in_new_loop[edge->from] && inference->in_new_loop[edge->to])
        return guessed_trips / share_of_new_code * (rejoins ? 1 / share_of_new_code : 1);
    return rejoins || inference->in_new_loop[edge->from] ? 1 / share_of_new_code : 1;
}

static void guess_ways_out(Inference *inference, uint32_t block)
{
    const BlockGraph *graph = inference->graph;
    double count = inference->left_out[block], wanted = 0, odds = 0;

    if (!is_paired(inference, block))
        EACH_IN (graph, block, link)
            count += inference->estimates[link];
    EACH_OUT (graph, block, link) {
        if (inference->known[link] || is_mere_possibility(graph, link))
            continue;
        if (is_paired(inference, graph->edges[link].to))
            wanted += inference->left_in[graph->edges[link].to] + least_share;
        else
            odds += odds_of(inference, link);
    }

    double most = inference->in_new_loop[block] ? 1 / (guessed_trips + 1) : 1 - share_of_new_code;
    double to_paired = odds > 0 ? fmin(wanted, most * count) : count;
    EACH_OUT (graph, block, link) {
        uint32_t to = graph->edges[link].to;

        if (!inference->known[link] && !is_mere_possibility(graph, link))
            inference->estimates[link] =
                is_paired(inference, to)
                    ? to_paired * (inference->left_in[to] + least_share) / wanted
                    : (count - to_paired) * odds_of(inference, link) / odds;
    }
}

static void set_prices(const Inference *inference, const Flow *flow, bool guesses_yield,
                       FlowPrice *prices)
{
    for (size_t link = 0; link < inference->link_count; link++) {
        double count = (double)flow->edges[link];

        if (is_mere_possibility(inference->graph, link) && count == 0)
            prices[link] = (FlowPrice){price_of_fixed, 0};
        else if (!inference->known[link] && guesses_yield)
            prices[link] = count > 0 ? (FlowPrice){price_of_guess, count / grains_in_count}
                                     : (FlowPrice){2 * price_of_guess, 0};
        else if (count == 0)
            prices[link] = (FlowPrice){price_of_zero, 0};
        else
            prices[link] = (FlowPrice){1, count / grains_in_count};
        if (inference->graph->edges[link].from == BLOCK_ENTRY && guesses_yield)
            prices[link] = (FlowPrice){price_of_fixed, 0};
    }
}

/* An edited block that never ran stays at zero, since its branch has no more ways than before. */
static bool may_be_new_way(const Inference *inference, const uint64_t *counts, size_t link)
{
    const MappedEdge *edge = &inference->graph->edges[link];

    return !inference->known[link] && !is_mere_possibility(inference->graph, link) &&
           (!is_paired(inference, edge->from) || inference->added_ways[edge->from] > 0) &&
           (!is_paired(inference, edge->to) || counts[edge->to]);
}

/* New code that leaves a function or a loop early gets nothing from the old counts, and would be
 * cold. */
static bool warm_new_code(const Inference *inference, Flow *flow, FlowPrice *prices)
{
    const BlockGraph *graph = inference->graph;
    const uint64_t *counts = flow_blocks(inference->arena, flow);
    double *given = arena_alloc(inference->arena, inference->block_count, sizeof *given);
    bool raised = false;

    if (!counts || !given)
        return false;
    set_prices(inference, flow, false, prices);
    for (size_t i = graph->first; i < inference->block_count; i++) {
        uint32_t block = graph->order[i];
        double least = least_share * fmin((double)counts[BLOCK_ENTRY], (double)counts[block]);
        double ways = 0;

        EACH_OUT (graph, block, link)
            ways += may_be_new_way(inference, counts, link);
        EACH_OUT (graph, block, link) {
            if (!may_be_new_way(inference, counts, link))
                continue;

            double wanted = ceil(fmax(least, given[block] / ways));
            if ((double)flow->edges[link] >= wanted)
                continue;
            flow->edges[link] = (int64_t)wanted;
            prices[link] = (FlowPrice){price_of_fixed, 0};
            given[graph->edges[link].to] += wanted;
            raised = true;
        }
    }
    return !raised || flow_fit(inference->arena, flow, prices);
}

static bool infer(Inference *inference, Flow *links)
{
    const BlockGraph *graph = inference->graph;
    FlowPrice *prices = arena_alloc(inference->arena, inference->link_count, sizeof *prices);

    if (!prices)
        return false;
    find_new_loops(inference);
    for (int pass = 0; pass < GUESSING_PASSES; pass++)
        for (size_t i = graph->first; i < inference->block_count; i++)
            guess_ways_out(inference, graph->order[i]);
    for (size_t link = 0; link < inference->link_count; link++) {
        links->edges[link] = (int64_t)(fmin(inference->estimates[link], 0x1p60) + 0.5);
        inference->added_ways[graph->edges[link].from] += !graph->edges[link].fake;
    }
    set_prices(inference, links, true, prices);
    return flow_fit(inference->arena, links, prices) && warm_new_code(inference, links, prices);
}

bool carry_edges(Arena *arena, Match *match, const uint64_t *old_counters, uint64_t *new_counters)
{
    const Skeleton *skeleton = &match->sides[NEW];
    const MappedFunction *function = skeleton->function;
    size_t link_count = skeleton->linked.edges.count;
    uint32_t blocks = function->block_count;
    const int64_t *old_links = count_old_links(arena, match, old_counters);
    Inference inference = {.arena = arena,
                           .match = match,
                           .graph = &skeleton->graph,
                           .link_count = link_count,
                           .block_count = blocks,
                           .estimates = arena_alloc(arena, link_count, sizeof(double)),
                           .known = arena_alloc(arena, link_count, sizeof(bool)),
                           .left_out = arena_alloc(arena, blocks, sizeof(double)),
                           .left_in = arena_alloc(arena, blocks, sizeof(double)),
                           .added_ways = arena_alloc(arena, blocks, sizeof(int)),
                           .in_new_loop = arena_alloc(arena, blocks, sizeof(bool))};
    Flow links = {&skeleton->linked, arena_alloc(arena, link_count, sizeof(int64_t))};
    Flow flow = {function, arena_alloc(arena, function->edges.count, sizeof(int64_t))};

    if (!old_links || arena->exhausted)
        return false;
    for (size_t link = 0; link < match->sides[OLD].linked.edges.count; link++)
        keep_link(&inference, link, (double)old_links[link]);
    if (!infer(&inference, &links))
        return false;
    for (size_t i = 0; i < function->edges.count; i++)
        flow.edges[i] = skeleton->link_of[i] == NO_LINK ? 0 : links.edges[skeleton->link_of[i]];
    flow_project(&flow, new_counters);
    match->counts[NEW] = flow_blocks(arena, &flow);
    return match->counts[NEW];
}
