#include "api/handles.h"

#include "analysis/compare.h"
#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

struct hone_diff {
    ProfileDifference difference;
};

hone_error *hone_diff_new(const hone_profile *reference, const hone_profile *other,
                          hone_diff **diff)
{
    Error error;

    *diff = calloc(1, sizeof **diff);

    bool ok =
        *diff ? profiles_compare(&reference->profile, &other->profile, &(*diff)->difference, &error)
              : FAIL_MEMORY(&error);
    if (!ok) {
        hone_diff_free(*diff);
        *diff = NULL;
    }
    return api_result(ok, &error);
}

void hone_diff_free(hone_diff *diff)
{
    if (diff)
        profile_difference_free(&diff->difference);
    free(diff);
}

void hone_diff_measures(const hone_diff *diff, hone_measures *measures)
{
    const ProfileDifference *found = &diff->difference;
    hone_measures full = {.weighted_accuracy = found->weighted_accuracy,
                          .unweighted_accuracy = found->unweighted_accuracy,
                          .coverage = found->coverage,
                          .consistency = found->consistency,
                          .overlap = found->overlap,
                          .spearman = found->spearman,
                          .manhattan = fmin(2, found->other_code + found->same_code),
                          .other_code = found->other_code,
                          .same_code = found->same_code,
                          .functions_shared = found->shared,
                          .only_in_reference = found->unpaired[0],
                          .only_in_other = found->unpaired[1],
                          .functions_changed = found->changed};

    api_fill(measures, &full, sizeof full);
}

bool hone_diff_function(const hone_diff *diff, size_t rank, hone_difference *difference)
{
    if (rank >= diff->difference.functions.count)
        return false;

    const FunctionDifference *found = &diff->difference.functions.items[rank];
    hone_difference full = {.name = found->name,
                            .in_reference = found->functions[0],
                            .in_other = found->functions[1],
                            .reference_share = found->shares[0],
                            .other_share = found->shares[1],
                            .other_code = found->other_code,
                            .same_code = found->same_code,
                            .context_sensitive = found->context_sensitive};
    api_fill(difference, &full, sizeof full);
    return true;
}

hone_error *hone_rank_correlation(const double *x, const double *y, size_t count,
                                  double *coefficient)
{
    Error error;
    bool ok = true;

    *coefficient = NAN;
    for (size_t i = 0; ok && i < count; i++)
        ok = !(isnan(x[i]) || isnan(y[i])) || FAIL_USAGE(&error, "pair %zu holds a NaN", i);
    ok = ok && (rank_correlation(x, y, count, coefficient) || FAIL_MEMORY(&error));
    return api_result(ok, &error);
}
