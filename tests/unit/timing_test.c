/* The verdict's error rates, on a simulated machine. */
#include "unit.h"

#include "timing/paired.h"

#include <math.h>

typedef struct {
    uint64_t seed;
    double ratio, run_seconds, drift;
} Machine;

static double uniform(Machine *machine)
{
    return (double)((next_random(&machine->seed) >> 11) + 1) / 0x1p53;
}

static double normal(Machine *machine)
{
    double radius = sqrt(-2 * log(uniform(machine)));

    return radius * cos(2 * M_PI * uniform(machine));
}

/* 4% of jitter, a wandering speed, and one run in twenty badly disturbed. */
static bool simulate(void *context, int side, Measure *measure, Error *error)
{
    Machine *machine = context;
    double *seconds = &measure->seconds;

    (void)error;
    machine->drift = 0.95 * machine->drift + 0.02 * normal(machine);
    *seconds = machine->run_seconds * exp(machine->drift + 0.04 * normal(machine));
    if (uniform(machine) < 0.05)
        *seconds *= 1 + uniform(machine);
    if (side)
        *seconds /= machine->ratio;
    return true;
}

typedef struct {
    int verdicts[VERDICT_SLOWER + 1], covered;
    size_t most_rounds;
} Outcomes;

enum { TRIALS = 1000 };

static Outcomes run_trials(double ratio, double run_seconds, Goal goal)
{
    Outcomes outcomes = {0};

    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        Machine machine = {trial << 32, ratio, run_seconds, 0};
        Contest contest = {simulate,     &machine, goal, DEFAULT_BUDGET_SECONDS,
                           trial * 7919, NULL,     false};
        Comparison comparison;
        Error error;

        assert_true(contest_run(&contest, &comparison, &error));
        outcomes.verdicts[comparison.verdict]++;
        outcomes.covered += comparison.speedup.low <= ratio && ratio <= comparison.speedup.high;
        if (comparison.rounds > outcomes.most_rounds)
            outcomes.most_rounds = comparison.rounds;
    }
    return outcomes;
}

TEST(equal_sides_are_seldom_called_different)
{
    for (Goal goal = GOAL_MEASURE; goal <= GOAL_NO_SLOWER; goal++) {
        Outcomes outcomes = run_trials(1, 0.1, goal);

        assert_in_range(outcomes.verdicts[VERDICT_FASTER] + outcomes.verdicts[VERDICT_SLOWER], 0,
                        TRIALS / 20);
    }
}

TEST(three_percent_is_found_either_way)
{
    assert_in_range(run_trials(1.03, 0.1, GOAL_MEASURE).verdicts[VERDICT_FASTER], 950, TRIALS);
    assert_in_range(run_trials(1 / 1.03, 0.1, GOAL_MEASURE).verdicts[VERDICT_SLOWER], 950, TRIALS);
    assert_in_range(run_trials(0.95, 0.1, GOAL_NO_SLOWER).verdicts[VERDICT_SLOWER], 950, TRIALS);
}

TEST(intervals_hold_the_truth_despite_early_stopping)
{
    assert_in_range(run_trials(1.02, 0.1, GOAL_MEASURE).covered, 950, TRIALS);
    assert_in_range(run_trials(1.15, 1, GOAL_MEASURE).covered, 950, TRIALS);
}

TEST(the_budget_ends_the_rounds_but_never_before_six)
{
    assert_in_range(run_trials(1, 1, GOAL_MEASURE).most_rounds, 28, 36);
    assert_int_equal(run_trials(1, 100, GOAL_MEASURE).most_rounds, 6);
}

TEST(critical_values_match_the_tables)
{
    assert_float_equal(student_critical(1, 0.05), 12.706, 0.001);
    assert_float_equal(student_critical(2, 0.05), 4.303, 0.001);
    assert_float_equal(student_critical(5, 0.01), 4.032, 0.001);
    assert_float_equal(student_critical(120, 0.05), 1.980, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_sides_are_seldom_called_different),
        cmocka_unit_test(three_percent_is_found_either_way),
        cmocka_unit_test(intervals_hold_the_truth_despite_early_stopping),
        cmocka_unit_test(the_budget_ends_the_rounds_but_never_before_six),
        cmocka_unit_test(critical_values_match_the_tables),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
