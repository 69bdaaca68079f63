/* How much a sample says: whether it is one at all, how much it has missed, and how far the prior
 * should stand in for that. */
#include "analysis/rectify_shared.h"

#include "abi/spool.h"
#include "analysis/respell.h"

#include <math.h>

/* Counts up to this are of code that runs once, or once for each run. */
enum { FEW = 8, BISECTIONS = 16 };

/* In bursts: what the prior is worth. */
static const double prior_bursts = 2;
/* In counts: the most that can be expected of a function that got none. */
static const double most_unseen = 0.5;

/* What tells an exact profile from a sample. */
typedef struct {
    uint64_t least; /* of the prior's counts */
    size_t rare, rare_kept;
    size_t equal, nearly_equal; /* pairs that are equal in the prior */
    size_t unmapped, broken;
    bool main_ran, main_entered; /* in the prior, and in the sample */
} Signs;

static bool note_counters(Arena *scratch, const Subject *subject, Signs *signs)
{
    size_t count = counters_of(subject->prior).count;
    Member *members = rectify_sort_members(scratch, counters_of(subject->prior).items,
                                           counters_of(subject->sample).items, &count);

    for (size_t i = 0; members && i < count; i++) {
        const Member *member = &members[i];

        if (member->prior == signs->least || signs->least > FEW) {
            signs->rare++;
            signs->rare_kept += member->count > 0;
        }
        if (!i || member->prior <= FEW || member->prior != member[-1].prior || !member->count)
            continue;
        if (member->count == member[-1].count)
            signs->equal += member->count > 1;
        else
            signs->nearly_equal +=
                rectify_within_noise((double)member->count, (double)member[-1].count, 1);
    }
    return members;
}

static bool note_flow(Arena *scratch, const Subject *subject, Signs *signs)
{
    const MappedFunction *mapped = subject->mapped;
    Flow flow;
    const uint64_t *blocks =
        flow_expand(scratch, mapped, counters_of(subject->sample).items, NULL, &flow)
            ? flow_blocks(scratch, &flow)
            : NULL;

    if (!blocks)
        return false;
    signs->broken += flow_has_negative(&flow) || (subject->weight > 0 && !blocks[BLOCK_ENTRY]);
    if (!subject->prior || !text_equal(mapped->name, "main"))
        return true;
    signs->main_entered = blocks[BLOCK_ENTRY];
    blocks = flow_expand(scratch, mapped, counters_of(subject->prior).items, NULL, &flow)
                 ? flow_blocks(scratch, &flow)
                 : NULL;
    if (!blocks)
        return false;
    signs->main_ran = blocks[BLOCK_ENTRY];
    return true;
}

static bool gather_signs(const Rectifier *rectifier, Signs *signs)
{
    bool ok = true;

    *signs = (Signs){.least = UINT64_MAX};
    for (size_t i = 0; i < rectifier->subjects.count; i++) {
        const Function *prior = rectifier->subjects.items[i].prior;

        for (size_t j = 0; prior && j < counters_of(prior).count; j++)
            if (counters_of(prior).items[j] && counters_of(prior).items[j] < signs->least)
                signs->least = counters_of(prior).items[j];
    }
    for (size_t i = 0; ok && i < rectifier->subjects.count; i++) {
        const Subject *subject = &rectifier->subjects.items[i];
        Arena scratch = {0};

        signs->unmapped += !subject->mapped;
        ok = (!subject->prior || note_counters(&scratch, subject, signs)) &&
             (!subject->mapped || note_flow(&scratch, subject, signs));
        arena_free(&scratch);
    }
    return ok;
}

/* No format says that a profile was sampled. But a sample breaks flow, misses the code that runs
 * once, and leaves counts nearly equal that should be equal. */
static bool looks_exact(const Rectifier *rectifier, const Signs *signs)
{
    if (rectifier->weight == 0 || (signs->main_ran && !signs->main_entered))
        return false;
    if (!signs->broken && !signs->unmapped &&
        (signs->main_entered || rectifier->weight > rectifier->prior_weight / 4))
        return true;
    return signs->equal >= signs->nearly_equal &&
           (signs->least > FEW ? signs->rare_kept == signs->rare
                               : 3 * signs->rare_kept > signs->rare);
}

bool rectify_judge_taking(Rectifier *rectifier, Taking assumed)
{
    const Sampling *sampling = &rectifier->sample->sampling;
    Taking *taken = &rectifier->result->taken;
    bool in_bursts = sampling->files && sampling->least_rate < SPOOL_FULL_RATE;
    Signs signs;

    if (assumed == TAKEN_EXACTLY || (!assumed && sampling->files && !in_bursts))
        *taken = TAKEN_EXACTLY;
    else if (in_bursts && sampling->bursts)
        *taken = TAKEN_IN_BURSTS;
    else if (assumed)
        *taken = TAKEN_SINGLY;
    else if (gather_signs(rectifier, &signs))
        *taken = looks_exact(rectifier, &signs) ? TAKEN_EXACTLY : TAKEN_SINGLY;
    return *taken;
}

/* Good and Turing: what a sample has missed is about as much as it has seen just once. */
static void share_out_singly(Rectifier *rectifier, double expected_per_prior)
{
    double single_counters = 1, single_functions = 1, unseen = 0;

    for (size_t i = 0; i < rectifier->subjects.count; i++) {
        Subject *subject = &rectifier->subjects.items[i];
        double expected = subject->prior_weight * expected_per_prior;

        for (size_t j = 0; j < counters_of(subject->sample).count; j++)
            single_counters += counters_of(subject->sample).items[j] == 1;
        single_functions += subject->weight == 1;
        if (subject->weight == 0)
            subject->allowance = expected / (1 + expected / most_unseen);
        unseen += subject->allowance;
    }
    for (size_t i = 0; unseen > single_functions && i < rectifier->subjects.count; i++)
        rectifier->subjects.items[i].allowance *= single_functions / unseen;
    rectifier->result->missed = single_counters / (rectifier->weight + 1);
}

/* A burst sees one phase of a program, however many counts it has. */
static void share_out_bursts(Rectifier *rectifier, double expected_per_prior, double bursts)
{
    for (size_t i = 0; i < rectifier->subjects.count; i++) {
        Subject *subject = &rectifier->subjects.items[i];

        subject->allowance = subject->prior_weight * expected_per_prior * prior_bursts / bursts;
    }
    rectifier->burst_length = fmax(1, rectifier->weight / bursts);
    rectifier->result->missed = prior_bursts / (prior_bursts + bursts);
}

void rectify_share_out(Rectifier *rectifier)
{
    double expected_per_prior = rectifier->weight / fmax(1, rectifier->prior_weight);

    rectifier->burst_length = 1;
    if (rectifier->result->taken == TAKEN_EXACTLY)
        return;
    if (rectifier->weight == 0) {
        for (size_t i = 0; i < rectifier->subjects.count; i++)
            rectifier->subjects.items[i].allowance = rectifier->subjects.items[i].prior_weight;
        rectifier->result->missed = 1;
    } else if (rectifier->result->taken == TAKEN_IN_BURSTS) {
        share_out_bursts(rectifier, expected_per_prior,
                         fmin(rectifier->weight, (double)rectifier->sample->sampling.bursts));
    } else {
        share_out_singly(rectifier, expected_per_prior);
    }
}

/* The mixture of the prior and the sample that best predicts each count from all the others, as in
 * Jelinek and Mercer's deleted interpolation. Each side starts with one count to its credit. The
 * log-likelihood is concave, so its slope is bisected. */
double rectify_trust_in_prior(const Subject *subject)
{
    if (!subject->prior || subject->weight == 0)
        return subject->prior != NULL;

    Counters seen = counters_of(subject->sample), prior = counters_of(subject->prior);
    double low = 0.5 / (subject->weight + 1), high = 1, even = 1 / (double)seen.count;
    for (int round = 0; round < BISECTIONS; round++) {
        double trust = sqrt(low * high), slope = 1 / trust - 1 / (1 - trust);

        for (size_t i = 0; i < seen.count; i++) {
            if (!seen.items[i])
                continue;

            double count = (double)seen.items[i];
            double by_prior = (double)prior.items[i] / subject->prior_weight;
            double by_others = (count - 1 + even) / subject->weight;
            slope += count * (by_prior - by_others) / (by_others + trust * (by_prior - by_others));
        }
        *(slope > 0 ? &low : &high) = trust;
    }
    return low;
}
