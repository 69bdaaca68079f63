#include "analysis/prediction.h"

#include <math.h>
#include <stdlib.h>

/* LLVM's own rule: at most three tests, each for this much of what is left and of all. */
static const double least_of_rest = 0.3, least_of_all = 0.05;
static const double usual_budget = 0.1;

/* In instructions. A small target will be inlined, and adds its own. */
enum {

    SIZE_OF_TEST = 4,
    LARGEST_INLINED = 60,
    SIZE_PER_COUNTER = 8,
    SPARE_SIZE = 4000
};

typedef struct {
    size_t site, rank;
    uint64_t caught;
} Test;

size_t count_useful_tests(const Receivers *targets)
{
    uint64_t rest = targets->total;
    size_t count = 0;

    for (; count < targets->count && count < MOST_TESTS; rest -= targets->items[count++].count) {
        double caught = (double)targets->items[count].count;

        if (!targets->items[count].value || caught < least_of_rest * (double)rest ||
            caught < least_of_all * (double)targets->total)
            break;
    }
    return count;
}

/* Returns the program's. */
static double measure_functions(Calls *calls, Table *sizes)
{
    const Profile *profile = calls->profile;
    double whole = 0;
    MapIndex index;

    if (!map_index_make(&calls->arena, calls->map, &index))
        return 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        const MappedFunction *mapped = map_index_find(&index, profile, function);
        size_t size = mapped && mapped->by_llvm
                          ? 0
                          : SIZE_PER_COUNTER * function->counters[COUNTERS_FLOW].count;

        for (size_t j = 0; mapped && mapped->by_llvm && j < mapped->blocks.count; j++)
            size += mapped->blocks.items[j].size;
        table_add_once(&calls->arena, sizes, function->id, size);
        whole += (double)size;
    }
    return whole;
}

static int compare_best_first(const void *left, const void *right)
{
    const Test *a = left, *b = right;

    if (a->caught != b->caught)
        return COMPARE(b->caught, a->caught);
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->rank, b->rank);
}

static void place_tests(const PredictionRequest *request, Prediction *prediction)
{
    Calls *calls = &prediction->calls;
    Table sizes = {0};
    double room = prediction->budget * measure_functions(calls, &sizes);
    ARRAY(Test) tests = {0};

    room = request->budget > 0 ? room : fmax(room, SPARE_SIZE);
    for (size_t i = 0; i < calls->sites.count; i++) {
        const CallSite *site = &calls->sites.items[i];
        size_t useful = count_useful_tests(&site->sends.targets);

        prediction->bets[i] = request->mode >= PREDICT_MESSAGES    ? BET_OFF
                              : site->unsettled                    ? BET_UNSETTLED
                              : useful                             ? BET_OVER_BUDGET
                              : site->sends.targets.items[0].value ? BET_FLAT
                                                                   : BET_UNNAMED;
        for (size_t rank = 0; prediction->bets[i] == BET_OVER_BUDGET && rank < useful; rank++) {
            Test *test = ARRAY_ADD(&calls->arena, &tests);

            if (test)
                *test = (Test){i, rank, site->sends.targets.items[rank].count};
        }
    }
    if (tests.count)
        qsort(tests.items, tests.count, sizeof(Test), compare_best_first);
    for (size_t i = 0, size; i < tests.count; i++) {
        Test test = tests.items[i];

        if (!table_find(&sizes, calls->sites.items[test.site].sends.targets.items[test.rank].value,
                        &size) ||
            size > LARGEST_INLINED)
            size = 0;
        if (prediction->tests[test.site] != test.rank || (double)(SIZE_OF_TEST + size) > room)
            continue;
        room -= (double)(SIZE_OF_TEST + size);
        prediction->tests[test.site]++;
        prediction->test_count++;
        prediction->bets[test.site] = BET_PLACED;
    }
}

/* For LLVM the targets only lose their names: a site without any would be predicted by its message.
 */
static void withhold(Prediction *prediction, size_t index, bool wholly)
{
    Calls *calls = &prediction->calls;
    const CallSite *site = &calls->sites.items[index];
    const Receivers *targets = &site->sends.targets;
    ValueSite *values = &site->function->sites[VALUES_CALL_TARGET].items[site->index];
    struct Withheld *withheld = ARRAY_ADD(&calls->arena, &prediction->withheld);
    ValueCount *items = arena_copy(&calls->arena, targets->items, targets->count, sizeof *items);

    if (!withheld || !items)
        return;
    for (size_t i = prediction->tests[index]; i < targets->count; i++)
        items[i].value = 0;
    *withheld = (struct Withheld){
        values,
        {items,
         wholly || calls->profile->kind == PROFILE_GCC ? prediction->tests[index] : targets->count,
         values->executions, values->overflowed}};
}

bool prediction_plan(const Profile *profile, const ProgramMap *map,
                     const PredictionRequest *request, Prediction *prediction, Error *error)
{
    Calls *calls = &prediction->calls;
    bool by_message = request->mode == PREDICT_ALL || request->mode == PREDICT_MESSAGES;

    if (!calls_read(profile, map, calls, error))
        return false;
    prediction->budget = request->budget > 0 ? request->budget : usual_budget;
    prediction->bets = arena_alloc(&calls->arena, calls->sites.count, sizeof(Bet));
    prediction->tests = arena_alloc(&calls->arena, calls->sites.count, sizeof(size_t));
    if (!prediction->bets || !prediction->tests)
        return FAIL_MEMORY(error);
    place_tests(request, prediction);
    for (size_t i = 0; i < calls->sites.count; i++)
        if (prediction->tests[i] < count_useful_tests(&calls->sites.items[i].sends.targets) ||
            request->mode >= PREDICT_MESSAGES || prediction->bets[i] == BET_UNSETTLED)
            withhold(prediction, i, request->mode == PREDICT_MESSAGES);
    return arena_check(&calls->arena, error) &&
           (!by_message || (predict_messages(calls, &prediction->messages, error) &&
                            (!request->foreign ||
                             predict_messages(request->foreign, &prediction->messages, error)))) &&
           arena_check(&prediction->messages.arena, error);
}

void prediction_toggle(Prediction *prediction)
{
    for (size_t i = 0; i < prediction->withheld.count; i++) {
        struct Withheld *withheld = &prediction->withheld.items[i];
        ValueSite was = *withheld->site;

        *withheld->site = withheld->other;
        withheld->other = was;
    }
}

void prediction_free(Prediction *prediction)
{
    arena_free(&prediction->calls.arena);
    profile_free(&prediction->messages);
    *prediction = (Prediction){0};
}
