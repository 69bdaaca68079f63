#include "workflow/recipe.h"

#include "base/file.h"
#include "base/path.h"
#include "format/sources.h"
#include "store/maps.h"
#include "toolchain/stamp.h"

#include <unistd.h>

/* BOLT writes a server's counts once in a second. */
static const double linger_seconds = 1.5;

static bool count_workloads(Workshop *workshop, const char *folder, Error *error)
{
    Trials *trials = &workshop->trials;
    /* What the build itself ran is no training. */
    bool ok = bolt_take_runs(folder, false, error);

    trials->linger = linger_seconds;
    for (size_t i = 0; ok && i < workshop->request->runs.count; i++) {
        Child command = trials_command(trials, workshop->arena, i, "bolt-instrumented");
        ChildResult ended;

        progress_tell(workshop->progress, PROGRESS_STEP, "Training: %s", command.argv[2]);
        command.timeout = trials_patience(trials, i);
        ok = child_run(&command, &ended, error) && bolt_take_runs(folder, true, error);
        if (ok &&
            !trials_require_success(trials, i, &command, &ended, "BOLT-instrumented", error)) {
            error_append(error,
                         "\nIf the build command strips the program, leave that to packaging.");
            ok = false;
        }
    }
    trials->linger = 0;
    return ok;
}

static bool explain_no_layouts(const Build *counting, Error *error)
{
    if (!counting->layouts.count)
        return FAIL(error, "the workloads left no counts; BOLT writes them only when a program "
                           "calls exit() or returns from main()");
    return FAIL(error, "%s: %s", counting->layouts.items[0].path,
                counting->layouts.items[0].reason);
}

bool recipe_learn_layouts(Workshop *workshop, Variant *variant, Error *error)
{
    BuildRequest request = workshop_request(workshop, variant);
    Build counting = {0};

    request.bolt_counts = path_join(workshop->arena, workshop->scratch, "bolt-counts");
    request.bolt_watches = workshop->request->server.command;
    progress_tell(workshop->progress, PROGRESS_STEP, "Building with BOLT's instrumentation");

    bool ok =
        folder_create(request.bolt_counts, error) &&
        workshop_build(workshop, "bolt-instrumented", request, &counting, NULL, error) &&
        count_workloads(workshop, request.bolt_counts, error) &&
        bolt_plan(workshop->arena, &workshop->bolt, request.bolt_counts, &variant->recipe, error) &&
        (variant->recipe.layouts.count || explain_no_layouts(&counting, error));
    for (size_t i = 0; ok && i < counting.layouts.count; i++)
        progress_tell(workshop->progress, PROGRESS_WARNING, "BOLT left out %s: %s",
                      counting.layouts.items[i].path, counting.layouts.items[i].reason);
    build_free(&counting);
    if (ok || error->code != ERROR_FAILED)
        return ok;
    progress_tell(workshop->progress, PROGRESS_WARNING, "going on without BOLT: %s",
                  error->message);
    variant->dropped = "its training failed";
    return !workshop->broken || workshop_mend(workshop, error);
}

static bool write_recipe(Workshop *workshop, const Variant *variant, const char *path, Error *error)
{
    Bundle bundle = {.recipe = variant->recipe};

    if (variant->recipe_path)
        return bundle_save(&workshop->taken, path, error);

    bool ok = profile_encode(&bundle.arena, &workshop->profile, &(ProfileTarget){.kept = true},
                             &bundle.counts, error) &&
              store_gather_maps(workshop->store, &workshop->profile, &bundle, error) &&
              bundle_save(&bundle, path, error);
    bundle_free(&bundle);
    return ok;
}

bool recipe_save(Workshop *workshop, Error *error)
{
    Optimization *result = workshop->result;
    const Variant *kept = &result->variants[result->kept];
    const char *path = path_join(workshop->arena, workshop->store->folder, RECIPE_NAME);
    const char *output = workshop->request->output;

    if (result->kept == VARIANT_PLAIN) {
        if (output)
            progress_tell(workshop->progress, PROGRESS_WARNING,
                          "%s is not written, as the plain build needs no recipe", output);
        unlink(path);
        return true;
    }
    if (!write_recipe(workshop, kept, path, error))
        return false;
    result->recipe_path = path;
    if (output && write_recipe(workshop, kept, output, error))
        result->recipe_path = output;
    else if (output)
        progress_tell(workshop->progress, PROGRESS_WARNING, "%s; the recipe is in %s",
                      error->message, path);
    return true;
}

bool recipe_save_undecided(Workshop *workshop, Error *error)
{
    for (int kind = VARIANT_PGO; kind < VARIANT_COUNT; kind++) {
        Variant *variant = &workshop->result->variants[kind];

        if (!variant->undecided || variant->recipe_path)
            continue;

        const char *path =
            arena_format(workshop->arena, "%s/%s" BUNDLE_SUFFIX, workshop->scratch, variant->name);
        if (!arena_check(workshop->arena, error) || !write_recipe(workshop, variant, path, error))
            return false;
        variant->recipe_path = path;
    }
    return true;
}

bool recipe_take(Workshop *workshop, Variant *variant, Error *error)
{
    const Recipe *recipe = &workshop->taken.recipe;

    if (!bundle_load(variant->recipe_path, &workshop->taken, error) ||
        !profile_load(variant->recipe_path, workshop->progress, &workshop->profile, error))
        return false;
    variant->recipe = *recipe;
    if (!recipe->layouts.count)
        return true;
    return bolt_find(workshop->arena, recipe->bolt_release, &workshop->bolt, error) &&
           (workshop->bolt.program || FAIL(error, "%s needs llvm-bolt; on Debian, install bolt-%d",
                                           variant->name, recipe->bolt_release));
}

bool recipe_add_to(Store *store, const Profile *profile, const Progress *progress, Bundle *bundle,
                   Error *error)
{
    const char *path = path_join(&bundle->arena, store->folder, RECIPE_NAME);
    Bundle saved = {0};
    Profile trained = {0};
    Digest then, now;

    if (!file_exists(path))
        return true;

    bool ok = bundle_load(path, &saved, error) && profile_load(path, NULL, &trained, error) &&
              stamp_digest_profile(&trained, &then, error) &&
              stamp_digest_profile(profile, &now, error);
    if (ok && digest_equal(&then, &now))
        bundle->recipe = saved.recipe;
    else if (ok)
        bundle->recipe.lto = saved.recipe.lto;
    if (ok && saved.recipe.layouts.count > bundle->recipe.layouts.count)
        progress_tell(progress, PROGRESS_NOTE,
                      "BOLT's layout is left out, as it would undo what these runs add to the "
                      "training; %s still has it",
                      path_shorten(store->home, path));
    arena_absorb(&bundle->arena, &saved.arena);
    profile_free(&trained);
    return ok;
}
