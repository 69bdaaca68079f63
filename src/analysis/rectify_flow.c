/* The flow method, for one function. The sample and the prior each become a flow, and the result is
 * a weighted sum of the two, which is a flow again and is zero only where both are. What the other
 * steps and rounding leave unbalanced is mended last. */
#include "analysis/rectify_shared.h"

#include <math.h>

static const double price_of_tied = 100, price_of_unknown = 10000;

static int64_t *scaled_copy(Arena *arena, const uint64_t *counts, size_t count, double scale)
{
    int64_t *copy = arena_alloc(arena, count, sizeof *copy);

    for (size_t i = 0; copy && counts && i < count; i++)
        copy[i] = (int64_t)rectify_round((double)counts[i] * scale);
    return copy;
}

/* Even an exact profile breaks flow where exit() or longjmp() left a function. */
static bool take_prior(Draft *draft, const Subject *subject)
{
    const uint64_t *counters = subject->prior ? counters_of(subject->prior).items : NULL;
    Flow flow = {draft->mapped, NULL};

    if (!draft->mapped || !counters)
        flow.edges = scaled_copy(draft->arena, counters, draft->count, 1);
    else if (!flow_expand(draft->arena, draft->mapped, counters, NULL, &flow) ||
             (flow_has_negative(&flow) && !flow_repair(draft->arena, &flow)))
        return false;
    draft->prior = flow.edges;
    return flow.edges &&
           (!draft->mapped || (draft->prior_blocks = flow_blocks(draft->arena, &flow)));
}

static bool take_sample(const Rectifier *rectifier, Draft *draft, const Subject *subject)
{
    const uint64_t *counters = counters_of(subject->sample).items;
    Flow flow = {draft->mapped, NULL};

    draft->seen =
        scaled_copy(draft->arena, draft->mapped ? NULL : counters, draft->count, draft->scale);
    if (!draft->seen || !draft->mapped || subject->weight == 0)
        return draft->seen;
    if (rectifier->result->taken == TAKEN_SINGLY)
        return rectify_fit_counters(draft, counters);
    if (!flow_expand(draft->arena, draft->mapped, counters, NULL, &flow) ||
        (flow_has_negative(&flow) && !flow_repair(draft->arena, &flow)))
        return false;
    draft->seen = scaled_copy(draft->arena, (uint64_t *)flow.edges, draft->count, draft->scale);
    return draft->seen;
}

static bool settle_edges(Draft *draft, uint64_t *counters)
{
    Flow flow = {draft->mapped, arena_alloc(draft->arena, draft->count, sizeof *flow.edges)};
    FlowPrice *prices = arena_alloc(draft->arena, draft->count, sizeof *prices);

    if (!flow.edges || !prices)
        return false;
    for (size_t i = 0; i < draft->count; i++) {
        bool ran = draft->prior[i] || draft->seen[i];

        flow.edges[i] =
            ran || draft->estimate[i] >= 1 ? (int64_t)rectify_round(draft->estimate[i]) : 0;
        prices[i] = !flow.edges[i]  ? (FlowPrice){price_of_unknown, 0}
                    : draft->tie[i] ? (FlowPrice){price_of_tied, 0}
                                    : (FlowPrice){1, 1};
    }
    if (!flow_fit(draft->arena, &flow, prices))
        return false;
    flow_project(&flow, counters);
    draft->blocks = flow_blocks(draft->arena, &flow);
    return draft->blocks;
}

/* A select's counter holds how often it chose its first value, out of its block's count. */
static void settle_selects(const Draft *draft, const Subject *subject)
{
    const BlockList *selects = &draft->mapped->selects;
    size_t first = draft->mapped->counter_count - selects->count;
    uint64_t *counters = counters_of(subject->sample).items + first;
    const uint64_t *priors = subject->prior ? counters_of(subject->prior).items + first : NULL;

    for (size_t i = 0; counters && i < selects->count; i++) {
        uint32_t block = selects->items[i];
        uint64_t prior = priors ? priors[i] : 0, all = draft->blocks[block];
        double seen = (double)counters[i] * draft->scale;
        double seen_all = (double)draft->seen_blocks[block];
        double part =
            (double)counters[i] * draft->sample_factor + (double)prior * draft->prior_factor;
        double whole = seen_all / draft->scale * draft->sample_factor +
                       (double)draft->prior_blocks[block] * draft->prior_factor;
        uint64_t most = all - (all > 1 && prior < draft->prior_blocks[block]);

        if (prior && prior >= draft->prior_blocks[block] &&
            rectify_within_noise(seen, seen_all, draft->scale))
            counters[i] = all;
        else
            counters[i] =
                rectify_round(whole > 0 ? fmin(1, part / whole) * (double)all : (double)all / 2);
        counters[i] = counters[i] < most ? counters[i] : most;
    }
}

static bool blend(Rectifier *rectifier, Draft *draft, const Subject *subject)
{
    double trust = rectify_trust_in_prior(subject);
    double from_prior = draft->scale * (trust * subject->weight + subject->allowance);

    draft->sample_factor = draft->scale * (1 - trust);
    draft->prior_factor = subject->prior ? from_prior / subject->prior_weight : 0;
    rectifier->from_prior += from_prior;
    for (size_t i = 0; i < draft->count; i++)
        draft->estimate[i] = (double)draft->seen[i];
    if (!rectify_keep_equalities(rectifier, draft))
        return false;
    for (size_t i = 0; i < draft->count; i++)
        draft->estimate[i] =
            (1 - trust) * draft->estimate[i] + draft->prior_factor * (double)draft->prior[i];
    return true;
}

bool rectify_by_flow(Rectifier *rectifier, Arena *scratch, const Subject *subject)
{
    Counters counters = counters_of(subject->sample);
    size_t count = subject->mapped ? subject->mapped->edges.count : counters.count;
    Draft draft = {.arena = scratch,
                   .mapped = subject->mapped,
                   .count = count,
                   .estimate = arena_alloc(scratch, count, sizeof(double)),
                   .tie = arena_alloc(scratch, count, sizeof(size_t)),
                   .scale = (double)rectifier->result->scale};

    if (!draft.estimate || !draft.tie || !take_prior(&draft, subject) ||
        !take_sample(rectifier, &draft, subject) || !blend(rectifier, &draft, subject))
        return false;
    if (draft.mapped) {
        draft.seen_blocks = flow_blocks(scratch, &(Flow){draft.mapped, draft.seen});
        if (!draft.seen_blocks ||
            (subject->weight > 0 && !rectify_fill_in_structure(rectifier, &draft)) ||
            !settle_edges(&draft, counters.items))
            return false;
        settle_selects(&draft, subject);
    } else {
        for (size_t i = 0; i < count; i++)
            counters.items[i] = rectify_round(draft.estimate[i]);
    }
    rectify_values(rectifier, subject, &draft);
    return true;
}
