/* What the parts of the flow solver have in common. */
#ifndef HONE_PROFILE_FLOW_SHARED_H
#define HONE_PROFILE_FLOW_SHARED_H

#include "profile/flow.h"

/* Counts stop here, so that no sum of two overflows. */
#define FLOW_MOST (INT64_C(1) << 61)

static inline int64_t flow_add(int64_t a, int64_t b)
{
    int64_t sum;

    if (__builtin_add_overflow(a, b, &sum))
        sum = a;
    return sum > FLOW_MOST ? FLOW_MOST : sum < -FLOW_MOST ? -FLOW_MOST : sum;
}

static inline uint32_t flow_node(uint32_t block)
{
    return block == BLOCK_EXIT ? BLOCK_ENTRY : block;
}

/* Between `low` and `high`, each count more costs `slope`. */
typedef struct {
    int64_t low, high, slope;
} FlowStretch;

FlowStretch flow_priced_stretch(FlowPrice price, int64_t measured, int64_t count);

#endif
