#include "unit.h"

#include "analysis/shares.h"
#include "pause/moments.h"

#include <math.h>

static void assert_near(double value, double wanted, double within)
{
    if (!(fabs(value - wanted) <= within))
        fail_msg("%f is not within %f of %f", value, within, wanted);
}

TEST(the_papers_values_hold)
{
    assert_near(share_estimate(6, 20).share.value, 0.3, 1e-12);
    assert_near(share_estimate(6, 20).mean_share, 0.318, 5e-4);
    assert_near(share_estimate(2, 3).mean_share, 0.6, 1e-12);
    assert_near(share_estimate(2, 3).mean_speedup, 4, 1e-12);
    assert_near(samples_to_see_twice(0.3), 6.67, 5e-3);
    assert_true(isinf(share_estimate(4, 4).mean_speedup));
}

/* The midpoint rule, on the density itself. */
static double mass_below(double hits, double samples, double x)
{
    enum { STEPS = 200000 };
    double scale = lgamma(samples + 2) - lgamma(hits + 1) - lgamma(samples - hits + 1), sum = 0;

    for (int i = 0; i < STEPS; i++) {
        double at = (i + 0.5) * x / STEPS;

        sum += exp(scale + hits * log(at) + (samples - hits) * log1p(-at)) * x / STEPS;
    }
    return sum;
}

TEST(intervals_hold_the_mass_that_they_claim)
{
    static const size_t cases[][2] = {{0, 1},   {2, 3},    {6, 20},
                                      {20, 20}, {2, 5000}, {70000, 100000}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double hits = (double)cases[i][0], samples = (double)cases[i][1];
        ShareEstimate estimate = share_estimate(cases[i][0], cases[i][1]);

        assert_near(mass_below(hits, samples, estimate.share.low), 0.05, 1e-5);
        assert_near(mass_below(hits, samples, estimate.share.high), 0.95, 1e-5);
        assert_near(mass_below(hits, samples, 1 - 1 / estimate.speedup.value), 0.5, 1e-5);
    }
}

TEST(the_unseen_cost_is_missed_one_time_in_ten)
{
    double share = share_maybe_unseen(20);

    assert_near(pow(1 - share, 20) + 20 * share * pow(1 - share, 19), 0.1, 1e-9);
}

TEST(spread_samples_cover_a_run_evenly_from_few_moments)
{
    enum { RUNS = 2000, KEPT = 10, PARTS = 4, MOST_TAKEN = 250 };
    double in_part[PARTS] = {0};
    uint64_t seed = 1;

    for (int run = 0; run < RUNS; run++) {
        Moments moments = moments_start(1e-4, KEPT, next_random(&seed));
        double times[MOST_TAKEN], time = moments_next_gap(&moments);
        size_t taken = 0, kept = 0;

        for (; time < 1 && taken < MOST_TAKEN; taken++) {
            times[taken] = time;
            moments_take(&moments);
            time += moments_next_gap(&moments);
        }
        for (size_t i = 0; i < taken; i++) {
            kept += moments_is_kept(&moments, i);
            in_part[(int)(times[i] * PARTS)] += moments_is_kept(&moments, i);
        }
        assert_true(taken < MOST_TAKEN);
        assert_int_equal(kept, KEPT);
        moments_free(&moments);
    }
    for (int part = 0; part < PARTS; part++)
        assert_near(in_part[part] / RUNS / KEPT, 1.0 / PARTS, 0.015);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_papers_values_hold),
        cmocka_unit_test(intervals_hold_the_mass_that_they_claim),
        cmocka_unit_test(the_unseen_cost_is_missed_one_time_in_ten),
        cmocka_unit_test(spread_samples_cover_a_run_evenly_from_few_moments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
