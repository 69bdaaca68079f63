/* What a changed function counts besides its edges: selects, call targets and other values. */
#include "analysis/carry_shared.h"

#include "base/digest.h"

#include <math.h>

/* Selects, or the sites of one kind. */
typedef struct {
    const MappedSite *items;
    size_t count;
} Places;

static void enter_by_neighbour(const Match *match, Pairs *pairs, int side, Places places)
{
    uint64_t last = UNPAIRED;

    for (uint32_t i = 0; i < places.count; i++) {
        uint32_t partner = pairs->partners[side][i];

        if (partner != UNPAIRED)
            last = side == OLD ? i : partner;
        else if (!carry_block_is_kept(match, side, places.items[i].place.block))
            pairs_enter(pairs, side, i, table_mix(digest_name(places.items[i].signature), last));
    }
}

/* Those in paired blocks go by their order there, and the rest by the last one before them. */
static bool pair_places(Arena *arena, const Match *match, const Places places[2], Pairs *pairs)
{
    if (!pairs_make(arena, places[OLD].count, places[NEW].count, pairs))
        return false;
    for (int side = OLD; side <= NEW; side++) {
        for (uint32_t i = 0; i < places[side].count; i++) {
            const MappedSite *site = &places[side].items[i];
            uint32_t partner = match->blocks.partners[side][site->place.block];

            if (partner != UNPAIRED)
                pairs_enter(pairs, side, i,
                            table_mix(digest_name(site->signature),
                                      side == OLD ? site->place.block : partner));
        }
    }
    pairs_draw(pairs, SIZE_MAX);
    enter_by_neighbour(match, pairs, OLD, places[OLD]);
    enter_by_neighbour(match, pairs, NEW, places[NEW]);
    pairs_draw(pairs, SIZE_MAX);
    return true;
}

static Places places_of_selects(Arena *arena, const BlockList *selects)
{
    MappedSite *items = arena_alloc(arena, selects->count, sizeof *items);

    for (size_t i = 0; items && i < selects->count; i++)
        items[i] = (MappedSite){.place.block = selects->items[i], .signature = ""};
    return (Places){items, items ? selects->count : 0};
}

/* A select's counter holds how often it chose its first value. A new one is left undecided. */
static bool carry_selects(Arena *arena, const Match *match, Counters old_flow, Counters new_flow)
{
    const Places places[] = {places_of_selects(arena, &match->sides[OLD].function->selects),
                             places_of_selects(arena, &match->sides[NEW].function->selects)};
    Pairs pairs;

    if (places[OLD].count > old_flow.count || places[NEW].count > new_flow.count)
        return true;
    if (!pair_places(arena, match, places, &pairs))
        return false;

    const uint64_t *chosen = old_flow.items + old_flow.count - places[OLD].count;
    for (size_t i = 0; i < places[NEW].count; i++) {
        uint32_t old = pairs.partners[NEW][i];
        uint64_t before =
            old >= places[OLD].count ? 0 : match->counts[OLD][places[OLD].items[old].place.block];
        double share = before ? fmin(1, (double)chosen[old] / (double)before) : 0.5;

        new_flow.items[new_flow.count - places[NEW].count + i] =
            (uint64_t)(share * (double)match->counts[NEW][places[NEW].items[i].place.block]);
    }
    return true;
}

static ValueSite scaled_site(Arena *arena, const ValueSite *site, uint64_t before, uint64_t after)
{
    ValueSite scaled = {.items = arena_alloc(arena, site->count, sizeof(ValueCount))};

    for (size_t i = 0; scaled.items && before && i < site->count; i++) {
        ValueCount value = site->items[i];

        value.count =
            (uint64_t)fmin(0x1p62, (double)value.count * ((double)after / (double)before));
        if (value.count)
            scaled.items[scaled.count++] = value;
    }
    return scaled;
}

static Places places_of_kind(const MappedFunction *function, ValueKind kind)
{
    size_t first = 0;

    for (int earlier = 0; earlier < (int)kind; earlier++)
        first += function->site_counts[earlier];
    return function->site_counts[kind]
               ? (Places){function->sites.items + first, function->site_counts[kind]}
               : (Places){0};
}

static bool carry_placed_sites(Arena *arena, const Match *match, ValueKind kind,
                               const ValueSites *old_sites, ValueSites *new_sites)
{
    const Places places[] = {places_of_kind(match->sides[OLD].function, kind),
                             places_of_kind(match->sides[NEW].function, kind)};
    Pairs pairs;

    *new_sites =
        (ValueSites){arena_alloc(arena, places[NEW].count, sizeof(ValueSite)), places[NEW].count};
    if (!new_sites->items || !pair_places(arena, match, places, &pairs))
        return false;
    for (size_t i = 0; places[OLD].count == old_sites->count && i < places[NEW].count; i++) {
        uint32_t old = pairs.partners[NEW][i];

        if (old < places[OLD].count)
            new_sites->items[i] =
                scaled_site(arena, &old_sites->items[old],
                            match->counts[OLD][places[OLD].items[old].place.block],
                            match->counts[NEW][places[NEW].items[i].place.block]);
    }
    return !arena->exhausted;
}

static uint32_t next_hinted(const Match *match, int side, uint32_t block, SiteHint hint)
{
    const MappedFunction *function = match->sides[side].function;

    while (++block < function->block_count)
        if (function->blocks.items[block].hints & hint)
            return block;
    return UNPAIRED;
}

/* GCC takes a function's sites in order, so they hold as far as the blocks that may have one are
 * the same. A site that ran is taken to lie in the next such block that ran as often. */
static size_t count_sites_that_hold(const Match *match, const ValueSites *sites, SiteHint hint,
                                    bool *all_hold)
{
    uint32_t blocks[2] = {BLOCK_EXIT, BLOCK_EXIT};

    for (size_t held = 0;;) {
        blocks[OLD] = next_hinted(match, OLD, blocks[OLD], hint);
        blocks[NEW] = next_hinted(match, NEW, blocks[NEW], hint);
        *all_hold = blocks[OLD] == UNPAIRED && blocks[NEW] == UNPAIRED;
        if (*all_hold)
            return sites->count;
        if (blocks[OLD] == UNPAIRED || blocks[NEW] == UNPAIRED ||
            match->blocks.partners[OLD][blocks[OLD]] != blocks[NEW])
            return held;

        size_t next = held;
        while (next < sites->count && !sites->items[next].executions)
            next++;
        if (next < sites->count && sites->items[next].executions == match->counts[OLD][blocks[OLD]])
            held = next + 1;
    }
}

/* Returns whether all hold. The others are left empty. */
static bool carry_ordered_sites(Arena *arena, const Match *match, SiteHint hint,
                                const ValueSites *old_sites, ValueSites *new_sites)
{
    bool all_hold;
    size_t held = count_sites_that_hold(match, old_sites, hint, &all_hold);

    *new_sites =
        (ValueSites){arena_alloc(arena, old_sites->count, sizeof(ValueSite)), old_sites->count};
    for (size_t i = 0; new_sites->items && i < held; i++)
        new_sites->items[i] = old_sites->items[i];
    return all_hold;
}

static bool carry_gcc_sites(Arena *arena, const Match *match, const Function *source,
                            Function *carried)
{
    carry_ordered_sites(arena, match, HINT_CALL_TARGET, &source->sites[VALUES_CALL_TARGET],
                        &carried->sites[VALUES_CALL_TARGET]);
    if (carry_ordered_sites(arena, match, HINT_OPERAND, &source->sites[VALUES_OPERAND],
                            &carried->sites[VALUES_OPERAND]))
        for (int kind = COUNTERS_INTERVAL; kind <= COUNTERS_ALIGNMENT; kind++)
            carried->counters[kind] = source->counters[kind];
    carried->counters[COUNTERS_FIRST_RUN] = source->counters[COUNTERS_FIRST_RUN];
    return !arena->exhausted;
}

bool carry_sites(Arena *arena, const Match *match, const Function *source, Function *carried)
{
    if (!match->sides[NEW].function->by_llvm)
        return carry_gcc_sites(arena, match, source, carried);

    bool ok = carry_selects(arena, match, source->counters[COUNTERS_FLOW],
                            carried->counters[COUNTERS_FLOW]);
    for (int kind = 0; ok && kind < VALUE_KIND_COUNT; kind++)
        ok = carry_placed_sites(arena, match, (ValueKind)kind, &source->sites[kind],
                                &carried->sites[kind]);
    return ok;
}
