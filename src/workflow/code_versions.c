#include "workflow/code_versions.h"

/* Each costs a copy, and the rarest are the least known. */
enum { MOST_VERSIONS = 8 };

static bool bundle_workload(const Survey *survey, size_t index, Bundle *bundle, Error *error)
{
    const Fleet *fleet = &survey->fleet;
    const Profile *blend = &survey->blend;
    Profile conflicting = {.kind = blend->kind, .traits = blend->traits & TRAITS_OF_MEANING};
    BundledWorkload *workload = ARRAY_ADD(&bundle->arena, &bundle->workloads);
    bool ok = workload || FAIL_MEMORY(error);

    for (size_t i = 0; ok && i < fleet->conflicts.count; i++) {
        const Function *own =
            voter_function(&fleet->voters[index], blend,
                           &blend->functions.items[fleet->conflicts.items[i].function]);

        ok = !own || profile_find(&conflicting, 0, own->id, own->hash) ||
             profile_add_function(&conflicting, own, error);
    }
    if (ok) {
        workload->name = arena_text(&bundle->arena, survey->portraits[index].name);
        workload->weight = profile_weight(fleet->voters[index].profile);
        ok = profile_encode(&bundle->arena, &conflicting, &(ProfileTarget){0}, &workload->counts,
                            error);
    }
    profile_free(&conflicting);
    return ok;
}

bool versions_bundle(const Survey *survey, Bundle *bundle, Error *error)
{
    bool ok = true;

    if (survey->blend.kind != PROFILE_LLVM_IR || !survey->fleet.conflicts.count)
        return true;
    for (size_t i = 0; ok && i < survey->count && i < MOST_VERSIONS; i++)
        ok = bundle_workload(survey, i, bundle, error);
    return ok;
}

static bool bundle_store(Store *store, const Profile *profile, const Progress *progress,
                         Bundle *bundle, Error *error)
{
    MergeRequest request = {.method = MERGE_CONSENSUS, .progress = progress};
    Survey survey = {0};
    bool ok = store_find_build_of(store, profile, &request.onto, error) &&
              (survey_make(store, &request, &survey, error) ||
               FAIL_IN(error, "--versions needs the store's runs, or a file from `hone export`")) &&
              versions_bundle(&survey, bundle, error) &&
              store_gather_maps(store, profile, bundle, error);

    survey_free(&survey);
    return ok;
}

static bool plan_from(const Bundle *bundle, const Profile *profile, VersionBudget budget,
                      VersionPlan *plan, Error *error)
{
    size_t count =
        bundle->workloads.count < MOST_VERSIONS ? bundle->workloads.count : MOST_VERSIONS;
    Profile profiles[MOST_VERSIONS] = {0};
    VersionSource sources[MOST_VERSIONS];
    ProgramMap map = {0};
    bool ok = bundle_add_maps(bundle, &map, error) &&
              (map.functions.count ||
               FAIL(error, "--versions needs the program map of the profile's build, from Clang 19 "
                           "or 22; where that was built, `hone export` writes a file that has it"));

    for (size_t i = 0; ok && i < count; i++) {
        const BundledWorkload *workload = &bundle->workloads.items[i];

        sources[i] = (VersionSource){workload->name, &profiles[i], (double)workload->weight + 1};
        ok = profile_decode_all(&workload->counts, NULL, &profiles[i], error);
    }
    ok = ok && versions_plan(profile, &map, sources, count, budget, plan, error);
    for (size_t i = 0; i < count; i++)
        profile_free(&profiles[i]);
    program_map_free(&map);
    return ok;
}

bool versions_prepare(Store *store, const Profile *profile, const Bundle *exported,
                      VersionBudget budget, const Progress *progress, VersionPlan *plan,
                      Error *error)
{
    Bundle stored = {0};

    if (profile->kind != PROFILE_LLVM_IR)
        return FAIL(error, "--versions needs Clang 19 or 22, and this is a profile of the kind %s",
                    profile_kind_name(profile->kind));

    bool ok = (exported || bundle_store(store, profile, progress, &stored, error)) &&
              plan_from(exported ? exported : &stored, profile, budget, plan, error);
    bundle_free(&stored);
    return ok;
}
