/* When to sample: a Poisson process, so that no rhythm of the program's can hide from it.
 *
 * To spread N samples evenly over a run of unknown length, each moment draws a key, and the N
 * smallest keys are kept. A moment whose key would be too large need not be taken at all, so the
 * rate falls as the run goes on. */
#ifndef HONE_PAUSE_MOMENTS_H
#define HONE_PAUSE_MOMENTS_H

#include "base/buffer.h"

typedef struct {
    double mean_gap;
    size_t most_kept; /* 0 keeps all */
    unsigned short random[3];
    double threshold;
    Buffer keys; /* of each moment */
} Moments;

Moments moments_start(double mean_gap, size_t most_kept, uint64_t seed);
double moments_next_gap(Moments *moments);
/* Counts a moment as taken. They are numbered from 0. */
void moments_take(Moments *moments);
bool moments_is_kept(const Moments *moments, size_t number);
void moments_free(Moments *moments);

#endif
