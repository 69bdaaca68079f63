#include "analysis/applied.h"

#include "base/digest.h"
#include "base/path.h"

static void rank_miss(Arena *arena, const Profile *profile, const Function *function, Miss miss,
                      Applied *applied)
{
    size_t place = applied->hottest_count;

    if (place < MISSES_NAMED)
        applied->hottest_count++;
    for (; place && applied->hottest[place - 1].share < miss.share; place--)
        if (place < MISSES_NAMED)
            applied->hottest[place] = applied->hottest[place - 1];
    if (place < MISSES_NAMED) {
        miss.function = arena_text(arena, function_label(arena, profile, function));
        applied->hottest[place] = miss;
    }
}

Applied applied_measure(Arena *arena, const Profile *profile, const Fate *fates)
{
    Applied applied = {0};
    double total = 0, reached = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        double weight = (double)function_weight(function);

        total += weight;
        if (weight > 0 && fates[i] >= FATE_CARRIED) {
            applied.carried += fates[i] == FATE_CARRIED ? weight : 0;
            applied.functions_carried += fates[i] == FATE_CARRIED;
            reached += weight;
            applied.functions_applied++;
        } else if (weight > 0) {
            applied.lost_to_changes += fates[i] == FATE_CHANGED ? weight : 0;
            applied.functions_missed++;
            rank_miss(arena, profile, function, (Miss){.share = weight, .fate = fates[i]},
                      &applied);
        }
    }
    for (size_t i = 0; i < applied.hottest_count; i++)
        applied.hottest[i].share /= total;
    if (total > 0) {
        applied.share = reached / total;
        applied.carried /= total;
        applied.lost_to_changes /= total;
    }
    return applied;
}

void function_signs(uint64_t id, const char *symbol, const char *file, uint64_t hash,
                    uint64_t signs[SIGN_COUNT])
{
    uint64_t name = digest_name(symbol);

    signs[SIGN_ID] = id;
    signs[SIGN_FILE] = table_mix(name, digest_name(path_name(file)));
    signs[SIGN_FLOW] = table_mix(name, hash);
}
