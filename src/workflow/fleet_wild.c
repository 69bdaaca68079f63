/* Wild counts that only the other runs of a build show up. The weights that the store lists rule
 * out nearly every run, so counts are read only if one run is thousands of times the usual. */
#include "workflow/fleet_shared.h"

#include "base/child.h"
#include "base/digest.h"
#include "profile/wild.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEWEST_OTHER_RUNS = 2 };

/* A run that was long enough to count at this rate is believed. */
static const double ordinary_per_second = 0x1p34;

/* What all the runs say of a function. */
typedef struct {
    size_t runs; /* that have a record of it */
    uint64_t heaviest, second;
} Evidence;

/* The function that has nearly all of a run's counts. */
typedef struct {
    const Run *run;
    const char *label;
    uint64_t key, weight;
    Evidence evidence; /* only in the first suspect with that key */
} Suspect;

typedef struct {
    Store *store;
    Fleet *fleet;
    Arena arena;
    ARRAY(Suspect) suspects;
    Table first_by_key;
} Inquiry;

static uint64_t key_of(const Profile *profile, const Function *function)
{
    uint64_t key = table_mix(function->id, function->hash);

    return profile->kind == PROFILE_GCC
               ? table_mix(key, digest_name(profile->units.items[function->unit].name))
               : key;
}

static Function *find_heaviest(const Profile *profile)
{
    Function *heaviest = NULL;
    uint64_t most = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        uint64_t weight = function_weight(&profile->functions.items[i]);

        if (weight > most) {
            most = weight;
            heaviest = &profile->functions.items[i];
        }
    }
    return heaviest;
}

static int compare_weights(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The median of the runs that have counts. */
static double find_usual_weight(Arena *arena, const Run *runs, size_t count)
{
    double *weights = arena_alloc(arena, count, sizeof *weights);
    size_t kept = 0;

    for (size_t i = 0; weights && i < count; i++)
        if (runs[i].weight > 0)
            weights[kept++] = runs[i].weight;
    if (!kept)
        return 0;
    qsort(weights, kept, sizeof *weights, compare_weights);
    return weights[(kept - 1) / 2];
}

static bool examine(Inquiry *inquiry, const Run *run, Error *error)
{
    Arena *arena = &inquiry->arena;
    Profile profile = {0};
    bool ok = store_get_profile(inquiry->store, run->profile, &profile, error);
    const Function *heaviest = ok ? find_heaviest(&profile) : NULL;
    uint64_t weight = heaviest ? function_weight(heaviest) : 0;
    Suspect *suspect =
        weight >= LEAST_DOUBTFUL_COUNT && weight / WILD_GAP >= profile_weight(&profile) - weight
            ? ARRAY_ADD(arena, &inquiry->suspects)
            : NULL;

    if (suspect) {
        *suspect = (Suspect){.run = run,
                             .label = arena_text(arena, function_label(arena, &profile, heaviest)),
                             .key = key_of(&profile, heaviest),
                             .weight = weight};
        table_add_once(arena, &inquiry->first_by_key, suspect->key, inquiry->suspects.count - 1);
    }
    profile_free(&profile);
    return ok && arena_check(arena, error);
}

static bool take_evidence(Inquiry *inquiry, const Run *run, Error *error)
{
    Profile profile = {0};
    bool ok =
        interrupts_check(error) && store_get_profile(inquiry->store, run->profile, &profile, error);

    for (size_t i = 0, first; ok && i < profile.functions.count; i++) {
        const Function *function = &profile.functions.items[i];

        if (!table_find(&inquiry->first_by_key, key_of(&profile, function), &first))
            continue;

        Evidence *evidence = &inquiry->suspects.items[first].evidence;
        uint64_t weight = function_weight(function);
        uint64_t lesser = weight < evidence->heaviest ? weight : evidence->heaviest;

        evidence->runs++;
        evidence->heaviest = weight > evidence->heaviest ? weight : evidence->heaviest;
        evidence->second = lesser > evidence->second ? lesser : evidence->second;
    }
    profile_free(&profile);
    return ok;
}

/* If no other run has counts for the function, it may be a sound long loop that only this run
 * shows. A cap then keeps it hot. */
static void judge(Inquiry *inquiry, const Suspect *suspect, double usual)
{
    Fleet *fleet = inquiry->fleet;
    const Run *run = suspect->run;
    size_t first = 0;

    table_find(&inquiry->first_by_key, suspect->key, &first);

    Evidence evidence = inquiry->suspects.items[first].evidence;
    if (evidence.runs <= FEWEST_OTHER_RUNS || suspect->weight / WILD_GAP < evidence.second)
        return;
    table_add(&fleet->arena, &fleet->caps, (uint64_t)run->id, evidence.second ? 0 : (size_t)usual);
    progress_tell(fleet->request->progress, PROGRESS_WARNING,
                  "run %" PRId64 " (%s): %s %s, which has %" PRIu64
                  " counts there and at most %" PRIu64 " in the other runs; the program may have "
                  "written over its counters, or the file is damaged",
                  run->id, run->command, evidence.second ? "left out" : "capped", suspect->label,
                  suspect->weight, evidence.second);
}

static bool search_build(Store *store, Fleet *fleet, const Run *runs, size_t count, Error *error)
{
    Inquiry inquiry = {.store = store, .fleet = fleet};
    double usual = find_usual_weight(&inquiry.arena, runs, count);
    bool ok = arena_check(&inquiry.arena, error);

    for (const Run *run = runs; ok && run < runs + count; run++)
        if (run->weight >= (double)LEAST_DOUBTFUL_COUNT && run->weight >= WILD_GAP * usual &&
            run->weight > ordinary_per_second * run->seconds)
            ok = examine(&inquiry, run, error);
    for (size_t i = 0; ok && inquiry.suspects.count && i < count; i++)
        ok = take_evidence(&inquiry, &runs[i], error);
    for (size_t i = 0; ok && i < inquiry.suspects.count; i++)
        judge(&inquiry, &inquiry.suspects.items[i], usual);
    arena_free(&inquiry.arena);
    return ok;
}

bool fleet_find_wild(Store *store, Fleet *fleet, const Runs *runs, Error *error)
{
    for (size_t start = 0, end = 0; start < runs->count; start = end) {
        while (end < runs->count && runs->items[end].build == runs->items[start].build)
            end++;
        if (!search_build(store, fleet, runs->items + start, end - start, error))
            return false;
    }
    return arena_check(&fleet->arena, error);
}

bool fleet_cap_wild(const Fleet *fleet, const Run *run, Profile *profile, Error *error)
{
    size_t cap = 0;
    Function *wild =
        table_find(&fleet->caps, (uint64_t)run->id, &cap) ? find_heaviest(profile) : NULL;

    if (!wild)
        return true;
    profile->lost_wild = true;
    if (cap) {
        Counters *flow = &wild->counters[COUNTERS_FLOW];

        for (size_t i = 0; i < flow->count; i++)
            flow->items[i] = flow->items[i] < cap ? flow->items[i] : cap;
        return true;
    }
    *wild = profile->functions.items[--profile->functions.count];
    profile->sorted = false;
    return profile_index_functions(profile) || FAIL_MEMORY(error);
}
