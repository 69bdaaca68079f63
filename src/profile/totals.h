/* Running totals of weighted counts. They are exact until they are rounded, so the order in which
 * counts arrive cannot show in the result. */
#ifndef HONE_PROFILE_TOTALS_H
#define HONE_PROFILE_TOTALS_H

#include "profile/profile.h"

/* Decimal, so that a weight of 0.1 is a tenth. */
typedef struct {
    uint64_t whole;
    uint32_t billionths;
} Weight;

#define WEIGHT_ONE ((Weight){1, 0})

/* Rounds to nine places. Fails unless the result is from 10^-9 to 10^15. */
bool weight_of(double factor, Weight *weight, Error *error);
/* Rounded like a total. */
uint64_t weight_apply(Weight weight, uint64_t count);

/* A zeroed Totals is empty. */
typedef struct {
    Buffer wholes;
    Buffer billionths; /* empty until a weight has a fraction */
} Totals;

size_t totals_count(const Totals *totals);
/* Grows with zeros, or shrinks. */
bool totals_resize(Totals *totals, size_t count);
/* Call it before adding with a weight, or absorbing totals, that may have fractions. */
bool totals_allow_fractions(Totals *totals);

/* Combines `count` counters with the totals from `first` on, by their kind's rule. */
void totals_add(Totals *totals, size_t first, const uint64_t *counters, size_t count,
                CounterKind kind, Weight weight);
/* For the counts of marked functions, which are no amounts. */
void totals_keep_larger(Totals *totals, size_t first, const uint64_t *counters, size_t count);
/* Combines `count` of another's totals, from `other_first` on. */
void totals_absorb(Totals *totals, size_t first, const Totals *other, size_t other_first,
                   size_t count, CounterKind kind);

bool totals_need_rounding(const Totals *totals);
/* Rounds to the nearest, but never to zero, which would mean cold. The arena takes the result and
 * the totals are left empty. NULL if memory ran out. */
uint64_t *totals_round(Totals *totals, Arena *arena);
void totals_free(Totals *totals);

#endif
