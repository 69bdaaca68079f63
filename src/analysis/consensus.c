#include "analysis/consensus_shared.h"

#include <math.h>
#include <stdlib.h>

/* To have a say on a branch, a workload must have run it this often, and for this share of its
 * counts. A switch between modes runs once, and polling it would starve a whole mode. */
static const double least_count = 20, least_share = 1e-4;

uint64_t consensus_round(double count)
{
    return count > 0 ? (uint64_t)fmax(1, fmin(0x1p60, round(count))) : 0;
}

const Function *voter_function(const Voter *voter, const Profile *blend, const Function *function)
{
    size_t unit = 0;

    if (blend->units.count &&
        !profile_find_unit(voter->profile, blend->units.items[function->unit].name, &unit))
        return NULL;

    const Function *own = profile_find(voter->profile, unit, function->id, function->hash);
    return own && function_same_shape(own, function) && function_weight(own) ? own : NULL;
}

double *hearing_tallies(Hearing *hearing, size_t ways)
{
    return arena_alloc(&hearing->scratch, (hearing->voters.count + 1) * ways, sizeof(double));
}

/* A block's branch is on its last line. */
static void place_conflict(const Hearing *hearing, uint32_t block, Conflict *conflict)
{
    const MappedFunction *mapped = hearing->mapped;
    const char *file = mapped ? mapped->file : hearing->function->file;

    conflict->line = mapped ? mapped->line : hearing->function->line;
    for (size_t i = 0; mapped && block && i < mapped->lines.count; i++) {
        if (mapped->lines.items[i].block == block) {
            file = mapped->lines.items[i].file;
            conflict->line = mapped->lines.items[i].line;
        }
    }
    conflict->file = file ? arena_text(hearing->arena, file) : NULL;
}

const double *hearing_poll(Hearing *hearing, ConflictKind kind, uint32_t block, double *tallies,
                           size_t ways)
{
    Ballot ballot = {hearing->voters, hearing->least, ways, tallies, kind == CONFLICT_BRANCH};
    Conflict conflict = {.kind = kind, .function = hearing->index};
    double *shares = tallies ? tallies + hearing->voters.count * ways : NULL;

    if (!tallies || !poll_hold(&hearing->scratch, &ballot, &conflict, shares))
        return NULL;

    Conflict *listed = ARRAY_ADD(hearing->arena, hearing->conflicts);
    if (!listed)
        return NULL;
    place_conflict(hearing, block, &conflict);
    conflict.sides.items =
        arena_copy(hearing->arena, conflict.sides.items, conflict.sides.count, sizeof(Side));
    *listed = conflict;
    return shares;
}

/* The outcome is a mixture of the workloads' counters, and so conserves flow as they do. */
static void settle_counters(Hearing *hearing)
{
    Counters counters = hearing->function->counters[COUNTERS_FLOW];
    double *tallies = hearing_tallies(hearing, counters.count);
    double all = (double)function_weight(hearing->function);

    for (size_t voter = 0; tallies && voter < hearing->voters.count; voter++)
        for (size_t i = 0; hearing->records[voter] && i < counters.count; i++)
            tallies[voter * counters.count + i] =
                hearing->voters.items[voter].factor *
                (double)hearing->records[voter]->counters[COUNTERS_FLOW].items[i];

    const double *shares =
        hearing_poll(hearing, CONFLICT_COUNTERS, BLOCK_ENTRY, tallies, counters.count);
    for (size_t i = 0; shares && i < counters.count; i++)
        counters.items[i] = consensus_round(shares[i] * all);
}

/* A select's counter holds how often it chose its first value, out of its block's count. */
static void settle_select(Hearing *hearing, size_t index)
{
    const MappedFunction *mapped = hearing->mapped;
    uint32_t block = mapped->selects.items[index];
    size_t counter = mapped->counter_count - mapped->selects.count + index;
    double *tallies = hearing_tallies(hearing, 2), chosen = 0, all = 0;

    for (size_t voter = 0; tallies && voter < hearing->voters.count; voter++) {
        if (!hearing->records[voter])
            continue;

        double factor = hearing->voters.items[voter].factor;
        double passes = factor * (double)hearing->blocks[voter][block];
        tallies[2 * voter] =
            fmin(passes,
                 factor * (double)hearing->records[voter]->counters[COUNTERS_FLOW].items[counter]);
        tallies[2 * voter + 1] = passes - tallies[2 * voter];
        chosen += tallies[2 * voter];
        all += passes;
    }

    const double *shares = hearing_poll(hearing, CONFLICT_BRANCH, block, tallies, 2);
    hearing->function->counters[COUNTERS_FLOW].items[counter] =
        consensus_round((shares    ? shares[0]
                         : all > 0 ? chosen / all
                                   : 0) *
                        (double)hearing->settled[block]);
}

static bool settle_function(Hearing *hearing, const Profile *blend)
{
    const MappedFunction *mapped = hearing->mapped;
    size_t voters = hearing->voters.count;

    hearing->records =
        (const Function **)arena_alloc(&hearing->scratch, voters, sizeof(const Function *));
    hearing->blocks =
        (const uint64_t **)arena_alloc(&hearing->scratch, voters, sizeof(const uint64_t *));
    if (!hearing->records || !hearing->blocks)
        return false;
    for (size_t voter = 0; voter < voters; voter++)
        hearing->records[voter] =
            voter_function(&hearing->voters.items[voter], blend, hearing->function);
    if (!mapped)
        settle_counters(hearing);
    else if (!consensus_settle_edges(hearing))
        return false;
    for (size_t i = 0; mapped && i < mapped->selects.count && i < mapped->counter_count; i++)
        settle_select(hearing, i);
    consensus_settle_values(hearing);
    return !hearing->scratch.exhausted;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const Conflict *a = left, *b = right;

    if (a->share != b->share)
        return COMPARE(b->share, a->share);
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->line, b->line);
}

bool consensus_settle(Arena *arena, Profile *blend, Voters voters, const ProgramMap *map,
                      Conflicts *conflicts)
{
    double *least = arena_alloc(arena, voters.count, sizeof *least);
    double weight = (double)profile_weight(blend);
    MapIndex index;
    bool ok = least && map_index_make(arena, map, &index);

    for (size_t i = 0; ok && i < voters.count; i++)
        least[i] = voters.items[i].factor *
                   fmax(least_count * voters.items[i].unit,
                        least_share * (double)profile_weight(voters.items[i].profile));
    for (size_t i = 0; ok && i < blend->functions.count; i++) {
        Function *function = &blend->functions.items[i];
        Hearing hearing = {.arena = arena,
                           .blend_arena = &blend->arena,
                           .voters = voters,
                           .least = least,
                           .conflicts = conflicts,
                           .index = i,
                           .function = function};

        if (!function_weight(function))
            continue;
        hearing.mapped = map_index_find(&index, blend, function);
        ok = settle_function(&hearing, blend);
        arena_free(&hearing.scratch);
    }
    for (size_t i = 0; i < conflicts->count; i++)
        conflicts->items[i].share /= weight;
    if (conflicts->count)
        qsort(conflicts->items, conflicts->count, sizeof(Conflict), compare_hottest_first);
    blend->sorted = false;
    return ok && !arena->exhausted && !blend->arena.exhausted;
}
