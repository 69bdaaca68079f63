/* Call targets, other values and GCC's histograms follow the count of their block. */
#include "analysis/consensus_shared.h"

/* Where a function keeps one division of a block's count. */
typedef struct {
    bool is_histogram;
    int kind; /* a CounterKind or a ValueKind */
    size_t index;
} Place;

static uint64_t total_at(const Function *function, Place place)
{
    uint64_t total = 0;

    if (!place.is_histogram)
        return function->sites[place.kind].items[place.index].executions;
    for (size_t i = 0, width = histogram_width((CounterKind)place.kind); i < width; i++)
        total = count_add(total, function->counters[place.kind].items[place.index * width + i]);
    return total;
}

/* GCC's notes do not place a site, but in each workload its block ran as often as it did. */
static uint32_t find_block(const Hearing *hearing, Place place)
{
    const MappedFunction *mapped = hearing->mapped;

    for (uint32_t block = BLOCK_FIRST; mapped && !mapped->by_llvm && block < mapped->block_count;
         block++) {
        size_t voter = 0;

        while (voter < hearing->voters.count &&
               (!hearing->records[voter] ||
                hearing->blocks[voter][block] == total_at(hearing->records[voter], place)))
            voter++;
        if (voter == hearing->voters.count)
            return block;
    }
    return BLOCK_ENTRY;
}

/* What a poll did to the count of a block. */
static double growth_of(const Hearing *hearing, uint32_t block)
{
    double before = 0;

    for (size_t voter = 0; block && voter < hearing->voters.count; voter++)
        if (hearing->records[voter])
            before += hearing->voters.items[voter].factor * (double)hearing->blocks[voter][block];
    return before >= 1 ? (double)hearing->settled[block] / before : 1;
}

static void settle_histogram(Hearing *hearing, Place place)
{
    size_t width = histogram_width((CounterKind)place.kind), largest = 0;
    uint64_t *counts = hearing->function->counters[place.kind].items + place.index * width;
    uint32_t block = find_block(hearing, place);
    double growth = growth_of(hearing, block);

    for (size_t i = 0; block && i < width; i++) {
        counts[i] = (uint64_t)(growth * (double)counts[i]);
        largest = counts[i] > counts[largest] ? i : largest;
    }

    uint64_t others = total_at(hearing->function, place) - counts[largest];
    if (block && others <= hearing->settled[block])
        counts[largest] = hearing->settled[block] - others;
}

static double *tally_targets(Hearing *hearing, size_t index)
{
    const ValueSite *site = &hearing->function->sites[VALUES_CALL_TARGET].items[index];
    double *tallies = hearing_tallies(hearing, site->count);

    for (size_t voter = 0; tallies && voter < hearing->voters.count; voter++) {
        const Function *record = hearing->records[voter];
        const ValueSite *own = record ? &record->sites[VALUES_CALL_TARGET].items[index] : NULL;

        for (size_t i = 0; own && i < own->count; i++) {
            size_t way = 0;

            while (way < site->count && site->items[way].value != own->items[i].value)
                way++;
            if (way < site->count)
                tallies[voter * site->count + way] +=
                    hearing->voters.items[voter].factor * (double)own->items[i].count;
        }
    }
    return tallies;
}

static void mark_unsettled(Hearing *hearing, ValueSite *site)
{
    size_t largest = 0;

    for (size_t i = 0; i < site->count; i++) {
        if (site->items[i].value == UNSETTLED_ID)
            return;
        largest = site->items[i].count > site->items[largest].count ? i : largest;
    }

    ValueCount *items = arena_alloc(hearing->blend_arena, site->count + 1, sizeof *items);
    if (!items)
        return;
    memcpy(items, site->items, site->count * sizeof *items);
    items[largest].count -= items[largest].count > 1;
    items[site->count++] = (ValueCount){UNSETTLED_ID, 1};
    site->items = items;
}

/* The conflict that was just listed has its block's last line, which suits only a branch. */
static void place_at_call(Hearing *hearing, size_t index)
{
    const MappedSite *sites = mapped_sites(hearing->mapped, hearing->function, VALUES_CALL_TARGET);
    Conflict *conflict = &hearing->conflicts->items[hearing->conflicts->count - 1];

    if (sites && sites[index].place.line) {
        conflict->file = arena_text(hearing->arena, sites[index].place.file);
        conflict->line = sites[index].place.line;
    }
}

static void settle_site(Hearing *hearing, Place place, uint32_t block)
{
    ValueSite *site = &hearing->function->sites[place.kind].items[place.index];
    const double *shares = place.kind == VALUES_CALL_TARGET && site->count > 1
                               ? hearing_poll(hearing, CONFLICT_CALL, block,
                                              tally_targets(hearing, place.index), site->count)
                               : NULL;
    double growth = growth_of(hearing, block), all = 0;
    uint64_t listed = 0;

    if (shares)
        place_at_call(hearing, place.index);
    for (size_t i = 0; i < site->count; i++)
        all += (double)site->items[i].count;
    for (size_t i = 0; i < site->count; i++) {
        site->items[i].count =
            consensus_round(growth * (shares ? shares[i] * all : (double)site->items[i].count));
        listed = count_add(listed, site->items[i].count);
    }
    if (shares)
        mark_unsettled(hearing, site);
    if (!site->executions)
        return;
    if (block)
        site->executions = hearing->settled[block];
    if (site->executions >= listed)
        return;
    /* Rounding went up. */
    for (size_t i = 0; i < site->count; i++) {
        if (site->items[i].count > listed - site->executions) {
            site->items[i].count -= listed - site->executions;
            return;
        }
    }
    site->executions = listed;
}

void consensus_settle_values(Hearing *hearing)
{
    const Function *function = hearing->function;

    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        const MappedSite *mapped = mapped_sites(hearing->mapped, function, (ValueKind)kind);

        for (Place place = {false, kind, 0}; place.index < function->sites[kind].count;
             place.index++)
            settle_site(hearing, place,
                        mapped ? mapped[place.index].place.block : find_block(hearing, place));
    }
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        size_t width = histogram_width((CounterKind)kind);

        for (size_t i = 0; width && i < function->counters[kind].count / width; i++)
            settle_histogram(hearing, (Place){true, kind, i});
    }
}
