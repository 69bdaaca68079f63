#include "profile/wild.h"

#include <inttypes.h>

enum { FUNCTIONS_NAMED = 10 };

/* A few minutes in a tight loop. That much for each run or unit of weight explains any count. */
static const uint64_t ordinary_count = UINT64_C(1) << 38;

/* Of one function's counts, with those of its values. */
typedef struct {
    uint64_t largest, second;
    uint64_t least;   /* above 0 */
    uint64_t divisor; /* the greatest common one of all but the largest */
    bool has_stray_value;
} Peaks;

/* The rate allows for many threads, and for unrolled loops that add several trips at once. The
 * allowance covers a whole loop over 32 bits that was folded into one addition, and the counts from
 * before the clock started. */
uint64_t wild_limit(double seconds)
{
    const double per_second = 0x1p40, allowance = 0x1p33;
    double limit = allowance + per_second * seconds;

    return limit < 0x1p63 ? (uint64_t)limit : INT64_MAX;
}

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
    const uint64_t *counts = BUFFER_ITEMS(&batch->counts, uint64_t);
    size_t count = BUFFER_COUNT(&batch->counts, uint64_t);
    uint64_t limit = batch->head.count_limit;
    uint64_t for_values = limit && limit < LEAST_DOUBTFUL_COUNT ? limit : LEAST_DOUBTFUL_COUNT;

    for (size_t i = 0; i < BUFFER_COUNT(&batch->values, StagedValue); i++)
        if (BUFFER_ITEMS(&batch->values, StagedValue)[i].count >= for_values)
            return true;
    return count > batch->small_counts && !counts_are_small(counts, count);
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
    peaks->least = count && (!peaks->least || count < peaks->least) ? count : peaks->least;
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

    /* A site runs no more often than its block, and the flow counters together bound that. */
    uint64_t weight = peaks.largest >= LEAST_DOUBTFUL_COUNT ? function_weight(function) : 0;
    peaks.has_stray_value =
        peaks.largest >= LEAST_DOUBTFUL_COUNT && peaks.largest / WILD_GAP >= weight;
    return peaks;
}

static bool stands_alone(Peaks peaks)
{
    return peaks.largest >= LEAST_WILD_COUNT && peaks.largest / WILD_GAP >= peaks.second;
}

/* Whether it could be an address, or what memset() leaves. */
static bool looks_like_memory(uint64_t count)
{
    return count < 2 * LEAST_WILD_COUNT || count == (count & 0xff) * (UINT64_MAX / 0xff);
}

/* An overrun damages several counters of a function, so those prove nothing of each other. But a
 * file that no program wrote may be a sum with any weights, and gets the benefit of the doubt. */
static bool is_suspect(const Profile *profile, Peaks peaks)
{
    bool is_from_program =
        profile->kind == PROFILE_GCC || profile->formats.raw || profile->formats.spool;

    return stands_alone(peaks) || (peaks.largest >= LEAST_WILD_COUNT &&
                                   (is_from_program || looks_like_memory(peaks.largest)));
}

/* What the rest of the input says of a suspect. */
typedef struct {
    uint64_t largest; /* count of the functions that are not suspect */
    uint64_t least;   /* count above 0 of all functions */
    uint64_t weight;  /* that all other counts are multiples of */
    bool has_huge;
} Background;

/* A fleet's hottest functions lead up from the others in steps that are smaller than the gap. Two
 * rounds climb the gap at least, so there are few. */
static void climb(const Profile *profile, Background *background)
{
    for (uint64_t reached = 0; reached != background->largest;) {
        reached = background->largest;
        for (size_t i = 0; i < profile->functions.count; i++) {
            Peaks peaks = peaks_of(profile, &profile->functions.items[i]);

            if (!stands_alone(peaks) && peaks.largest / WILD_GAP < reached &&
                peaks.largest > background->largest)
                background->largest = peaks.largest;
        }
    }
}

static Background find_background(const Profile *profile)
{
    Background background = {.least = UINT64_MAX};
    bool has_suspect = false;

    for (size_t i = 0; i < profile->functions.count; i++) {
        Peaks peaks = peaks_of(profile, &profile->functions.items[i]);

        background.has_huge |= peaks.largest >= LEAST_DOUBTFUL_COUNT ||
                               (profile->count_limit && peaks.largest > profile->count_limit);
        background.weight = common_divisor(background.weight, peaks.divisor);
        if (peaks.least && peaks.least < background.least)
            background.least = peaks.least;
        if (is_suspect(profile, peaks)) {
            has_suspect = true;
            continue;
        }
        background.weight = common_divisor(background.weight, peaks.largest);
        if (peaks.largest > background.largest)
            background.largest = peaks.largest;
    }
    if (has_suspect)
        climb(profile, &background);
    return background;
}

/* 0 if the function has none. */
static uint64_t wild_count_of(const Profile *profile, const Function *function,
                              Background background)
{
    Peaks peaks = peaks_of(profile, function);
    uint64_t count = peaks.largest, scale = 1;

    if (peaks.has_stray_value || (profile->count_limit && count > profile->count_limit))
        return count;
    if (profile->kind == PROFILE_GCC) {
        /* GCC's counts have a sign. */
        if (count > INT64_MAX)
            return count;
        scale = profile->units.items[function->unit].runs;
    } else if (!stands_alone(peaks)) {
        /* With no other function that ran, there is nothing to be out of proportion to. */
        if (!background.largest)
            return 0;
        /* LLVM records no runs, but some code runs once in each. */
        scale = background.least;
    }
    if (background.weight > scale && count % background.weight == 0)
        scale = background.weight;
    return is_suspect(profile, peaks) && count / WILD_GAP >= background.largest &&
                   count / ordinary_count >= scale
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

bool wild_screen(Profile *profile, const char *input, const Progress *progress, Error *error)
{
    Words warnings = {0};
    bool ok = wild_leave_out(profile, &profile->arena, &warnings) || FAIL_MEMORY(error);

    profile->count_limit = 0;
    for (size_t i = 0; ok && i < warnings.count; i++)
        progress_tell(progress, PROGRESS_WARNING, "%s: %s", input, warnings.items[i]);
    return ok;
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
