#include "analysis/pairing.h"

#include "analysis/respell.h"
#include "base/digest.h"
#include "base/path.h"
#include "profile/namesakes.h"

#include <string.h>

/* The same for all of Clang's releases. */
static uint64_t flow_hash(const Profile *profile, const Function *function)
{
    return profile->kind == PROFILE_LLVM_FRONT_END ? function->hash & HASH_SHORT_MASK
                                                   : function->hash;
}

static bool same_size(const Function *a, const Function *b)
{
    return a->counters[COUNTERS_FLOW].count == b->counters[COUNTERS_FLOW].count;
}

static void pair(Pairing *pairing, size_t first, size_t second)
{
    pairing->partners[0][first] = second;
    pairing->partners[1][second] = first;
}

static void pair_exactly(const Profile *const profiles[2], Pairing *pairing)
{
    for (size_t i = 0; i < profiles[0]->functions.count; i++) {
        const Function *function = &profiles[0]->functions.items[i];
        size_t unit = 0;

        if (profiles[0]->units.count &&
            !profile_find_unit(profiles[1], profiles[0]->units.items[function->unit].name, &unit))
            continue;

        const Function *partner = profile_find(profiles[1], unit, function->id, function->hash);
        if (partner && same_size(function, partner))
            pair(pairing, i, (size_t)(partner - profiles[1]->functions.items));
    }
}

/* Ever weaker signs that two functions are the same. The last two are for GCC, whose files may lack
 * names, or have been renamed. */
typedef enum { BY_FILE_AND_SYMBOL, BY_FILE_AND_ID, BY_ID } Sign;

/* A file counts without its folders. */
static uint64_t loose_identity(Arena *arena, const Profile *profile, const Function *function,
                               Sign sign)
{
    if (sign == BY_ID)
        return function->id;
    if (profile->kind == PROFILE_GCC) {
        const char *object = path_name(profile->units.items[function->unit].name);
        const char *folder_end = strrchr(object, '#');

        return table_mix(digest_name(folder_end ? folder_end + 1 : object),
                         function->name && sign == BY_FILE_AND_SYMBOL ? digest_name(function->name)
                                                                      : function->id);
    }

    const char *name = name_without_tag(arena, function->name), *path = llvm_name_path(arena, name);
    if (path)
        return table_mix(digest_name(path_name(path)), digest_name(name + strlen(path) + 1));
    return name == function->name ? function->id : digest_name(name);
}

uint64_t function_loose_key(const Profile *profile, const Function *function)
{
    Arena arena = {0};
    uint64_t identity = loose_identity(&arena, profile, function, BY_FILE_AND_SYMBOL);

    arena_free(&arena);
    return table_mix(identity, function->hash);
}

typedef struct {
    Table versions, identities;
    bool *ambiguous;
    uint64_t *keys; /* loose identities, of the functions that are not paired yet */
} Unpaired;

static bool list_unpaired(Arena *arena, const Profile *profile, const size_t *partners, Sign sign,
                          Unpaired *unpaired)
{
    unpaired->ambiguous = arena_alloc(arena, profile->functions.count, sizeof(bool));
    unpaired->keys = arena_alloc(arena, profile->functions.count, sizeof(uint64_t));
    if (!unpaired->ambiguous || !unpaired->keys)
        return false;
    for (size_t i = 0, twin; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        if (partners[i] != NO_FUNCTION)
            continue;
        unpaired->keys[i] = loose_identity(arena, profile, function, sign);

        uint64_t version = table_mix(unpaired->keys[i], flow_hash(profile, function));
        if (table_find(&unpaired->versions, version, &twin))
            unpaired->ambiguous[i] = unpaired->ambiguous[twin] = true;
        else
            table_add(arena, &unpaired->versions, version, i);
        table_add_once(arena, &unpaired->identities, unpaired->keys[i], i);
    }
    return !arena->exhausted;
}

static void pair_loosely(const Profile *const profiles[2], const Unpaired unpaired[2],
                         bool *changed, Pairing *pairing)
{
    for (size_t i = 0, partner; i < profiles[0]->functions.count; i++) {
        const Function *function = &profiles[0]->functions.items[i];

        if (pairing->partners[0][i] != NO_FUNCTION)
            continue;
        if (!table_find(&unpaired[1].versions,
                        table_mix(unpaired[0].keys[i], flow_hash(profiles[0], function)),
                        &partner) ||
            !same_size(function, &profiles[1]->functions.items[partner]))
            changed[i] |= table_has(&unpaired[1].identities, unpaired[0].keys[i]);
        else if (!unpaired[0].ambiguous[i] && !unpaired[1].ambiguous[partner])
            pair(pairing, i, partner);
    }
}

bool pair_functions(Arena *arena, const Profile *const profiles[2], Pairing *pairing)
{
    Sign weakest = profiles[0]->kind == PROFILE_GCC ? BY_ID : BY_FILE_AND_SYMBOL;
    bool *changed = arena_alloc(arena, profiles[0]->functions.count, sizeof *changed);

    *pairing = (Pairing){0};
    for (int side = 0; side < 2; side++) {
        size_t count = profiles[side]->functions.count;

        pairing->partners[side] = arena_alloc(arena, count, sizeof(size_t));
        if (!changed || !pairing->partners[side])
            return false;
        for (size_t i = 0; i < count; i++)
            pairing->partners[side][i] = NO_FUNCTION;
    }
    pair_exactly(profiles, pairing);
    for (Sign sign = BY_FILE_AND_SYMBOL; sign <= weakest; sign++) {
        Unpaired unpaired[2] = {0};

        for (int side = 0; side < 2; side++)
            if (!list_unpaired(arena, profiles[side], pairing->partners[side], sign,
                               &unpaired[side]))
                return false;
        pair_loosely(profiles, unpaired, changed, pairing);
    }
    for (size_t i = 0; i < profiles[0]->functions.count; i++)
        pairing->changed += changed[i] && pairing->partners[0][i] == NO_FUNCTION;
    return true;
}
