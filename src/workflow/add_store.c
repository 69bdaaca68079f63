/* Another store's runs keep their origins, so shards may overlap and be added in any order.
 * Each profile is read as a file would be, and what a run's row says of it is worked out anew. */
#include "workflow/add_shared.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/ingredients.h"
#include "store/losses.h"
#include "toolchain/adopt.h"

#include <inttypes.h>

const char *add_find_store(Arena *arena, const char *path)
{
    const char *folders[] = {text_equal(path_name(path), STORE_FILE) ? path_folder(arena, path)
                                                                     : path,
                             path_join(arena, path, STORE_FOLDER)};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (file_exists(path_join(arena, folders[i], STORE_FILE)))
            return folders[i];
    return NULL;
}

/* For the list of what was skipped, which outlives the source. */
static const char *folder_of(Adder *adder, const Store *source)
{
    return arena_text(adder->arena, source->folder);
}

/* Sets *own to this store's number for the build, or to 0 if it left nothing to know it by. */
static bool add_build(Adder *adder, Store *source, int64_t id, int64_t *own, Error *error)
{
    Bundle bundle = {0};
    bool sound = store_gather_build(source, id, &bundle, error) &&
                 store_gather_prior(source, id, &bundle, error) && adopt_check(&bundle, error);

    if (!sound)
        error_prefix(error, "build %" PRId64 " of %s", id, source->folder);

    bool ok = sound ? store_import_maps(adder->store, &bundle, &adder->addition->builds, error)
                    : adder_skip(adder, folder_of(adder, source), error);
    *own = 0;
    for (size_t i = 0; ok && sound && i < bundle.builds.count; i++)
        if (bundle.builds.items[i].id == id)
            ok = store_find_import(adder->store, &bundle.builds.items[i], own, error);
    bundle_free(&bundle);
    return ok;
}

/* `builds` has this store's number for each of the source's that was added. */
static bool find_own_build(Adder *adder, Store *source, Table *builds, int64_t id, int64_t *own,
                           Error *error)
{
    size_t known = 0;

    if (id && !table_find(builds, (uint64_t)id, &known))
        return add_build(adder, source, id, own, error) &&
               (table_add(&source->arena, builds, (uint64_t)id, (size_t)*own) ||
                FAIL_MEMORY(error));
    *own = (int64_t)known;
    return true;
}

/* A later build takes over the binaries that it links again to the same bytes. */
static bool find_build_by_binary(Adder *adder, Arrival *arrival, bool had_build, Error *error)
{
    Run *run = &arrival->run;

    return had_build ? store_find_build_of(adder->store, &arrival->profile, &run->build, error)
                     : store_find_binary_by_text(adder->store, run->build_id, &run->build, error);
}

/* As Hone stores a run: one indexed file, or a .gcda for each object. */
static bool has_stored_form(const ProfileFiles *files, const Profile *profile)
{
    if (profile->kind != PROFILE_GCC)
        return files->count == 1 && llvm_indexed_recognize(files->items[0].counts);
    for (size_t i = 0; i < files->count; i++)
        if (!gcda_recognize(files->items[i].counts))
            return false;
    return files->count == profile->units.count;
}

/* *present is false if the run has been pruned since it was listed. */
static bool read_run(Store *source, Arrival *arrival, bool *present, Error *error)
{
    Arena *arena = &arrival->arena;
    Profile *profile = &arrival->profile;
    ProfileFiles files = {0};
    bool ok = store_get_run_files(source, arena, arrival->run.id, &files, error) &&
              adopt_read_counts(&files, profile, error);

    *present = files.count;
    /* Writing them again would take longer than all the rest. */
    if (ok && has_stored_form(&files, profile))
        arrival->files = files;
    profile->ingredients = (Ingredients){0};
    return ok &&
           store_get_ingredients(source, &profile->arena, arrival->run.id, &profile->ingredients,
                                 error) &&
           store_get_losses(source, arena, arrival->run.origin, &arrival->losses, error);
}

static bool copy_run(Adder *adder, Store *source, Table *builds, Arrival *arrival, Error *error)
{
    Run *run = &arrival->run;
    int64_t build = run->build;
    bool present;

    if (!find_own_build(adder, source, builds, build, &run->build, error) ||
        !adder_find_stored(adder, arrival, error))
        return false;
    if (!run_is_later(run, &arrival->stored))
        return adder_keep_stored(adder, &arrival->stored, error);
    arrival->source.path =
        arena_format(&arrival->arena, "run %" PRId64 " of %s", run->id, source->folder);
    if (!read_run(source, arrival, &present, error)) {
        error_prefix(error, "%s", arrival->source.path);
        return adder_skip(adder, arrival->listed, error);
    }
    return !present || ((run->build || find_build_by_binary(adder, arrival, build, error)) &&
                        adder_submit(adder, arrival, error));
}

bool add_store(Adder *adder, Store *source, Error *error)
{
    const char *folder = folder_of(adder, source);
    Arena *arena = &source->arena;
    Runs runs = {0};
    BuildIds mapped = {0};
    Losses losses = {0};
    Table builds = {0};
    size_t skipped = adder->addition->skipped.count;

    if (!store_list_runs(source, arena, (RunFilter){.with_covered = true}, &runs, error) ||
        !store_list_mapped(source, arena, &mapped, error) ||
        !store_get_losses(source, arena, OF_NO_RUN, &losses, error))
        return adder_skip(adder, folder, error);

    bool ok = adder_keep_losses(adder, OF_NO_RUN, &losses, error);
    /* Their runs may be in another shard. */
    for (size_t i = 0; ok && i < mapped.count; i++)
        ok = find_own_build(adder, source, &builds, mapped.items[i], &(int64_t){0}, error);
    for (size_t i = 0; ok && i < runs.count; i++) {
        Arrival arrival = {.run = runs.items[i], .listed = folder};

        ok = copy_run(adder, source, &builds, &arrival, error) &&
             adder_pause(adder, i + 1, runs.count, error);
        arrival_free(&arrival);
    }
    adder->found_maps |= !runs.count && adder->addition->skipped.count == skipped;
    /* The last run's texts belong to the source. */
    return ok && adder_flush(adder, error);
}
