#include "analysis/rectify_shared.h"

#include <math.h>

/* Clang takes the last millionth of the counts to be cold. With this many in all, what is expected
 * less than once in the sample can still lie above that. */
static const double least_total = 1e8;

const char *rectify_method_name(RectifyMethod method)
{
    return method == RECTIFY_PAPER ? "paper" : "flow";
}

bool rectification_is_enough(const Rectification *rectification)
{
    return rectification->missed <= RECTIFY_MOST_MISSED;
}

static uint64_t choose_scale(const Rectifier *rectifier, const RectifyRequest *request)
{
    uint64_t scale = 1;

    if (request->method == RECTIFY_PAPER || request->unscaled ||
        rectifier->result->taken == TAKEN_EXACTLY || rectifier->weight == 0)
        return 1;
    while ((double)scale * rectifier->weight < least_total)
        scale *= 10;
    return scale;
}

/* An exact profile needs no prior, though threads may have raced on its counters. */
static bool restore_exact(Rectifier *rectifier, Arena *scratch, const Subject *subject)
{
    Draft draft = {.arena = scratch, .mapped = subject->mapped, .scale = 1, .sample_factor = 1};
    Subject alone = {.sample = subject->sample, .mapped = subject->mapped};
    uint64_t *counters = counters_of(subject->sample).items;
    Flow flow;

    draft.prior_blocks = arena_alloc(scratch, subject->mapped->block_count, sizeof(uint64_t));
    if (!draft.prior_blocks || !flow_restore(scratch, subject->mapped, counters, &(bool){false}) ||
        !flow_expand(scratch, subject->mapped, counters, NULL, &flow))
        return false;
    draft.blocks = flow_blocks(scratch, &flow);
    if (draft.blocks)
        rectify_values(rectifier, &alone, &draft);
    return draft.blocks;
}

static bool rectify_subject(Rectifier *rectifier, Arena *scratch, const Subject *subject)
{
    Rectification *result = rectifier->result;
    Counters counters = counters_of(subject->sample);
    const uint64_t *before = arena_copy(scratch, counters.items, counters.count, sizeof *before);
    Flow flow;

    if (!before || (subject->mapped && !flow_expand(scratch, subject->mapped, before, NULL, &flow)))
        return false;

    bool broken = subject->mapped && flow_has_negative(&flow);
    bool ok = result->method == RECTIFY_PAPER ? rectify_by_paper(rectifier, scratch, subject)
              : result->taken != TAKEN_EXACTLY
                  ? rectify_by_flow(rectifier, scratch, subject)
                  : !broken || restore_exact(rectifier, scratch, subject);
    bool changed = false;
    for (size_t i = 0; i < counters.count; i++) {
        changed |= counters.items[i] != before[i] * result->scale;
        result->zeros_filled += counters.items[i] && !before[i];
    }
    result->functions += subject->weight > 0 || changed;
    result->changed += changed;
    result->revived += subject->weight == 0 && changed;
    result->balanced += broken;
    result->unmapped += !subject->mapped && (subject->weight > 0 || changed);
    return ok && !scratch->exhausted;
}

/* Zeros would make a function cold, and a sample cannot know that it is. */
static bool drop_blanks(Profile *profile, size_t first)
{
    size_t kept = first;

    for (size_t i = first; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        if (function_weight(function) || function_is_marked(function))
            profile->functions.items[kept++] = *function;
        else if (!first)
            profile_add_symbol(profile, (Symbol){function->id, function->name, false});
    }
    profile->functions.count = kept;
    return profile_index_functions(profile);
}

/* GCC takes what is hot from this. */
static void update_largest_count(Profile *profile)
{
    uint64_t largest = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        Counters counters = counters_of(&profile->functions.items[i]);

        for (size_t j = 0; j < counters.count; j++)
            largest = counters.items[j] > largest ? counters.items[j] : largest;
    }
    for (size_t i = 0; i < profile->units.count; i++)
        profile->units.items[i].sum_max = largest;
}

static bool rectify_all(Rectifier *rectifier, const RectifyRequest *request, Error *error)
{
    Rectification *result = rectifier->result;
    Profile *sample = rectifier->sample;
    bool ok = true;

    if (!rectify_find_subjects(rectifier, request, error))
        return false;
    if (!rectify_judge_taking(rectifier, request->assumed))
        return FAIL_MEMORY(error);
    rectify_share_out(rectifier);
    result->scale = choose_scale(rectifier, request);
    result->bursts = result->taken == TAKEN_IN_BURSTS ? sample->sampling.bursts : 0;
    for (size_t i = 0; ok && i < rectifier->subjects.count; i++) {
        Arena scratch = {0};

        ok = rectify_subject(rectifier, &scratch, &rectifier->subjects.items[i]);
        arena_free(&scratch);
    }
    return ok || FAIL_MEMORY(error);
}

static bool tidy(const Rectifier *rectifier, size_t own_functions, size_t own_units)
{
    Rectification *result = rectifier->result;
    Profile *sample = rectifier->sample;
    bool by_flow = result->method == RECTIFY_FLOW;

    result->prior_share = fmin(1, rectifier->from_prior / fmax(1, (double)profile_weight(sample)));
    sample->sorted = false;
    if (by_flow && result->taken == TAKEN_EXACTLY) {
        sample->functions.count = own_functions;
        sample->units.count = own_units;
        return profile_index_functions(sample);
    }
    if (sample->kind != PROFILE_GCC)
        return drop_blanks(sample, by_flow ? 0 : own_functions);
    update_largest_count(sample);
    return true;
}

bool profile_rectify(Profile *sample, const Profile *prior, const RectifyRequest *request,
                     Rectification *result, Error *error)
{
    Rectifier rectifier = {.sample = sample, .prior = prior, .result = result};
    size_t own_functions = sample->functions.count, own_units = sample->units.count;

    *result = (Rectification){.method = request->method, .counts = profile_weight(sample)};

    bool ok = rectify_all(&rectifier, request, error) &&
              (tidy(&rectifier, own_functions, own_units) || FAIL_MEMORY(error)) &&
              arena_check(&sample->arena, error);
    profile_free(&rectifier.respelled);
    arena_free(&rectifier.arena);
    return ok;
}
