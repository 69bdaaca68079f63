#include "profile/wild.h"

#include <inttypes.h>

enum { FUNCTIONS_NAMED = 10 };

/* A count stands alone if it is this many times the next. */
static const uint64_t gap = 4096;
/* A few minutes in a tight loop. That much for each run or unit of weight explains any count. */
static const uint64_t ordinary_count = UINT64_C(1) << 38;

/* Of one function's counts, with those of its values. */
typedef struct {
    uint64_t largest, second;
    uint64_t divisor; /* the greatest common one of all but the largest */
} Peaks;

bool counts_are_small(const uint64_t *counts, size_t count)
{
    enum { BLOCK = 16 };
    uint64_t lanes[2] = {0}, bits = 0;
    size_t done = 0;

    /* The compiler uses vectors for loops of a fixed length. */
    for (; done + BLOCK <= count; done += BLOCK)
        for (size_t i = 0; i < BLOCK; i += 2)
            lanes[0] |= counts[done + i], lanes[1] |= counts[done + i + 1];
    for (; done < count; done++)
        bits |= counts[done];
    return (bits | lanes[0] | lanes[1]) < LEAST_WILD_COUNT;
}

bool wild_is_possible(const Batch *batch)
{
    size_t count = BUFFER_COUNT(&batch->counts, uint64_t);

    for (size_t i = 0; i < BUFFER_COUNT(&batch->values, StagedValue); i++)
        if (BUFFER_ITEMS(&batch->values, StagedValue)[i].count >= LEAST_WILD_COUNT)
            return true;
    return count > batch->small_counts &&
           !counts_are_small(BUFFER_ITEMS(&batch->counts, uint64_t), count);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (a != 1 && b) {
        uint64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

static void take_count(Peaks *peaks, uint64_t count)
{
    uint64_t lesser = count < peaks->largest ? count : peaks->largest;

    peaks->largest = count > peaks->largest ? count : peaks->largest;
    peaks->second = lesser > peaks->second ? lesser : peaks->second;
    peaks->divisor = common_divisor(peaks->divisor, lesser);
}

/* GCC's averages are sums of sizes, and no counts. Nor are LLVM's marks. */
static Peaks peaks_of(const Profile *profile, const Function *function)
{
    Peaks peaks = {0};

    if (profile->kind != PROFILE_GCC && function_is_marked(function))
        return peaks;
    for (CounterKind kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        const Counters *counters = &function->counters[kind];

        for (size_t i = 0; i < counters->count; i++)
            if (counters_add_up(kind) && kind != COUNTERS_AVERAGE)
                take_count(&peaks, counters->items[i]);
    }
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        for (size_t i = 0; i < function->sites[kind].count; i++) {
            const ValueSite *site = &function->sites[kind].items[i];

            take_count(&peaks, site->executions);
            for (size_t j = 0; j < site->count; j++)
                take_count(&peaks, site->items[j].count);
        }
    }
    return peaks;
}

static bool is_suspect(Peaks peaks)
{
    return peaks.largest >= LEAST_WILD_COUNT && peaks.largest / gap >= peaks.second;
}

/* What the rest of the input says of a suspect. */
typedef struct {
    uint64_t largest; /* count of the functions that are not suspect */
    uint64_t weight;  /* that all other counts are multiples of */
    bool has_huge;
} Background;

static Background find_background(const Profile *profile)
{
    Background background = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        Peaks peaks = peaks_of(profile, &profile->functions.items[i]);

        background.has_huge |= peaks.largest >= LEAST_WILD_COUNT;
        background.weight = common_divisor(background.weight, peaks.divisor);
        if (is_suspect(peaks))
            continue;
        background.weight = common_divisor(background.weight, peaks.largest);
        if (peaks.largest > background.largest)
            background.largest = peaks.largest;
    }
    return background;
}

/* 0 if the function has none. */
static uint64_t wild_count_of(const Profile *profile, const Function *function,
                              Background background)
{
    Peaks peaks = peaks_of(profile, function);
    uint64_t count = peaks.largest, scale = 1;

    if (profile->kind == PROFILE_GCC) {
        /* GCC's counts have a sign. */
        if (count > INT64_MAX)
            return count;
        scale = profile->units.items[function->unit].runs;
    }
    if (background.weight > scale && count % background.weight == 0)
        scale = background.weight;
    return is_suspect(peaks) && count / gap >= background.largest && count / ordinary_count >= scale
               ? count
               : 0;
}

const Function *wild_find(const Profile *profile)
{
    Background background = find_background(profile);

    for (size_t i = 0; background.has_huge && i < profile->functions.count; i++)
        if (wild_count_of(profile, &profile->functions.items[i], background))
            return &profile->functions.items[i];
    return NULL;
}

bool wild_leave_out(Profile *profile, Arena *arena, Words *warnings)
{
    Background background = find_background(profile);
    size_t kept = 0;

    if (!background.has_huge)
        return true;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        uint64_t count = wild_count_of(profile, function, background);

        if (count && !function->name)
            profile->units.items[function->unit].wild_id = function->id;
        if (count)
            wild_warn(arena, warnings, function_label(arena, profile, function), count);
        else
            profile->functions.items[kept++] = *function;
    }
    profile->lost_wild |= kept < profile->functions.count;
    profile->functions.count = kept;
    return profile_index_functions(profile) && !arena->exhausted;
}

void wild_warn(Arena *arena, Words *warnings, const char *function, uint64_t count)
{
    if (warnings->count < FUNCTIONS_NAMED)
        words_add(arena, warnings,
                  arena_format(arena,
                               "left out %s, which has the impossible count %" PRIu64
                               "; the program may have written over its counters, or the file is "
                               "damaged",
                               function, count));
    else
        words_add_once(arena, warnings, "left out more such functions");
}
