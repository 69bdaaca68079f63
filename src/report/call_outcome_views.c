#include "report/call_views.h"

#include "analysis/symbols.h"
#include "report/figures.h"

#include <inttypes.h>

enum { LISTED = 5 };

typedef struct {
    const char *key, *text;
} Fortune;

static Fortune fortune_of(const Build *build, const CallOutcome *outcome)
{
    static const Fortune bets[] = {
        [BET_UNSETTLED] = {"unsettled", "no test, as its first receiver changes between workloads"},
        [BET_OVER_BUDGET] = {"over_budget", "no test within --predict-budget"},
        [BET_FLAT] = {"flat", "no test, as no target has 30% of its sends"},
        [BET_UNNAMED] = {"unnamed", "no test, as its target lies outside the profiled code"},
        [BET_OFF] = {"off", "its own targets were left out by --predict"},
    };
    static const Fortune fates[] = {
        [CALL_UNSEEN] = {"unknown", "left to the compiler, which did not tell"},
        [CALL_ELSEWHERE] = {"needs_lto",
                            "not promoted: the target is in another file, which needs --lto"},
        [CALL_LUKEWARM] = {"not_hot", "not promoted: too small a part of the whole profile"},
        [CALL_OFFERED] = {"declined", "not promoted: the compiler declined the target"},
        [CALL_PROMOTED] = {"promoted", "promoted, not inlined"},
        [CALL_INLINED] = {"inlined", "promoted and inlined"},
    };

    if (outcome->bet != BET_PLACED && outcome->fate < CALL_PROMOTED)
        return bets[outcome->bet];
    if (outcome->fate == CALL_ELSEWHERE && build->provenance.lto)
        return (Fortune){"unknown", "left to the link, which tells only with -fuse-ld=lld"};
    return fates[outcome->fate];
}

static size_t count_from(const CallOutcome *outcomes, size_t count, CallFate least)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        found += outcomes[i].fate >= least;
    return found;
}

static void add_outcome(Buffer *out, Arena *arena, const Build *build, const CallOutcome *outcome)
{
    buffer_format(out, "  %5.1f%%  ", 100 * outcome->share);
    if (outcome->file && outcome->line)
        buffer_format(out, "%s:%" PRIu32 " in ", outcome->file, outcome->line);
    buffer_format(out, "%s: %s\n", brief_name(arena, readable_name(arena, outcome->function)),
                  fortune_of(build, outcome).text);
}

void text_of_call_outcomes(Buffer *out, const Build *build)
{
    const CallOutcomes *calls = &build->calls;
    size_t told = count_from(calls->hot.items, calls->hot.count, CALL_ELSEWHERE);
    Arena arena = {0};

    if (told)
        buffer_format(out, "Hot indirect calls: %zu of %zu promoted, %zu of those inlined.\n",
                      count_from(calls->hot.items, calls->hot.count, CALL_PROMOTED),
                      calls->hot.count,
                      count_from(calls->hot.items, calls->hot.count, CALL_INLINED));
    else if (calls->hot.count)
        buffer_format(out,
                      "Hot indirect calls: %zu. This compiler does not tell which it promoted.\n",
                      calls->hot.count);
    for (size_t i = 0, listed = 0; i < calls->hot.count && listed < LISTED; i++) {
        const CallOutcome *outcome = &calls->hot.items[i];

        if (!told && outcome->bet == BET_PLACED)
            continue;
        add_outcome(out, &arena, build, outcome);
        listed++;
    }
    if (calls->predicted.count)
        buffer_format(out,
                      "Predicted %zu more call%s by message: %zu promoted, %zu of those inlined.\n",
                      calls->predicted.count, plural(calls->predicted.count),
                      count_from(calls->predicted.items, calls->predicted.count, CALL_PROMOTED),
                      count_from(calls->predicted.items, calls->predicted.count, CALL_INLINED));
    arena_free(&arena);
}

static json_t *json_of_list(const Build *build, const CallOutcome *outcomes, size_t count)
{
    json_t *list = json_array();
    Arena arena = {0};

    for (const CallOutcome *outcome = outcomes; count--; outcome++) {
        json_t *json =
            json_pack("{so ss}", "function", json_text(readable_name(&arena, outcome->function)),
                      "outcome", fortune_of(build, outcome).key);

        if (outcome->target)
            json_object_update_new(
                json, json_pack("{so so so sf}", "file", json_text(outcome->file), "line",
                                outcome->line ? json_integer(outcome->line) : json_null(), "target",
                                json_text(outcome->target), "share", outcome->share));
        json_array_append_new(list, json);
    }
    arena_free(&arena);
    return list;
}

json_t *json_of_call_outcomes(const Build *build)
{
    const CallOutcomes *calls = &build->calls;

    return json_pack("{so so so so so}", "sites", json_count(calls->sites), "tests",
                     json_count(calls->tests), "messages", json_count(calls->messages), "hot",
                     json_of_list(build, calls->hot.items, calls->hot.count), "predicted",
                     json_of_list(build, calls->predicted.items, calls->predicted.count));
}
