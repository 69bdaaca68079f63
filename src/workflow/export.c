#include "workflow/export.h"

#include "profile/skeleton.h"
#include "store/builds.h"
#include "workflow/recipe.h"

static bool measure_maps(Export *result, Error *error)
{
    const Profile *profile = &result->profile;
    ProgramMap map = {0};
    double mapped = 0, all = 0;
    MapIndex index;
    bool ok = bundle_add_maps(&result->bundle, &map, error) &&
              (map_index_make(&map.arena, &map, &index) || FAIL_MEMORY(error));

    for (size_t i = 0; ok && i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        double weight = (double)function_weight(function);

        all += weight;
        mapped += mapped_has_fingerprints(map_index_find(&index, profile, function)) ? weight : 0;
    }
    result->mapped = all > 0 ? mapped / all : 1;
    program_map_free(&map);
    return ok;
}

static bool gather_runs(Store *store, const MergeRequest *request, Export *result, Error *error)
{
    Bundle *bundle = &result->bundle;
    MergeRequest with_workloads = *request;

    with_workloads.workloads = bundle;
    return merge_runs(store, &with_workloads, &result->profile, &result->merging, error) &&
           profile_encode(&bundle->arena, &result->profile,
                          &(ProfileTarget){.kept = true, .progress = request->progress},
                          &bundle->counts, error) &&
           store_gather_maps(store, &result->profile, bundle, error) &&
           recipe_add_to(store, &result->profile, request->progress, bundle, error) &&
           measure_maps(result, error);
}

static bool gather_build(Store *store, int64_t id, Export *result, Error *error)
{
    BuildIds mapped = {0};

    if (!store_list_mapped(store, &store->arena, &mapped, error))
        return false;
    id = id || !mapped.count ? id : mapped.items[mapped.count - 1];
    if (!id)
        return FAIL(error,
                    "the store in %s has no runs, and no build that counts; use `hone build "
                    "--instrument -- CMD` and then `hone run -- CMD`, or `hone add PATH`",
                    store->folder);
    result->merging.onto = id;
    result->mapped = 1;
    return gather_maps_of_build(store, id, &result->bundle, error) &&
           store_gather_prior(store, id, &result->bundle, error);
}

bool export_gather(Store *store, const MergeRequest *request, bool maps_only, Export *result,
                   Error *error)
{
    const RunFilter *filter = &request->filter;
    Runs runs = {0};

    if (!store_list_runs(store, &store->arena, *filter, &runs, error))
        return false;
    if (!maps_only &&
        (runs.count || filter->label || filter->host || filter->since || filter->until))
        return gather_runs(store, request, result, error);
    return gather_build(store, request->onto ? request->onto : filter->build, result, error);
}

void export_free(Export *result)
{
    profile_free(&result->profile);
    bundle_free(&result->bundle);
}
