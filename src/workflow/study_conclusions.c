#include "workflow/study.h"

#include <math.h>

static bool correlate(Arena *arena, StudySeries *series)
{
    size_t count = series->points.count;
    double *rates = arena_alloc(arena, count, sizeof *rates);
    double *accuracies = arena_alloc(arena, count, sizeof *accuracies);
    double *speedups = arena_alloc(arena, count, sizeof *speedups);
    bool ok = rates && accuracies && speedups;

    for (int unweighted = 0; ok && unweighted < 2; unweighted++) {
        for (size_t i = 0; i < count; i++) {
            const Outcome *raw = &series->points.items[i].forms[STUDY_RAW];

            rates[i] = series->points.items[i].rate;
            accuracies[i] = unweighted ? raw->unweighted_accuracy : raw->weighted_accuracy;
            speedups[i] = raw->speedup.value;
        }
        ok = rank_correlation(rates, accuracies, count, &series->rate_with_accuracy[unweighted]) &&
             rank_correlation(accuracies, speedups, count,
                              &series->accuracy_with_speedup[unweighted]);
    }
    return ok;
}

/* Not one that does well by luck, below a rate that clearly fails. */
static double lowest_rate(const StudySeries *series, StudyForm form, double wanted)
{
    double lowest = 0;

    for (size_t i = series->points.count; i--;) {
        const StudyPoint *point = &series->points.items[i];

        if (point->forms[form].speedup.high < wanted)
            break;
        if (point->forms[form].speedup.value >= wanted)
            lowest = point->rate;
    }
    return lowest;
}

bool study_conclude(Study *study, Error *error)
{
    double wanted = 1 + STUDY_KEPT_SHARE * (study->exact.speedup.value - 1);

    study->gains = study->exact.speedup.low > 1;
    for (SamplingWay way = 0; way < SAMPLING_WAYS; way++) {
        StudySeries *series = &study->series[way];

        if (!correlate(&study->builds.arena, series))
            return FAIL_MEMORY(error);
        for (StudyForm form = 0; form < STUDY_FORMS; form++)
            series->lowest_rate[form] = study->gains ? lowest_rate(series, form, wanted) : 0;
    }
    return true;
}
