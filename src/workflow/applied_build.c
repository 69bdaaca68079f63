/* toolchain/tally.c describes an output's `detail`. */
#include "workflow/applied_build.h"

#include "base/json.h"

/* A build that found every file up to date has none of its own, so this is the recipe of the newest
 * output that was made with the same profile. It stays NULL if none is left. */
static bool find_recipe(Store *store, Arena *arena, const StoredBuild *build,
                        const Outputs *outputs, const char **recipe, Error *error)
{
    int64_t newest = 0;

    for (size_t i = 0; i < outputs->count; i++) {
        const Output *output = &outputs->items[i];
        StoredBuild maker;

        if (output->build <= newest || output->build > build->id ||
            text_equal(output->detail, "{}"))
            continue;
        if (!store_get_build(store, arena, output->build, &maker, error))
            return false;
        if (maker.profile == build->profile) {
            newest = output->build;
            *recipe = output->recipe;
        }
    }
    return true;
}

static bool add_detail(Arena *arena, const char *text, Fate *fates, size_t functions,
                       AppliedBuild *found, Error *error)
{
    static const char *const keys[] = {
        [FATE_CHANGED] = "changed", [FATE_CARRIED] = "carried", [FATE_APPLIED] = "applied"};
    json_t *detail = json_decode(bytes_of_text(text), error);

    if (!detail)
        return FAIL_IN(error, "the store's entry for a compiled file");
    found->files += (size_t)json_get_integer(detail, "files");
    found->unprofiled += (size_t)json_get_integer(detail, "unprofiled");
    unknown_code_add_detail(arena, detail, &found->unknown);
    for (Fate fate = FATE_CHANGED; fate <= FATE_APPLIED; fate++) {
        const json_t *indices = json_object_get(detail, keys[fate]);

        for (size_t i = 0; i < json_array_size(indices); i++) {
            size_t index = json_number_at(indices, i);

            if (index < functions && fates[index] < fate)
                fates[index] = fate;
        }
    }
    json_decref(detail);
    return true;
}

static bool measure(Arena *arena, const Profile *profile, const Outputs *outputs,
                    const char *recipe, AppliedBuild *found, Error *error)
{
    Fate *fates = arena_alloc(arena, profile->functions.count, sizeof *fates);

    if (!fates)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < outputs->count; i++)
        if (text_equal(outputs->items[i].recipe, recipe) &&
            !add_detail(arena, outputs->items[i].detail, fates, profile->functions.count, found,
                        error))
            return false;
    found->applied = applied_measure(arena, profile, fates);
    return arena_check(arena, error);
}

bool applied_build_find_newest(Store *store, Arena *arena, AppliedBuild *found, Error *error)
{
    Outputs outputs = {0};
    const char *recipe = NULL;
    Profile profile = {0};

    *found = (AppliedBuild){0};

    bool ok =
        store_find_newest_optimized(store, arena, &found->build, error) &&
        (!found->build.id || (store_get_outputs(store, arena, &outputs, error) &&
                              find_recipe(store, arena, &found->build, &outputs, &recipe, error)));
    if (ok && recipe)
        ok = store_get_profile(store, found->build.profile, &profile, error) &&
             profile_sort(&profile, error) &&
             measure(arena, &profile, &outputs, recipe, found, error);
    profile_free(&profile);
    return ok;
}
