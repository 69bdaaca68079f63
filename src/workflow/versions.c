#include "workflow/versions.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/table.h"

/* With less in common they are two programs, and the `main` of one says nothing of the other's. */
static const double least_shared = 0.25;

bool maps_of_profile(Store *store, const char *path, const Profile *profile, Bundle *maps,
                     Error *error)
{
    return path && bundle_is_file(path) ? bundle_load(path, maps, error)
                                        : store_gather_maps(store, profile, maps, error);
}

/* 0 without a map. */
static uint64_t digest_maps(const Bundle *maps)
{
    uint64_t digest = 0;

    for (size_t i = 0; i < maps->builds.count; i++) {
        const BundledBuild *build = &maps->builds.items[i];

        for (size_t j = 0; j < build->binaries.count; j++)
            digest +=
                build->binaries.items[j].map.size ? digest_64(build->binaries.items[j].map) : 0;
        for (size_t j = 0; j < build->notes.count; j++)
            digest += digest_64(build->notes.items[j].notes);
    }
    return digest;
}

static const MappedFunction *find_main(const ProgramMap *map)
{
    for (size_t i = 0; i < map->functions.count; i++)
        if (text_equal(map->functions.items[i].name, "main"))
            return &map->functions.items[i];
    return NULL;
}

/* For when the hot code was renamed: the same file has `main`, and most functions are still there.
 */
static bool look_like_one_program(ProgramMap *from, const ProgramMap *to)
{
    const MappedFunction *mains[] = {find_main(from), find_main(to)};
    Table names = {0};
    size_t shared = 0;

    if (!mains[0] || !mains[1] || !mains[0]->file || !mains[1]->file ||
        !path_shared_tail(mains[0]->file, mains[1]->file))
        return false;
    for (size_t i = 0; i < to->functions.count; i++)
        table_add_once(&from->arena, &names, digest_name(to->functions.items[i].name), i);
    for (size_t i = 0; i < from->functions.count; i++)
        shared += table_has(&names, digest_name(from->functions.items[i].name));
    return 2 * shared > from->functions.count;
}

bool carry_onto_maps(Profile *older, const Bundle *older_maps, const Profile *onto,
                     const Bundle *onto_maps, bool drop_removed, CarryShares *shares, Error *error)
{
    uint64_t older_digest = digest_maps(older_maps), onto_digest = digest_maps(onto_maps);
    ProgramMap from = {0}, to = {0};
    Profile result = {0};
    CarryShares found = {0};

    if (!older_digest || !onto_digest || older_digest == onto_digest || older->kind != onto->kind ||
        !profile_compatible(older, "", onto, "", &(Error){0}))
        return true;

    bool ok = bundle_add_maps(older_maps, &from, error) && bundle_add_maps(onto_maps, &to, error) &&
              carry_profile((MappedProfile){older, &from}, (MappedProfile){onto, &to}, drop_removed,
                            &result, &found, error);
    bool related =
        ok && (found.exact + found.carried >= least_shared * (double)profile_weight(older) ||
               look_like_one_program(&from, &to));

    profile_free(related ? older : &result);
    if (related) {
        *older = result;
        shares->exact += found.exact;
        shares->carried += found.carried;
        shares->lost += found.lost;
    }
    program_map_free(&from);
    program_map_free(&to);
    return ok;
}

bool carry_across_builds(Store *store, ReadProfile older, ReadProfile onto, CarryShares *shares,
                         Error *error)
{
    Bundle from = {0}, to = {0};
    bool ok = maps_of_profile(store, older.path, older.profile, &from, error) &&
              maps_of_profile(store, onto.path, onto.profile, &to, error) &&
              carry_onto_maps(older.profile, &from, onto.profile, &to, false, shares, error);

    bundle_free(&from);
    bundle_free(&to);
    return ok;
}
