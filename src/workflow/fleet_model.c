#include "workflow/fleet_shared.h"

#include "store/builds.h"

#include <inttypes.h>

bool gather_maps_of_build(Store *store, int64_t build, Bundle *maps, Error *error)
{
    StoredBuild stored;
    bool mapped = false;

    if (!store_get_build(store, &store->arena, build, &stored, error) ||
        !store_gather_build(store, build, maps, error))
        return false;
    for (size_t i = 0; i < maps->builds.count; i++) {
        mapped |= maps->builds.items[i].notes.count > 0;
        for (size_t j = 0; j < maps->builds.items[i].binaries.count; j++)
            mapped |= maps->builds.items[i].binaries.items[j].map.size > 0;
    }
    if (!stored.id)
        return FAIL(error, "the store has no build %" PRId64 "; `hone list` shows those with runs",
                    build);
    return (mapped && !text_matches(stored.mode, LIST("plain", "use"))) ||
           FAIL(error,
                "build %" PRId64 " has no program map; that takes --instrument or --sample, with "
                "Clang 19 or 22 or with GCC, and a link",
                build);
}

/* For a build that has no runs, LLVM's map says all that is needed. */
static bool model_from_maps(Store *store, Fleet *fleet, Error *error)
{
    int64_t onto = fleet->onto;
    Profile *model = &fleet->model;
    ProgramMap map = {0};
    bool ok = gather_maps_of_build(store, onto, &fleet->maps, error) &&
              bundle_add_maps(&fleet->maps, &map, error) &&
              ((map.functions.count && map.functions.items[0].by_llvm) ||
               FAIL(error,
                    "build %" PRId64 " has no runs, and GCC's notes alone do not say what its "
                    "counts look like; run it once with `hone run`",
                    onto));

    if (ok) {
        const BundledBuild *build = &fleet->maps.builds.items[0];

        model->kind = PROFILE_LLVM_IR;
        model->traits = map.functions.items[0].traits;
        profile_set_provenance(model, &build->provenance);
        for (size_t i = 0; i < build->binaries.count; i++)
            profile_add_binary_id(model, build->binaries.items[i].id);
    }
    program_map_free(&map);
    return ok && arena_check(&model->arena, error);
}

/* The sittings of one build are together. */
static bool find_owners(Store *store, Fleet *fleet, Error *error)
{
    bool ok = true;

    if (fleet->model.kind != PROFILE_LLVM_IR)
        return true;
    for (size_t i = 0; ok && i < fleet->count; i++)
        if (!i || fleet->members[i].build != fleet->members[i - 1].build)
            ok = owners_add_build(&fleet->owners, store, fleet->members[i].build, error);
    return ok && owners_add_build(&fleet->owners, store, fleet->onto, error) &&
           owners_tag(&fleet->owners, &fleet->model, error);
}

bool fleet_find_model(Store *store, Fleet *fleet, Error *error)
{
    const Run *newest = NULL;
    Runs runs = {0};

    for (size_t i = 0; i < fleet->count; i++) {
        const Run *run = fleet->sittings[i].runs;

        if (run->build == fleet->onto && (!newest || run->id > newest->id))
            newest = run;
    }
    if (!newest &&
        !store_list_runs(store, &fleet->arena, (RunFilter){.build = fleet->onto}, &runs, error))
        return false;
    if (runs.count)
        newest = &runs.items[runs.count - 1];
    return (newest ? store_get_profile(store, newest->profile, &fleet->model, error)
                   : model_from_maps(store, fleet, error)) &&
           find_owners(store, fleet, error);
}
