/* Deciding which of two things is faster on a noisy machine. docs/timing.md gives the method. */
#ifndef HONE_TIMING_PAIRED_H
#define HONE_TIMING_PAIRED_H

#include "analysis/statistics.h"
#include "base/progress.h"

#include <stdint.h>

#define DEFAULT_BUDGET_SECONDS 60.0
/* Below this, a run mostly times the start of a process. */
#define SHORT_RUN_SECONDS 0.01

/* Of the second side, against the first. */
typedef enum {
    VERDICT_UNCLEAR, /* the budget ended first */
    VERDICT_SAME,
    VERDICT_FASTER,
    VERDICT_SLOWER,
} Verdict;

typedef enum {
    GOAL_MEASURE,   /* a verdict and a usefully narrow interval */
    GOAL_PICK,      /* a verdict */
    GOAL_NO_SLOWER, /* a verdict, or that the second side is no slower to speak of */
} Goal;

typedef struct {
    double seconds;
    double figure; /* to judge by in their place, or 0 */
} Measure;

typedef struct {
    /* Runs side 0 or 1 once. */
    bool (*run)(void *context, int side, Measure *measure, Error *error);
    void *context;
    Goal goal;
    double budget; /* seconds; the first few rounds run whatever it is */
    uint64_t seed; /* for the order of the runs */
    const Progress *progress;
    bool higher_is_better; /* of figures */
} Contest;

typedef struct {
    Estimate speedup; /* above 1 when the second side is better; at 95% confidence */
    Verdict verdict;
    size_t rounds;
    double seconds[2], figures[2]; /* medians */
} Comparison;

bool contest_run(const Contest *contest, Comparison *comparison, Error *error);
/* Whether the interval rules out a slowdown worth caring about. */
bool comparison_no_slower(const Comparison *comparison);
const char *verdict_name(Verdict verdict);
uint64_t contest_random_seed(void);

#endif
