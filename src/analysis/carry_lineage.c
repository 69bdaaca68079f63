/* Which older function each newer one continues. One of the same name in the same file does. Others
 * must also look alike: those that moved, and those whose C++ signature changed. */
#include "analysis/carry_shared.h"

#include "analysis/respell.h"
#include "analysis/symbols.h"
#include "base/digest.h"

#include <math.h>
#include <stdlib.h>

/* The least likeness, both ways, in the same file and from another. */
static const double likeness_at_home = 0.3, likeness_from_afar = 0.6;
/* Rivals whose likeness differs by less cannot be told apart. */
static const double margin = 0.05;

enum { MOST_COMPARED = 16 };

typedef struct {
    uint32_t older, newer;
    double likeness, weight;
} Proposal;

typedef struct {
    Arena *arena;
    const Versions *sides[2];
    Pairs pairs;
    ARRAY(Proposal) proposals;
} Lineage;

bool versions_agree(const Version *a, const Version *b)
{
    return a->hash == b->hash && a->counter_count == b->counter_count;
}

/* The source counts for more than the object, whose name often changes between builds. */
uint64_t versions_affinity(const Version *a, const Version *b)
{
    uint64_t by_file = path_affinity(a->file, b->file);
    uint64_t by_object = path_affinity(a->object, b->object);

    return by_file || !*a->file || !*b->file ? by_file << 32 | by_object : 0;
}

static double weight_of_version(const Version *version)
{
    return version->function ? (double)function_weight(version->function) : 0;
}

static bool have_other_owners(const Version *a, const Version *b)
{
    return a->owner && b->owner && !text_equal(a->owner, b->owner);
}

static bool are_strangers(const Version *a, const Version *b)
{
    return (a->is_namesake || b->is_namesake) && have_other_owners(a, b);
}

/* Of two programs' globals, the one from the same source is closer. */
static uint64_t closeness(const Version *older, const Version *newer)
{
    if (are_strangers(older, newer))
        return 0;
    return older->global && newer->global ? UINT64_MAX - have_other_owners(older, newer)
                                          : versions_affinity(older, newer);
}

static bool is_closer(const Version *one, const Version *other, const Version *newer)
{
    if (closeness(one, newer) != closeness(other, newer))
        return closeness(one, newer) > closeness(other, newer);
    if (versions_agree(one, newer) != versions_agree(other, newer))
        return versions_agree(one, newer);
    return weight_of_version(one) > weight_of_version(other);
}

/* Of several newer functions that want one older one, the closest gets it. */
static void pair_at_home(Lineage *lineage, const Table *by_symbol, uint32_t index)
{
    const Version *olders = lineage->sides[OLD]->items, *newers = lineage->sides[NEW]->items;
    uint32_t *const *partners = lineage->pairs.partners, best = UNPAIRED;
    uint64_t key = digest_name(newers[index].symbol);

    for (size_t probe = 0, i; table_next(by_symbol, key, &probe, &i);)
        if (closeness(&olders[i], &newers[index]) &&
            (best == UNPAIRED || is_closer(&olders[i], &olders[best], &newers[index])))
            best = (uint32_t)i;
    if (best == UNPAIRED)
        return;

    uint32_t rival = partners[OLD][best];
    if (rival != UNPAIRED && !is_closer(&newers[index], &newers[rival], &olders[best]))
        return;
    if (rival != UNPAIRED)
        partners[NEW][rival] = UNPAIRED;
    partners[OLD][best] = index;
    partners[NEW][index] = best;
}

/* Above 1 for the very same code. */
static double measure_likeness(Arena *arena, const Version *older, const Version *newer, bool cheap)
{
    Arena scratch = {0};
    double likeness = 0;
    Match match;

    if (!mapped_has_fingerprints(older->mapped) || !mapped_has_fingerprints(newer->mapped))
        return versions_agree(older, newer) && older->counter_count > 1 ? 2 : 0;
    if (versions_agree(older, newer) &&
        mapped_shape(&scratch, older->mapped) == mapped_shape(&scratch, newer->mapped))
        likeness = 2;
    else if (!cheap && carry_match_blocks(&scratch, older->mapped, newer->mapped, &match))
        likeness = fmin(carry_likeness(&scratch, &match, OLD, NULL),
                        carry_likeness(&scratch, &match, NEW, NULL));
    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return likeness;
}

static void propose(Lineage *lineage, const Table *index, uint64_t key, uint32_t newer)
{
    const Version *version = &lineage->sides[NEW]->items[newer];

    for (size_t probe = 0, compared = 0, i; table_next(index, key, &probe, &i);) {
        const Version *older = &lineage->sides[OLD]->items[i];

        if (lineage->pairs.partners[OLD][i] != UNPAIRED || are_strangers(older, version))
            continue;

        double likeness =
            measure_likeness(lineage->arena, older, version, compared++ >= MOST_COMPARED);
        double least = versions_affinity(older, version) ? likeness_at_home : likeness_from_afar;
        Proposal *proposal =
            likeness >= least ? ARRAY_ADD(lineage->arena, &lineage->proposals) : NULL;
        if (proposal)
            *proposal = (Proposal){(uint32_t)i, newer, likeness, weight_of_version(older)};
    }
}

static int compare_best_first(const void *left, const void *right)
{
    const Proposal *a = left, *b = right;

    if (a->likeness != b->likeness)
        return COMPARE(b->likeness, a->likeness);
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->newer != b->newer ? COMPARE(a->newer, b->newer) : COMPARE(a->older, b->older);
}

static bool is_open(const Lineage *lineage, const Proposal *proposal)
{
    return lineage->pairs.partners[OLD][proposal->older] == UNPAIRED &&
           lineage->pairs.partners[NEW][proposal->newer] == UNPAIRED;
}

/* Copies of the very same code are no rivals: either will do. */
static void accept_proposals(Lineage *lineage)
{
    Proposal *proposals = lineage->proposals.items;
    size_t count = lineage->proposals.count;
    bool *doubtful = arena_alloc(lineage->arena, lineage->sides[NEW]->count, sizeof *doubtful);

    if (count)
        qsort(proposals, count, sizeof *proposals, compare_best_first);
    for (size_t i = 0; doubtful && i < count; i++) {
        const Proposal *best = &proposals[i];

        if (!is_open(lineage, best))
            continue;
        for (const Proposal *rival = best + 1; best->likeness <= 1 && rival < proposals + count &&
                                               rival->likeness > best->likeness - margin;
             rival++)
            if (is_open(lineage, rival) &&
                (rival->older == best->older || rival->newer == best->newer))
                doubtful[best->newer] = doubtful[rival->newer] = true;
        if (!doubtful[best->newer])
            pairs_add(&lineage->pairs, best->older, best->newer);
    }
    lineage->proposals.count = 0;
}

static uint64_t key_of(const Version *version, bool by_stem)
{
    Arena scratch = {0};
    uint64_t key = digest_name(by_stem ? symbol_stem(&scratch, version->symbol) : version->symbol);

    arena_free(&scratch);
    return key;
}

static Table index_unpaired(Lineage *lineage, bool by_stem)
{
    Table index = {0};

    for (size_t i = 0; i < lineage->sides[OLD]->count; i++)
        if (lineage->pairs.partners[OLD][i] == UNPAIRED)
            table_add(lineage->arena, &index, key_of(&lineage->sides[OLD]->items[i], by_stem), i);
    return index;
}

const uint32_t *carry_trace_lineage(Arena *arena, const Versions *older, const Versions *newer)
{
    Lineage lineage = {.arena = arena, .sides = {older, newer}};

    if (!pairs_make(arena, older->count, newer->count, &lineage.pairs))
        return NULL;

    Table index = index_unpaired(&lineage, false);
    for (uint32_t i = 0; i < newer->count; i++)
        pair_at_home(&lineage, &index, i);
    for (int by_stem = 0; by_stem < 2; by_stem++) {
        bool indexed = !by_stem;

        for (uint32_t i = 0; i < newer->count; i++) {
            if (lineage.pairs.partners[NEW][i] != UNPAIRED)
                continue;
            if (!indexed)
                index = index_unpaired(&lineage, true);
            indexed = true;
            propose(&lineage, &index, key_of(&newer->items[i], by_stem), i);
        }
        accept_proposals(&lineage);
    }
    return arena->exhausted ? NULL : lineage.pairs.partners[NEW];
}
