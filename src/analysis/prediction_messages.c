/* A message that was seldom or never sent goes by the objects that got the other messages of its
 * class. */
#include "analysis/prediction.h"

#include "abi/calls.h"

#include <inttypes.h>

static const double least_skew = 0.5;

enum { FEWEST_SENDS = 10 };

static bool add_record(const Calls *calls, uint64_t key, const Receivers *targets, Profile *records,
                       Error *error)
{
    size_t useful = count_useful_tests(targets);
    ValueCount values[MOST_TESTS + 1] = {{0}};
    ValueSite site = {values, .count = useful + 1};
    Function record = {.name = arena_format(&records->arena, MESSAGE_RECORD_FORMAT, key),
                       .counters[COUNTERS_FLOW] = {&(uint64_t){0}, 1},
                       .sites[VALUES_CALL_TARGET] = {&site, 1}};

    record.id = digest_name(record.name);
    if (!useful || targets->total < FEWEST_SENDS ||
        (double)targets->items[0].count < least_skew * (double)targets->total ||
        profile_find(records, 0, record.id, 0))
        return true;
    values[useful].count = targets->total;
    for (size_t rank = 0; rank < useful; rank++) {
        const char *name = profile_name_of(calls->profile, targets->items[rank].value);

        values[rank] = targets->items[rank];
        values[useful].count -= values[rank].count;
        if (name)
            profile_add_symbol(records, (Symbol){values[rank].value, name, false});
    }
    return profile_add_function(records, &record, error);
}

/* How many of the sends to a type each class received, as the index of a total. */
typedef struct {
    Arena arena;
    Table index;
    ARRAY(uint64_t) totals;
} Tally;

static uint64_t tally(Tally *sends, uint64_t type, uint64_t class, uint64_t more)
{
    uint64_t key = table_mix(type, class);
    size_t index = sends->totals.count;

    if (!table_find(&sends->index, key, &index) &&
        !(ARRAY_ADD(&sends->arena, &sends->totals) &&
          table_add(&sends->arena, &sends->index, key, index)))
        return 0;
    if (index >= sends->totals.count || !sends->totals.items)
        return 0;
    return sends->totals.items[index] = count_add(sends->totals.items[index], more);
}

/* The class 0 stands for all. Sends that are unsettled count for no class. */
static void tally_message(Tally *sends, const Message *message)
{
    const Receivers *classes = &message->sends.classes;

    if (!text_starts_with(message->text, SELECTOR_VIRTUAL))
        return;

    const char *name = message->text + strlen(SELECTOR_VIRTUAL);
    uint64_t type = digest_64((Bytes){(const uint8_t *)name, strcspn(name, " ")});
    tally(sends, type, 0, classes->total);
    for (size_t i = 0; message->unsettled <= classes->total / 2 && i < classes->count; i++)
        if (classes->items[i].value)
            tally(sends, type, classes->items[i].value, classes->items[i].count);
}

static bool add_methods(const Calls *calls, Tally *sends, const MappedVtable *vtable,
                        Profile *records, Error *error)
{
    uint64_t type = digest_name(vtable->type);
    ValueCount target = {.count = tally(sends, type, digest_name(vtable->name), 0)};
    Receivers targets = {&target, 1, tally(sends, type, 0, 0)};

    for (size_t slot = 0, known; target.count && slot < vtable->methods.count; slot++) {
        uint64_t key =
            message_key(arena_format(&sends->arena, SELECTOR_VIRTUAL "%s %zu", vtable->type, slot));

        target.value = vtable->methods.items[slot];
        if (!(table_find(&calls->message_index, key, &known) &&
              calls->messages.items[known].sends.targets.total >= FEWEST_SENDS) &&
            !add_record(calls, key, &targets, records, error))
            return false;
    }
    return true;
}

bool predict_messages(const Calls *calls, Profile *records, Error *error)
{
    Tally sends = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < calls->messages.count; i++) {
        const Message *message = &calls->messages.items[i];

        tally_message(&sends, message);
        ok = message->unsettled > message->sends.targets.total / 2 ||
             add_record(calls, message->key, &message->sends.targets, records, error);
    }
    for (size_t i = 0; ok && calls->map && i < calls->map->vtables.count; i++)
        ok = add_methods(calls, &sends, &calls->map->vtables.items[i], records, error);
    ok = ok && arena_check(&sends.arena, error);
    arena_free(&sends.arena);
    return ok;
}
