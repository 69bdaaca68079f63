#include "analysis/carry_shared.h"

#include <stdlib.h>

struct Entrant {
    uint64_t key;
    int side;
    uint32_t item;
};

bool pairs_make(Arena *arena, size_t old_count, size_t new_count, Pairs *pairs)
{
    *pairs = (Pairs){.partners = {arena_alloc(arena, old_count, sizeof(uint32_t)),
                                  arena_alloc(arena, new_count, sizeof(uint32_t))},
                     .paired = arena_alloc(arena, old_count, sizeof(uint32_t)),
                     .entrants = arena_alloc(arena, old_count + new_count, sizeof(struct Entrant))};
    if (arena->exhausted)
        return false;
    for (size_t i = 0; i < old_count; i++)
        pairs->partners[OLD][i] = UNPAIRED;
    for (size_t i = 0; i < new_count; i++)
        pairs->partners[NEW][i] = UNPAIRED;
    return true;
}

void pairs_add(Pairs *pairs, uint32_t old_item, uint32_t new_item)
{
    pairs->partners[OLD][old_item] = new_item;
    pairs->partners[NEW][new_item] = old_item;
    pairs->paired[pairs->paired_count++] = old_item;
}

void pairs_enter(Pairs *pairs, int side, uint32_t item, uint64_t key)
{
    if (pairs->partners[side][item] == UNPAIRED)
        pairs->entrants[pairs->entrant_count++] = (struct Entrant){key, side, item};
}

static int compare_entrants(const void *left, const void *right)
{
    const struct Entrant *a = left, *b = right;

    if (a->key != b->key)
        return COMPARE(a->key, b->key);
    return a->side != b->side ? COMPARE(a->side, b->side) : COMPARE(a->item, b->item);
}

void pairs_draw(Pairs *pairs, size_t most)
{
    const struct Entrant *entrants = pairs->entrants;
    size_t count = pairs->entrant_count;

    qsort(pairs->entrants, count, sizeof *entrants, compare_entrants);
    for (size_t start = 0, end; start < count; start = end) {
        size_t olds = 0;

        for (end = start; end < count && entrants[end].key == entrants[start].key; end++)
            olds += entrants[end].side == OLD;
        for (size_t i = 0; end - start == 2 * olds && olds <= most && i < olds; i++)
            pairs_add(pairs, entrants[start + i].item, entrants[start + olds + i].item);
    }
    pairs->entrant_count = 0;
}
