#include "analysis/calls.h"

#include "abi/calls.h"
#include "profile/flow.h"
#include "profile/namesakes.h"

#include <stdlib.h>

/* Of a site in Clang's own runtime. */
enum { STOCK_SLOTS = 24 };

const Receivers *receivers_of(const Sends *sends)
{
    return sends->classes.count ? &sends->classes : &sends->targets;
}

uint64_t receivers_count_of(const Receivers *receivers, uint64_t id)
{
    for (size_t i = 0; id && i < receivers->count; i++)
        if (receivers->items[i].value == id)
            return receivers->items[i].count;
    return 0;
}

static int compare_commonest_first(const void *left, const void *right)
{
    const ValueCount *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->value, b->value);
}

static Receivers read_receivers(Arena *arena, const ValueSite *site, bool *unsettled)
{
    Receivers receivers = {.items = arena_alloc(arena, site->count, sizeof(ValueCount))};

    for (size_t i = 0; receivers.items && i < site->count; i++) {
        receivers.total = count_add(receivers.total, site->items[i].count);
        if (site->items[i].value == UNSETTLED_ID)
            *unsettled = true;
        else if (site->items[i].count)
            receivers.items[receivers.count++] = site->items[i];
    }
    if (receivers.count > 1)
        qsort(receivers.items, receivers.count, sizeof(ValueCount), compare_commonest_first);
    return receivers;
}

static bool are_mostly_named(const Receivers *receivers)
{
    uint64_t named = 0;

    for (size_t i = 0; i < receivers->count; i++)
        named += receivers->items[i].value ? receivers->items[i].count : 0;
    return named > receivers->total / 2;
}

/* Without a map, a call's vtables are those of the next site that ran as often. */
static Receivers find_classes(Arena *arena, const CallSite *site, const MappedSite *mapped,
                              size_t *next)
{
    const ValueSites *vtables = &site->function->sites[VALUES_VTABLE];
    bool linked = mapped && mapped->classes && mapped->classes <= vtables->count;

    if (!linked && mapped && !text_starts_with(mapped->selector, SELECTOR_VIRTUAL))
        return (Receivers){0};
    for (size_t i = linked ? mapped->classes - 1 : *next; i < vtables->count; i++) {
        Receivers classes = read_receivers(arena, &vtables->items[i], &(bool){false});

        if (!linked && !classes.total)
            continue;
        if (!linked && (classes.total != site->sends.targets.total ||
                        classes.count < site->sends.targets.count))
            break;
        *next = i + 1;
        return are_mostly_named(&classes) ? classes : (Receivers){0};
    }
    return (Receivers){0};
}

static size_t find_message(Calls *calls, const char *text, uint64_t key)
{
    size_t index = calls->messages.count;

    if (table_find(&calls->message_index, key, &index))
        return index;

    Message *message = ARRAY_ADD(&calls->arena, &calls->messages);
    if (!message)
        return NO_MESSAGE;
    *message = (Message){.text = text, .key = key};
    table_add(&calls->arena, &calls->message_index, key, index);
    return index;
}

/* Bursts may end between a block's counter and its call, so only exact counts tell a loss. */
static const uint64_t *exact_blocks(Arena *scratch, const Calls *calls,
                                    const MappedFunction *mapped, const Function *function)
{
    Flow flow;

    return mapped && mapped->by_llvm && !calls->profile->sampling.files &&
                   !function_is_marked(function) &&
                   flow_expand(scratch, mapped, function->counters[COUNTERS_FLOW].items, NULL,
                               &flow) &&
                   !flow_has_negative(&flow)
               ? flow_blocks(scratch, &flow)
               : NULL;
}

typedef struct {
    Arena scratch;
    const char *name;
    const MappedFunction *mapped;
    const MappedSite *sites;
    const uint64_t *blocks;
    Table earlier; /* by message: how many sites have sent it */
    size_t next_vtables;
} Reader;

static void name_site(Calls *calls, Reader *reader, CallSite *site, bool ran)
{
    const MappedSite *mapped = reader->sites ? &reader->sites[site->index] : NULL;

    site->keys[0] = site->keys[1] = site_key_by_index(reader->name, site->index);
    if (!mapped)
        return;

    const char *text = *mapped->selector ? mapped->selector : mapped->signature;
    uint64_t key = message_key(text);
    size_t ordinal = 0;
    for (size_t probe = 0; table_next(&reader->earlier, key, &probe, &(size_t){0});)
        ordinal++;
    table_add(&reader->scratch, &reader->earlier, key, 0);
    site->keys[1] = site_key_by_message(reader->name, key, ordinal);
    site->message = ran ? find_message(calls, text, key) : NO_MESSAGE;
    site->file = mapped->place.file;
    site->line = mapped->place.line;
}

static void read_site(Calls *calls, Reader *reader, const Function *function, size_t index)
{
    const ValueSite *values = &function->sites[VALUES_CALL_TARGET].items[index];
    const MappedSite *mapped = reader->sites ? &reader->sites[index] : NULL;
    CallSite site = {function, index, function->file, function->line, .message = NO_MESSAGE};
    uint64_t executions =
        mapped && reader->blocks ? reader->blocks[mapped->place.block] : values->executions;

    site.sends.targets = read_receivers(&calls->arena, values, &site.unsettled);
    name_site(calls, reader, &site, site.sends.targets.count);
    site.lost = executions > site.sends.targets.total ? executions - site.sends.targets.total : 0;
    calls->lost = count_add(calls->lost, site.lost);
    calls->sends = count_add(calls->sends, count_add(site.lost, site.sends.targets.total));
    calls->full_sites +=
        !executions && !calls->profile->formats.spool && values->count >= STOCK_SLOTS;
    calls->idle_sites += !site.sends.targets.count;
    if (!site.sends.targets.count)
        return;
    site.sends.classes = find_classes(&calls->arena, &site, mapped, &reader->next_vtables);

    CallSite *added = ARRAY_ADD(&calls->arena, &calls->sites);
    if (added)
        *added = site;
}

static void read_function(Calls *calls, const MapIndex *index, const Function *function)
{
    Reader reader = {.mapped = map_index_find(index, calls->profile, function)};

    /* A compile knows a namesake by its plain name. */
    reader.name = name_without_tag(&reader.scratch,
                                   function_label(&reader.scratch, calls->profile, function));
    reader.sites = mapped_sites(reader.mapped, function, VALUES_CALL_TARGET);
    reader.blocks = exact_blocks(&reader.scratch, calls, reader.mapped, function);
    for (size_t i = 0; i < function->sites[VALUES_CALL_TARGET].count; i++)
        read_site(calls, &reader, function, i);
    calls->arena.exhausted |= reader.scratch.exhausted;
    arena_free(&reader.scratch);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const ValueCount *)left)->value, ((const ValueCount *)right)->value);
}

static void join_equal(Receivers *receivers)
{
    size_t kept = 0;

    if (!receivers->count)
        return;
    qsort(receivers->items, receivers->count, sizeof(ValueCount), compare_ids);
    for (size_t i = 0; i < receivers->count; i++) {
        ValueCount item = receivers->items[i];

        if (kept && item.value && receivers->items[kept - 1].value == item.value)
            receivers->items[kept - 1].count =
                count_add(receivers->items[kept - 1].count, item.count);
        else
            receivers->items[kept++] = item;
    }
    receivers->count = kept;
    qsort(receivers->items, kept, sizeof(ValueCount), compare_commonest_first);
}

/* The first time round, it only counts the room that is needed. */
static void append(Receivers *all, const Receivers *more)
{
    if (all->items && more->count)
        memcpy(all->items + all->count, more->items, more->count * sizeof(ValueCount));
    all->count += more->count;
    all->total = count_add(all->total, more->total);
}

static void append_sites(Calls *calls)
{
    for (size_t i = 0; i < calls->sites.count; i++) {
        const CallSite *site = &calls->sites.items[i];

        if (site->message == NO_MESSAGE)
            continue;
        append(&calls->messages.items[site->message].sends.targets, &site->sends.targets);
        append(&calls->messages.items[site->message].sends.classes, &site->sends.classes);
    }
}

static void sum_messages(Calls *calls)
{
    append_sites(calls);
    for (size_t i = 0; i < calls->messages.count; i++) {
        Sends *sends = &calls->messages.items[i].sends;

        sends->targets = (Receivers){
            .items = arena_alloc(&calls->arena, sends->targets.count, sizeof(ValueCount))};
        sends->classes = (Receivers){
            .items = arena_alloc(&calls->arena, sends->classes.count, sizeof(ValueCount))};
    }
    if (calls->arena.exhausted)
        return;
    append_sites(calls);
    for (size_t i = 0; i < calls->messages.count; i++) {
        Sends *sends = &calls->messages.items[i].sends;

        join_equal(&sends->targets);
        join_equal(&sends->classes);
        if (sends->classes.total < sends->targets.total / 2)
            sends->classes = (Receivers){0};
    }
    for (size_t i = 0; i < calls->sites.count; i++) {
        const CallSite *site = &calls->sites.items[i];
        Message *message =
            site->message == NO_MESSAGE ? NULL : &calls->messages.items[site->message];

        if (!message)
            continue;

        bool by_class = site->sends.classes.count && message->sends.classes.count;
        const Receivers *all = by_class ? &message->sends.classes : &message->sends.targets;
        message->sites++;
        message->unsettled += site->unsettled ? site->sends.targets.total : 0;
        message->caught += receivers_count_of(
            by_class ? &site->sends.classes : &site->sends.targets, all->items[0].value);
    }
}

static int compare_hottest_first(const void *left, const void *right)
{
    const CallSite *a = left, *b = right;
    int order = COMPARE(b->sends.targets.total, a->sends.targets.total);

    return order                      ? order
           : a->keys[0] != b->keys[0] ? COMPARE(a->keys[0], b->keys[0])
                                      : COMPARE(a->function, b->function);
}

bool calls_read(const Profile *profile, const ProgramMap *map, Calls *calls, Error *error)
{
    MapIndex index;

    calls->profile = profile;
    calls->map = map;
    if (!map_index_make(&calls->arena, map, &index))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        if (function->sites[VALUES_CALL_TARGET].count &&
            !function_is_context_sensitive(profile, function))
            read_function(calls, &index, function);
    }
    if (calls->sites.count)
        qsort(calls->sites.items, calls->sites.count, sizeof(CallSite), compare_hottest_first);
    sum_messages(calls);
    return arena_check(&calls->arena, error);
}
