#include "analysis/statistics.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

/* P(|T| <= t), by the finite series for whole degrees of freedom. */
static double student_mass_within(unsigned degrees, double t)
{
    double angle = atan(t / sqrt(degrees)), cosine = cos(angle);
    double term = degrees % 2 ? cosine : 1, sum = 0;

    for (unsigned power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return degrees % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double student_critical(unsigned degrees, double alpha)
{
    double low = 0, high = 1e6;

    for (int step = 0; step < 60; step++) {
        double middle = (low + high) / 2;

        if (student_mass_within(degrees, middle) < 1 - alpha)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return COMPARE(a, b);
}

double median(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_doubles);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

Estimate robust_center(double *samples, size_t count, double alpha)
{
    size_t trim = count < 10 ? 0 : count / 5, kept = count - 2 * trim;
    double sum = 0, squares = 0;

    qsort(samples, count, sizeof *samples, compare_doubles);

    double least = samples[trim], most = samples[count - 1 - trim];
    for (size_t i = trim; i < count - trim; i++)
        sum += samples[i];

    double winsorized_mean = (sum + (double)trim * (least + most)) / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(samples[i], least), most) - winsorized_mean, 2);

    double center = sum / (double)kept;
    double margin = student_critical((unsigned)kept - 1, alpha) *
                    sqrt(squares / ((double)kept * (double)(kept - 1)));
    return (Estimate){center, center - margin, center + margin};
}

typedef struct {
    double value;
    size_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    return compare_doubles(&((const Ranked *)left)->value, &((const Ranked *)right)->value);
}

/* Ranks less their mean. Ties share the mean of their ranks. */
static void centered_ranks(const double *values, size_t count, Ranked *order, double *ranks)
{
    for (size_t i = 0; i < count; i++)
        order[i] = (Ranked){values[i], i};
    qsort(order, count, sizeof *order, compare_ranked);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && order[end].value == order[start].value)
            end++;
        for (size_t i = start; i < end; i++)
            ranks[order[i].index] = ((double)(start + end) - (double)count) / 2;
    }
}

bool rank_correlation(const double *x, const double *y, size_t count, double *coefficient)
{
    Arena arena = {0};
    Ranked *order = arena_alloc(&arena, count, sizeof *order);
    double *a = arena_alloc(&arena, count, sizeof *a), *b = arena_alloc(&arena, count, sizeof *b);
    double product = 0, a_squares = 0, b_squares = 0;
    bool ok = order && a && b;

    if (ok) {
        centered_ranks(x, count, order, a);
        centered_ranks(y, count, order, b);
    }
    for (size_t i = 0; ok && i < count; i++) {
        product += a[i] * b[i];
        a_squares += a[i] * a[i];
        b_squares += b[i] * b[i];
    }
    *coefficient = a_squares > 0 && b_squares > 0 ? product / sqrt(a_squares * b_squares) : NAN;
    arena_free(&arena);
    return ok;
}
