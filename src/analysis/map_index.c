#include "analysis/map_index.h"

#include "base/digest.h"
#include "profile/namesakes.h"

/* Without the path that LLVM puts before a static function's name. */
static uint64_t name_key(const char *name, uint64_t hash)
{
    const char *bare = name;

    for (; *name; name++)
        if (*name == ';' || *name == ':')
            bare = name + 1;
    return table_mix(digest_name(bare), hash);
}

bool map_index_make(Arena *arena, const ProgramMap *map, MapIndex *index)
{
    *index = (MapIndex){.map = map};
    for (size_t i = 0; map && i < map->functions.count; i++) {
        const MappedFunction *mapped = &map->functions.items[i];

        if (mapped->block_count > BLOCK_FIRST &&
            !(table_add(arena, &index->functions, table_mix(mapped->id, mapped->hash), i) &&
              table_add_once(arena, &index->functions, name_key(mapped->name, mapped->hash), i)))
            return false;
    }
    return true;
}

/* `tag` is NULL if any owner will do. */
static const MappedFunction *find(const MapIndex *index, uint64_t key, const Profile *profile,
                                  const Function *function, const char *tag)
{
    for (size_t probe = 0, found; table_next(&index->functions, key, &probe, &found);) {
        const MappedFunction *mapped = &index->map->functions.items[found];

        if (mapped->hash == function->hash &&
            mapped->counter_count == function->counters[COUNTERS_FLOW].count &&
            mapped->traits == (profile->traits & TRAITS_OF_MEANING) &&
            (!tag || owner_has_tag(mapped->owner, tag)))
            return mapped;
    }
    return NULL;
}

static const MappedFunction *find_namesake(const MapIndex *index, const Profile *profile,
                                           const Function *function)
{
    Arena arena = {0};
    uint64_t id = digest_name(name_without_tag(&arena, function->name));

    arena_free(&arena);
    return find(index, table_mix(id, function->hash), profile, function,
                tag_of_name(function->name));
}

const MappedFunction *map_index_find(const MapIndex *index, const Profile *profile,
                                     const Function *function)
{
    if (!index->functions.count || profile->kind == PROFILE_LLVM_FRONT_END)
        return NULL;
    if (tag_of_name(function->name))
        return find_namesake(index, profile, function);

    const MappedFunction *mapped =
        find(index, table_mix(function->id, function->hash), profile, function, NULL);
    return mapped || !function->name
               ? mapped
               : find(index, name_key(function->name, function->hash), profile, function, NULL);
}
