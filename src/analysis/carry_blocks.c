/* Which block of one version of a function is which of another. Blocks that stand out in the whole
 * function are paired first, and each pair then vouches for its neighbours, on ever weaker signs.
 */
#include "analysis/carry_shared.h"

#include <stdlib.h>

/* A shorter block without anchors may be unique by chance. */
enum { TELLING_SIZE = 4 };

typedef enum { BY_SURROUNDINGS, BY_DIGEST, BY_FINGERPRINT, BY_WAYS_OUT } Sign;

typedef struct {
    Arena *arena;
    Match *match;
    size_t *entered[2], draw; /* the draw that each block was last entered for */
} Matcher;

static const MappedBlock *block_of(const Match *match, int side, uint32_t block)
{
    return &match->sides[side].function->blocks.items[block];
}

static const uint32_t *anchors_of(const Match *match, int side, uint32_t block)
{
    const MappedBlock *mapped = block_of(match, side, block);

    return mapped->anchor_count ? match->sides[side].function->anchors.items + mapped->first_anchor
                                : NULL;
}

static uint64_t digest_of(const Match *match, int side, uint32_t block)
{
    return match->by_anchors ? mapped_block_digest(match->sides[side].function, block)
                             : block_of(match, side, block)->fingerprint;
}

static uint64_t key_of(const Match *match, int side, uint32_t block, Sign sign)
{
    const BlockGraph *graph = &match->sides[side].graph;
    uint64_t before = 0, after = 0;

    if (sign == BY_DIGEST)
        return digest_of(match, side, block);
    if (sign == BY_FINGERPRINT)
        return block_of(match, side, block)->fingerprint;
    EACH_OUT (graph, block, link)
        after += sign == BY_WAYS_OUT ? !graph->edges[link].fake
                                     : table_mix(digest_of(match, side, graph->edges[link].to), 0);
    if (sign == BY_WAYS_OUT)
        return after;
    EACH_IN (graph, block, link)
        before += table_mix(digest_of(match, side, graph->edges[link].from), 0);
    return table_mix(table_mix(digest_of(match, side, block), before), after);
}

static void enter(Matcher *matcher, int side, uint32_t block, Sign sign)
{
    Match *match = matcher->match;

    if (match->blocks.partners[side][block] != UNPAIRED ||
        matcher->entered[side][block] == matcher->draw)
        return;
    matcher->entered[side][block] = matcher->draw;
    pairs_enter(&match->blocks, side, block, key_of(match, side, block, sign));
}

static void draw(Matcher *matcher, size_t most)
{
    pairs_draw(&matcher->match->blocks, most);
    matcher->draw++;
}

static bool is_telling(const MappedBlock *block)
{
    return block->anchor_count || block->size >= TELLING_SIZE;
}

static void pair_the_unique(Matcher *matcher, Sign sign)
{
    for (int side = OLD; side <= NEW; side++) {
        const Skeleton *skeleton = &matcher->match->sides[side];

        for (uint32_t block = BLOCK_FIRST; block < skeleton->linked.block_count; block++)
            if (skeleton->kept[block] &&
                (sign == BY_SURROUNDINGS || is_telling(block_of(matcher->match, side, block))))
                enter(matcher, side, block, sign);
    }
    draw(matcher, 1);
}

static void pair_neighbours(Matcher *matcher, const uint32_t pair[2], Sign sign, size_t most)
{
    const Skeleton *sides = matcher->match->sides;

    for (int side = OLD; side <= NEW; side++)
        EACH_OUT (&sides[side].graph, pair[side], link)
            enter(matcher, side, sides[side].graph.edges[link].to, sign);
    draw(matcher, most);
    for (int side = OLD; side <= NEW; side++)
        EACH_IN (&sides[side].graph, pair[side], link)
            if (!sides[side].graph.edges[link].fake)
                enter(matcher, side, sides[side].graph.edges[link].from, sign);
    draw(matcher, sign == BY_WAYS_OUT ? 1 : most);
}

/* Blocks stand in the order of the source, so this is how a diff pairs lines that are not unique.
 */
static void pair_next_in_text(Matcher *matcher, const uint32_t pair[2], Sign sign)
{
    for (int side = OLD; side <= NEW; side++) {
        const Skeleton *skeleton = &matcher->match->sides[side];
        uint32_t next = pair[side] + 1;

        while (next < skeleton->linked.block_count && !skeleton->kept[next])
            next++;
        if (next < skeleton->linked.block_count)
            enter(matcher, side, next, sign);
    }
    draw(matcher, 1);
}

static void spread(Matcher *matcher, Sign sign, size_t most)
{
    const Pairs *blocks = &matcher->match->blocks;

    for (size_t i = 0; i < blocks->paired_count; i++) {
        uint32_t pair[] = {blocks->paired[i], blocks->partners[OLD][blocks->paired[i]]};

        pair_neighbours(matcher, pair, sign, most);
        if (most > 1 && sign != BY_WAYS_OUT)
            pair_next_in_text(matcher, pair, sign);
    }
}

/* Maps each anchor to the one block that has it, or to UNPAIRED if several do. */
static bool index_anchors(Arena *arena, const Match *match, int side, Table *index,
                          uint32_t **owners)
{
    const MappedFunction *function = match->sides[side].function;

    *owners = arena_alloc(arena, function->anchors.count, sizeof **owners);
    for (uint32_t block = BLOCK_FIRST; *owners && block < function->block_count; block++) {
        const MappedBlock *mapped = block_of(match, side, block);

        for (size_t i = mapped->first_anchor, first;
             i < mapped->first_anchor + mapped->anchor_count; i++) {
            (*owners)[i] = block;
            if (!table_find(index, function->anchors.items[i], &first))
                table_add(arena, index, function->anchors.items[i], i);
            else if ((*owners)[first] != block)
                (*owners)[first] = UNPAIRED;
        }
    }
    return !arena->exhausted;
}

/* An edit may have split the block. Its last part has its branch, and so is the better partner. */
static bool pair_by_anchors(Matcher *matcher)
{
    Match *match = matcher->match;
    uint32_t *const *partners = match->blocks.partners, *owners[2];
    Table indices[2] = {0};

    if (!index_anchors(matcher->arena, match, OLD, &indices[OLD], &owners[OLD]) ||
        !index_anchors(matcher->arena, match, NEW, &indices[NEW], &owners[NEW]))
        return false;
    for (uint32_t block = match->sides[OLD].linked.block_count; block-- > BLOCK_FIRST;) {
        const uint32_t *anchors = anchors_of(match, OLD, block);

        for (size_t i = block_of(match, OLD, block)->anchor_count, at[2];
             i-- && match->sides[OLD].kept[block] && partners[OLD][block] == UNPAIRED;) {
            if (!table_find(&indices[OLD], anchors[i], &at[OLD]) ||
                !table_find(&indices[NEW], anchors[i], &at[NEW]))
                continue;

            uint32_t partner = owners[NEW][at[NEW]];
            if (owners[OLD][at[OLD]] == block && partner != UNPAIRED &&
                match->sides[NEW].kept[partner] && partners[NEW][partner] == UNPAIRED)
                pairs_add(&match->blocks, block, partner);
        }
    }
    return true;
}

bool carry_match_blocks(Arena *arena, const MappedFunction *older, const MappedFunction *newer,
                        Match *match)
{
    Matcher matcher = {arena,
                       match,
                       {arena_alloc(arena, older->block_count, sizeof(size_t)),
                        arena_alloc(arena, newer->block_count, sizeof(size_t))},
                       1};

    *match = (Match){.by_anchors = older->anchors.count && newer->anchors.count};
    if (!matcher.entered[OLD] || !matcher.entered[NEW] ||
        !skeleton_make(arena, older, &match->sides[OLD]) ||
        !skeleton_make(arena, newer, &match->sides[NEW]) ||
        !pairs_make(arena, older->block_count, newer->block_count, &match->blocks))
        return false;
    pairs_add(&match->blocks, BLOCK_ENTRY, BLOCK_ENTRY);
    pairs_add(&match->blocks, BLOCK_EXIT, BLOCK_EXIT);
    for (Sign sign = BY_SURROUNDINGS; sign <= BY_DIGEST; sign++) {
        pair_the_unique(&matcher, sign);
        spread(&matcher, BY_DIGEST, 1);
    }
    spread(&matcher, BY_DIGEST, SIZE_MAX);
    if (!pair_by_anchors(&matcher))
        return false;
    spread(&matcher, BY_DIGEST, SIZE_MAX);
    spread(&matcher, BY_FINGERPRINT, SIZE_MAX);
    for (size_t known = 0; known < match->blocks.paired_count;) {
        known = match->blocks.paired_count;
        spread(&matcher, BY_WAYS_OUT, 2);
    }
    return true;
}

bool carry_block_is_kept(const Match *match, int side, uint32_t block)
{
    uint32_t partner = match->blocks.partners[side][block];

    return partner != UNPAIRED && digest_of(match, side, block) == digest_of(match, !side, partner);
}

bool carry_blocks_cross(const Match *match)
{
    uint32_t last = 0;

    for (uint32_t block = BLOCK_FIRST; block < match->sides[OLD].linked.block_count; block++) {
        if (!carry_block_is_kept(match, OLD, block) || block_of(match, OLD, block)->size <= 1)
            continue;
        if (match->blocks.partners[OLD][block] < last)
            return true;
        last = match->blocks.partners[OLD][block];
    }
    return false;
}

double carry_likeness(Arena *arena, const Match *match, int side, const uint64_t *counts)
{
    const MappedFunction *other = match->sides[!side].function;
    double found = 0, all = 0;
    Table anchors = {0};

    for (size_t i = 0; i < other->anchors.count; i++)
        table_add_once(arena, &anchors, other->anchors.items[i], i);
    for (uint32_t block = BLOCK_FIRST; block < match->sides[side].linked.block_count; block++) {
        const MappedBlock *mapped = block_of(match, side, block);
        double weight = (counts ? (double)counts[block] : 1) * (mapped->size - (mapped->size > 0));
        size_t known = 0;

        for (size_t i = 0; i < mapped->anchor_count; i++)
            known += table_has(&anchors, anchors_of(match, side, block)[i]);
        all += weight;
        if (carry_block_is_kept(match, side, block))
            found += weight;
        else if (mapped->anchor_count)
            found += weight * (double)known / mapped->anchor_count;
        else if (match->by_anchors || !is_telling(mapped))
            all -= weight;
    }
    return all > 0 ? found / all : 0.5;
}
