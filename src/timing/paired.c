#include "timing/paired.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROUNDS = 6, MOST_ROUNDS = 2000 };

/* Each look at the data is another chance of a false alarm. Looks are 1.5 times as many rounds
 * apart, and at this level all of them together stay under 5%. */
#define ALPHA_PER_LOOK 0.004
/* Two copies of one binary can differ by nearly this much, through their paths and pages. */
#define LEAST_DIFFERENCE 0.01
#define SAME_WITHIN 0.015
#define WIDEST_MARGIN 0.05
#define TOLERATED_SLOWDOWN 0.02

typedef struct {
    double log_ratios[MOST_ROUNDS], sorted[MOST_ROUNDS];
    double seconds[2][MOST_ROUNDS], figures[2][MOST_ROUNDS];
} Samples;

const char *verdict_name(Verdict verdict)
{
    static const char *const names[] = {"unclear", "same", "faster", "slower"};

    return names[verdict];
}

uint64_t contest_random_seed(void)
{
    return (uint64_t)(clock_seconds() * 1e9);
}

bool comparison_no_slower(const Comparison *comparison)
{
    return comparison->speedup.low > 1 - TOLERATED_SLOWDOWN;
}

static bool is_settled(const Comparison *comparison, Goal goal)
{
    const Estimate *speedup = &comparison->speedup;
    double margin = log(speedup->high / speedup->value), effect = fabs(log(speedup->value));

    if (goal == GOAL_NO_SLOWER && comparison_no_slower(comparison))
        return true;
    if (comparison->verdict == VERDICT_UNCLEAR)
        return false;
    return goal != GOAL_MEASURE || margin <= fmin(WIDEST_MARGIN, fmax(SAME_WITHIN, effect / 4));
}

static void judge(Samples *samples, Comparison *comparison)
{
    size_t rounds = comparison->rounds;

    memcpy(samples->sorted, samples->log_ratios, rounds * sizeof(double));

    Estimate logs = robust_center(samples->sorted, rounds, ALPHA_PER_LOOK);
    comparison->speedup = (Estimate){exp(logs.value), exp(logs.low), exp(logs.high)};
    if (logs.low > 0 && logs.value > LEAST_DIFFERENCE)
        comparison->verdict = VERDICT_FASTER;
    else if (logs.high < 0 && logs.value < -LEAST_DIFFERENCE)
        comparison->verdict = VERDICT_SLOWER;
    else if (logs.low > -SAME_WITHIN && logs.high < SAME_WITHIN)
        comparison->verdict = VERDICT_SAME;
    else
        comparison->verdict = VERDICT_UNCLEAR;
}

/* Two rounds make ABBA or BAAB, at random: drift cancels, and no rhythm can favour one side. */
static int first_side(uint64_t seed, size_t round)
{
    uint64_t mixed = (seed + round / 2) * UINT64_C(0x9e3779b97f4a7c15);

    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return (int)((mixed >> 63) ^ (round & 1));
}

static double cost_of(const Contest *contest, Measure measure)
{
    if (measure.figure <= 0)
        return measure.seconds;
    return contest->higher_is_better ? 1 / measure.figure : measure.figure;
}

static bool run_round(const Contest *contest, size_t round, Samples *samples, Error *error)
{
    int first = first_side(contest->seed, round);
    Measure sides[2] = {{0}};

    if (!contest->run(contest->context, first, &sides[first], error) ||
        !contest->run(contest->context, !first, &sides[!first], error))
        return false;
    for (int side = 0; side < 2; side++) {
        samples->seconds[side][round] = sides[side].seconds;
        samples->figures[side][round] = sides[side].figure;
    }
    samples->log_ratios[round] = log(cost_of(contest, sides[0]) / cost_of(contest, sides[1]));
    return true;
}

static bool run_rounds(const Contest *contest, Samples *samples, Comparison *comparison,
                       Error *error)
{
    double started = clock_seconds(), measured = 0;
    size_t next_look = FEWEST_ROUNDS;

    for (;;) {
        size_t round = comparison->rounds++;

        if (!run_round(contest, round, samples, error))
            return false;
        measured += samples->seconds[0][round] + samples->seconds[1][round];

        size_t rounds = comparison->rounds;
        double spent = fmax(measured, clock_seconds() - started);
        bool last = rounds == MOST_ROUNDS ||
                    (rounds >= FEWEST_ROUNDS && rounds % 2 == 0 && spent >= contest->budget);
        if (last || rounds == next_look) {
            judge(samples, comparison);
            if (last || is_settled(comparison, contest->goal))
                return true;
            next_look += (rounds + 2) / 4 * 2;
        }
        if (rounds < FEWEST_ROUNDS)
            progress_tell(contest->progress, PROGRESS_STATUS, "round %zu, %.0f s", rounds, spent);
        else
            progress_tell(contest->progress, PROGRESS_STATUS,
                          "round %zu, %.0f of %.0f s: %.3f to %.3f so far", rounds, spent,
                          contest->budget, comparison->speedup.low, comparison->speedup.high);
    }
}

bool contest_run(const Contest *contest, Comparison *comparison, Error *error)
{
    Samples *samples = calloc(1, sizeof *samples);

    *comparison = (Comparison){0};
    if (!samples)
        return FAIL_MEMORY(error);

    bool ok = run_rounds(contest, samples, comparison, error);
    for (int side = 0; ok && side < 2; side++) {
        comparison->seconds[side] = median(samples->seconds[side], comparison->rounds);
        comparison->figures[side] = median(samples->figures[side], comparison->rounds);
    }
    free(samples);
    return ok;
}
