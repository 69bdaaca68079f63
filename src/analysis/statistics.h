#ifndef HONE_ANALYSIS_STATISTICS_H
#define HONE_ANALYSIS_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double value, low, high;
} Estimate;

/* The t beyond which, on either side, Student's distribution has `alpha` of its mass in all. */
double student_critical(unsigned degrees, double alpha);

/* The centre of at least two samples, with an interval that misses it with the chance `alpha`.
 * From ten samples on it is the 20% trimmed mean with Tukey and McLaughlin's interval, which a
 * few disturbed runs cannot move. Sorts the samples. */
Estimate robust_center(double *samples, size_t count, double alpha);

/* Sorts the samples. */
double median(double *samples, size_t count);

/* Spearman's, of values that are not NaN; NaN if either side is constant. False when memory runs
 * out. */
bool rank_correlation(const double *x, const double *y, size_t count, double *coefficient);

#endif
