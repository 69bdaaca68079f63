#include "toolchain/call_outcomes.h"

#include "analysis/call_names.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FATE, FIRST_KEY, FUNCTION = FIRST_KEY + 2, HOT_ONE_IN = 200 };

static uint64_t least_hot(const Calls *calls)
{
    return calls->sends / HOT_ONE_IN + 1;
}

static uint64_t key_for_gcc(Arena *arena, const Calls *calls, const CallSite *site)
{
    const char *target = profile_name_of(calls->profile, site->sends.targets.items[0].value);

    return target && site->function->name ? gcc_call_key(arena, site->function->name, target) : 1;
}

const char *call_outcomes_request(Arena *arena, const Prediction *prediction)
{
    const Calls *calls = &prediction->calls;
    Buffer keys = {0};

    if (calls->profile->kind != PROFILE_GCC)
        return arena_format(
            arena, PREDICTION_FORMAT, least_hot(calls),
            prediction->messages.functions.count ? (unsigned)(1e6 * prediction->budget) + 1 : 0,
            calls->profile->sampling.files > 0);
    for (size_t i = 0;
         i < calls->sites.count && calls->sites.items[i].sends.targets.total >= least_hot(calls);
         i++)
        buffer_format(&keys, " %" PRIu64 " ", key_for_gcc(arena, calls, &calls->sites.items[i]));
    return buffer_into_text(&keys, arena);
}

json_t *call_event_read(const char *text)
{
    json_t *event = json_array();

    for (int i = 0; i < FUNCTION; i++) {
        char *rest;

        json_array_append_new(event, json_integer((json_int_t)strtoull(text, &rest, 10)));
        text = rest + (*rest == ' ');
    }
    json_array_append_new(event, json_text(text));
    return event;
}

static CallFate fate_of(const Table *fates, uint64_t key)
{
    size_t furthest = CALL_UNSEEN;

    for (size_t probe = 0, fate; table_next(fates, key, &probe, &fate);)
        furthest = fate > furthest && fate <= CALL_INLINED ? fate : furthest;
    return (CallFate)furthest;
}

static CallFate fate_with_gcc(Arena *arena, const Calls *calls, const CallSite *site,
                              const Table *fates, bool lto)
{
    uint64_t key = key_for_gcc(arena, calls, site);

    if (!fates->count || key == 1)
        return CALL_UNSEEN;
    if (fate_of(fates, key))
        return CALL_INLINED;
    return lto || profile_next_version(calls->profile, site->function->unit,
                                       site->sends.targets.items[0].value, &(size_t){0})
               ? CALL_OFFERED
               : CALL_ELSEWHERE;
}

void call_outcomes_find(Arena *arena, const Prediction *prediction, const json_t *events, bool lto,
                        CallOutcomes *outcomes)
{
    const Calls *calls = &prediction->calls;
    Table fates = {0}, listed = {0};

    *outcomes = (CallOutcomes){calls->sites.count, prediction->test_count,
                               .messages = prediction->messages.functions.count};
    for (size_t i = 0; i < json_array_size(events); i++)
        for (size_t key = FIRST_KEY; key < FUNCTION; key++)
            table_add(arena, &fates, json_number_at(json_array_get(events, i), key),
                      json_number_at(json_array_get(events, i), FATE));
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *function =
            json_to_text(arena, json_array_get(json_array_get(events, i), FUNCTION));
        uint64_t key = json_number_at(json_array_get(events, i), FIRST_KEY + 1);
        CallOutcome *outcome = function && *function && !table_has(&listed, key)
                                   ? ARRAY_ADD(arena, &outcomes->predicted)
                                   : NULL;

        if (!outcome)
            continue;
        *outcome = (CallOutcome){function, .fate = fate_of(&fates, key)};
        table_add(arena, &listed, key, 0);
    }
    for (size_t i = 0; i < calls->sites.count; i++) {
        const CallSite *site = &calls->sites.items[i];
        CallOutcome *outcome =
            site->sends.targets.total >= least_hot(calls) ? ARRAY_ADD(arena, &outcomes->hot) : NULL;

        if (!outcome)
            break;
        *outcome = (CallOutcome){
            arena_text(arena, function_label(arena, calls->profile, site->function)),
            receiver_name(arena, calls->profile, site->sends.targets.items[0].value),
            site->file ? arena_text(arena, site->file) : NULL,
            site->line,
            (double)site->sends.targets.total / (double)calls->sends,
            prediction->bets[i],
            calls->profile->kind == PROFILE_GCC ? fate_with_gcc(arena, calls, site, &fates, lto)
                                                : fate_of(&fates, site->keys[1])};
    }
}
