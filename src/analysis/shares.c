#include "analysis/shares.h"

#include <math.h>

/* The normal deviate that leaves 5% in each tail. */
#define CREDIBLE_DEVIATIONS 1.6448536

/* P(Binomial(trials, chance) >= least), for `least` above the mean, where the terms only fall. */
static double upper_tail(size_t trials, size_t least, double chance)
{
    double n = (double)trials, k = (double)least, sum = 0;
    double term = exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(chance) +
                      (n - k) * log1p(-chance));

    for (size_t hits = least; hits <= trials && term > sum * 1e-15; hits++) {
        sum += term;
        term *= (double)(trials - hits) / (double)(hits + 1) * chance / (1 - chance);
    }
    return sum;
}

/* For whole a and b, Beta(a, b) is the a-th smallest of a+b-1 uniform numbers. */
static double beta_below(size_t a, size_t b, double x)
{
    size_t trials = a + b - 1;

    return (double)a > x * (double)trials ? upper_tail(trials, a, x)
                                          : 1 - upper_tail(trials, b, 1 - x);
}

static double beta_quantile(size_t a, size_t b, double mass)
{
    double low = 0, high = 1;

    for (int step = 0; step < 45; step++) {
        double middle = (low + high) / 2;

        *(beta_below(a, b, middle) < mass ? &low : &high) = middle;
    }
    return (low + high) / 2;
}

ShareEstimate share_estimate(size_t hits, size_t samples)
{
    size_t a = hits + 1, b = samples - hits + 1;
    double tail = (1 - SHARE_CREDIBILITY) / 2;
    double low = beta_quantile(a, b, tail), high = beta_quantile(a, b, 1 - tail);

    return (ShareEstimate){
        .share = {(double)hits / (double)samples, low, high},
        .speedup = {1 / (1 - beta_quantile(a, b, 0.5)), 1 / (1 - low), 1 / (1 - high)},
        .mean_share = (double)a / (double)(a + b),
        .mean_speedup = b > 1 ? 1 + (double)a / (double)(b - 1) : INFINITY,
    };
}

Estimate share_change(size_t hits_before, size_t samples_before, size_t hits, size_t samples)
{
    double m = (double)samples_before, n = (double)samples;
    double before = ((double)hits_before + 1) / (m + 2), after = ((double)hits + 1) / (n + 2);
    double margin =
        CREDIBLE_DEVIATIONS * sqrt(before * (1 - before) / (m + 3) + after * (1 - after) / (n + 3));

    return (Estimate){(double)hits / n - (double)hits_before / m, fmax(after - before - margin, -1),
                      fmin(after - before + margin, 1)};
}

double share_maybe_unseen(size_t samples)
{
    return samples < 2 ? 1 : beta_quantile(2, samples - 1, SHARE_CREDIBILITY);
}

double samples_to_see_twice(double share)
{
    return 2 / share;
}
