/* Section 3.2 of Wu et al., "Simple Profile Rectifications Go a Long Way", for one function. */
#include "analysis/rectify_shared.h"

/* Exact, however large the counts. A half rounds up. */
static uint64_t mean_of(const Member *members, size_t count)
{
    uint64_t whole = 0, rest = 0;

    for (size_t i = 0; i < count; i++) {
        whole += members[i].count / count;
        rest += members[i].count % count;
    }
    return count ? whole + (2 * rest + count) / (2 * count) : 0;
}

static bool apply_rule(Rectifier *rectifier, Arena *scratch, const uint64_t *prior,
                       uint64_t *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        counts[i] += !counts[i] && prior[i];

    Member *members = rectify_sort_members(scratch, prior, counts, &count);
    for (size_t start = 0, end; members && start < count; start = end) {
        end = rectify_group_end(members, count, start);

        uint64_t mean = mean_of(&members[start], end - start);
        for (size_t i = start; i < end; i++)
            counts[members[i].index] = mean;
        rectifier->result->equalities += members[start].count != members[end - 1].count;
    }
    return members;
}

/* The counts of the blocks and then of the selects. The entry and the exit are no real blocks. */
static uint64_t *list_counts(Arena *scratch, const Flow *flow, const uint64_t *counters)
{
    const MappedFunction *mapped = flow->function;
    size_t selects = mapped->selects.count;
    const uint64_t *blocks = flow_blocks(scratch, flow);
    uint64_t *counts = arena_alloc(scratch, mapped->block_count + selects, sizeof *counts);

    if (!blocks || !counts)
        return NULL;
    for (uint32_t block = BLOCK_FIRST; block < mapped->block_count; block++)
        counts[block] = blocks[block];
    for (size_t i = 0; counters && i < selects; i++)
        counts[mapped->block_count + i] = counters[mapped->counter_count - selects + i];
    return counts;
}

static bool rectify_blocks(Rectifier *rectifier, Draft *draft, const Subject *subject)
{
    const MappedFunction *mapped = subject->mapped;
    const uint64_t *priors = subject->prior ? counters_of(subject->prior).items : NULL;
    uint64_t *counters = counters_of(subject->sample).items, *counts;
    Arena *scratch = draft->arena;
    size_t selects = mapped->selects.count;
    Flow flow, prior = {mapped, arena_alloc(scratch, mapped->edges.count, sizeof(int64_t))};

    if (!prior.edges || (priors && !flow_expand(scratch, mapped, priors, NULL, &prior)) ||
        !flow_expand(scratch, mapped, counters, NULL, &flow))
        return false;
    draft->prior_blocks = list_counts(scratch, &prior, priors);
    counts = list_counts(scratch, &flow, counters);
    if (!draft->prior_blocks || !counts ||
        !apply_rule(rectifier, scratch, draft->prior_blocks, counts, mapped->block_count + selects))
        return false;
    /* Where the blocks leave a choice, flow should take the edges that training took. */
    for (size_t i = 0; i < mapped->edges.count; i++)
        if (flow.edges[i] <= 0)
            flow.edges[i] = prior.edges[i] > 0;
    draft->blocks = flow_fit_blocks(scratch, &flow, counts, 0) ? flow_blocks(scratch, &flow) : NULL;
    if (!draft->blocks)
        return false;
    flow_project(&flow, counters);
    for (size_t i = 0; i < selects; i++) {
        uint64_t chosen = counts[mapped->block_count + i];
        uint64_t all = draft->blocks[mapped->selects.items[i]];

        counters[mapped->counter_count - selects + i] = chosen < all ? chosen : all;
    }
    return true;
}

bool rectify_by_paper(Rectifier *rectifier, Arena *scratch, const Subject *subject)
{
    Counters counters = counters_of(subject->sample);
    Draft draft = {.arena = scratch, .mapped = subject->mapped, .scale = 1, .sample_factor = 1};

    if (!subject->mapped)
        return !subject->prior || apply_rule(rectifier, scratch, counters_of(subject->prior).items,
                                             counters.items, counters.count);
    if (!rectify_blocks(rectifier, &draft, subject))
        return false;
    /* The paper has no values, but GCC rejects those that do not add up to their block's count. */
    if (rectifier->sample->kind == PROFILE_GCC)
        rectify_values(rectifier, subject, &draft);
    return true;
}
