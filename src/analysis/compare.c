#include "analysis/compare.h"

#include "analysis/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t counts[2];
} CountPair;

typedef struct {
    const Profile *profiles[2];
    ProfileDifference *result;
    bool both_context_sensitive;
    long double totals[2];
    Buffer pairs;     /* of the function at hand */
    Buffer counts[2]; /* of all functions, as doubles */
    size_t counters, ran, covered, groups;
} Comparing;

/* A second round counts the same work again, which only the other's second round can match. */
static bool is_compared(const Comparing *comparing, int side, size_t index)
{
    const Profile *profile = comparing->profiles[side];

    return comparing->both_context_sensitive ||
           !function_is_context_sensitive(profile, &profile->functions.items[index]);
}

/* A mark is no count. */
static Counters flow_of(const Profile *profile, size_t index)
{
    if (index == NO_FUNCTION || function_is_marked(&profile->functions.items[index]))
        return (Counters){0};
    return profile->functions.items[index].counters[COUNTERS_FLOW];
}

/* Wide enough to be exact, where profile_weight() would saturate. */
static long double total_of(const Comparing *comparing, int side)
{
    const Profile *profile = comparing->profiles[side];
    long double total = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        Counters flow = flow_of(profile, is_compared(comparing, side, i) ? i : NO_FUNCTION);

        for (size_t j = 0; j < flow.count; j++)
            total += flow.items[j];
    }
    return total;
}

static double share_of(const Comparing *comparing, int side, uint64_t count)
{
    return count ? (double)(count / comparing->totals[side]) : 0;
}

static void compare_counter(Comparing *comparing, CountPair pair, FunctionDifference *function)
{
    ProfileDifference *result = comparing->result;
    double a = share_of(comparing, 0, pair.counts[0]), b = share_of(comparing, 1, pair.counts[1]);
    double accuracy = a == b ? 1 : fmin(a, b) / fmax(a, b);

    comparing->counters++;
    comparing->ran += pair.counts[0] > 0;
    comparing->covered += pair.counts[0] && pair.counts[1];
    result->unweighted_accuracy += accuracy;
    /* As shortfalls, so that equal profiles score exactly 1. */
    result->weighted_accuracy -= a * (1 - accuracy);
    result->overlap -= a - fmin(a, b);
    function->shares[0] += a;
    function->shares[1] += b;
    *(pair.counts[0] && pair.counts[1] ? &function->same_code : &function->other_code) +=
        fabs(a - b);
    for (int side = 0; side < 2; side++)
        buffer_add(&comparing->counts[side], &(double){(double)pair.counts[side]}, sizeof(double));
}

static int compare_pairs(const void *left, const void *right)
{
    const uint64_t *a = ((const CountPair *)left)->counts, *b = ((const CountPair *)right)->counts;

    return a[0] != b[0] ? COMPARE(a[0], b[0]) : COMPARE(a[1], b[1]);
}

/* A group is two or more equal, non-zero counters of the reference. Its score is the share of them
 * in its largest subset that is equal in the other profile too. */
static void score_groups(Comparing *comparing, CountPair *pairs, size_t count)
{
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (size_t start = 0, end; start < count; start = end) {
        size_t run = 1, longest = 1;

        for (end = start + 1; end < count && pairs[end].counts[0] == pairs[start].counts[0];
             end++) {
            run = pairs[end].counts[1] == pairs[end - 1].counts[1] ? run + 1 : 1;
            longest = run > longest ? run : longest;
        }
        if (pairs[start].counts[0] && end - start > 1) {
            comparing->groups++;
            comparing->result->consistency += (double)longest / (double)(end - start);
        }
    }
}

static bool compare_function(Comparing *comparing, size_t in_reference, size_t in_other)
{
    ProfileDifference *result = comparing->result;
    FunctionDifference function = {.functions = {in_reference, in_other}};
    Counters flows[2] = {flow_of(comparing->profiles[0], in_reference),
                         flow_of(comparing->profiles[1], in_other)};
    size_t count = flows[0].count ? flows[0].count : flows[1].count;

    comparing->pairs.size = 0;

    CountPair *pairs = buffer_extend(&comparing->pairs, count * sizeof *pairs);
    if (!pairs)
        return false;
    for (size_t i = 0; i < count; i++) {
        for (int side = 0; side < 2; side++)
            pairs[i].counts[side] = flows[side].count ? flows[side].items[i] : 0;
        compare_counter(comparing, pairs[i], &function);
    }
    score_groups(comparing, pairs, count);
    result->other_code += function.other_code;
    result->same_code += function.same_code;
    if (function.other_code + function.same_code == 0)
        return true;

    int side = in_reference == NO_FUNCTION;
    const Profile *profile = comparing->profiles[side];
    FunctionDifference *added = ARRAY_ADD(&result->arena, &result->functions);
    function.name = arena_text(&result->arena,
                               function_label(&result->arena, profile,
                                              &profile->functions.items[function.functions[side]]));
    function.context_sensitive =
        function_is_context_sensitive(profile, &profile->functions.items[function.functions[side]]);
    if (added)
        *added = function;
    return added;
}

static bool compare_functions(Comparing *comparing, const Pairing *pairing)
{
    ProfileDifference *result = comparing->result;
    bool ok = true;

    for (size_t i = 0; ok && i < comparing->profiles[0]->functions.count; i++) {
        if (!is_compared(comparing, 0, i))
            continue;
        ++*(pairing->partners[0][i] == NO_FUNCTION ? &result->unpaired[0] : &result->shared);
        ok = compare_function(comparing, i, pairing->partners[0][i]);
    }
    for (size_t i = 0; ok && i < comparing->profiles[1]->functions.count; i++) {
        if (pairing->partners[1][i] == NO_FUNCTION && is_compared(comparing, 1, i)) {
            result->unpaired[1]++;
            ok = compare_function(comparing, NO_FUNCTION, i);
        }
    }
    result->changed = pairing->changed;
    return ok && !comparing->counts[0].exhausted && !comparing->counts[1].exhausted;
}

static int compare_differences(const void *left, const void *right)
{
    const FunctionDifference *a = left, *b = right;
    int order = COMPARE(b->other_code + b->same_code, a->other_code + a->same_code);

    if (!order)
        order = COMPARE(a->functions[0], b->functions[0]);
    return order ? order : COMPARE(a->functions[1], b->functions[1]);
}

/* Where there is nothing to disagree on, the agreement is full. */
static double mean_or_one(double sum, size_t count)
{
    return count ? sum / (double)count : 1;
}

static bool conclude(Comparing *comparing)
{
    ProfileDifference *result = comparing->result;
    bool one_is_idle = (comparing->totals[0] == 0) != (comparing->totals[1] == 0);

    result->weighted_accuracy = one_is_idle ? 0 : fmax(0, 1 + result->weighted_accuracy);
    result->overlap = one_is_idle ? 0 : fmax(0, 1 + result->overlap);
    result->unweighted_accuracy = mean_or_one(result->unweighted_accuracy, comparing->counters);
    result->coverage = mean_or_one((double)comparing->covered, comparing->ran);
    result->consistency = mean_or_one(result->consistency, comparing->groups);
    if (result->functions.count)
        qsort(result->functions.items, result->functions.count, sizeof(FunctionDifference),
              compare_differences);
    return rank_correlation(BUFFER_ITEMS(&comparing->counts[0], double),
                            BUFFER_ITEMS(&comparing->counts[1], double), comparing->counters,
                            &result->spearman);
}

bool profiles_compare(const Profile *reference, const Profile *other, ProfileDifference *difference,
                      Error *error)
{
    if (!profile_compatible(reference, "the reference", other, "the other profile", error))
        return false;

    Arena scratch = {0};
    Pairing pairing;
    Comparing comparing = {.profiles = {reference, other},
                           .result = difference,
                           .both_context_sensitive =
                               reference->traits & other->traits & TRAIT_CONTEXT_SENSITIVE};
    for (int side = 0; side < 2; side++)
        comparing.totals[side] = total_of(&comparing, side);

    bool ok = pair_functions(&scratch, comparing.profiles, &pairing) &&
              compare_functions(&comparing, &pairing) && conclude(&comparing) &&
              !difference->arena.exhausted;

    buffer_free(&comparing.pairs);
    buffer_free(&comparing.counts[0]);
    buffer_free(&comparing.counts[1]);
    arena_free(&scratch);
    return ok || FAIL_MEMORY(error);
}

void profile_difference_free(ProfileDifference *difference)
{
    arena_free(&difference->arena);
    *difference = (ProfileDifference){0};
}
