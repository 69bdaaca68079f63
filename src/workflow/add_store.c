/* Another store's runs keep their origins, so shards may overlap and be added in any order. */
#include "workflow/add_shared.h"

#include "base/file.h"
#include "base/path.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/losses.h"
#include "store/maps.h"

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

/* Sets *own to this store's number for the build, or to 0 if it left nothing to know it by. */
static bool add_build(Adder *adder, Store *source, int64_t id, int64_t *own, Error *error)
{
    Bundle bundle = {0};
    bool ok = store_gather_build(source, id, &bundle, error) &&
              store_gather_prior(source, id, &bundle, error) &&
              store_import_maps(adder->store, &bundle, &adder->addition->builds, error);

    *own = 0;
    for (size_t i = 0; ok && i < bundle.builds.count; i++)
        if (bundle.builds.items[i].id == id)
            ok = store_find_import(adder->store, &bundle.builds.items[i], own, error);
    bundle_free(&bundle);
    return ok;
}

static bool copy_losses(Adder *adder, Store *source, const char *origin, Error *error)
{
    Arena arena = {0};
    Losses losses = {0};
    bool ok = store_get_losses(source, &arena, origin, &losses, error) &&
              adder_keep_losses(adder, origin, &losses, error);

    arena_free(&arena);
    return ok;
}

static bool copy_run(Adder *adder, Store *source, Run run, int64_t build, Error *error)
{
    Arena arena = {0};
    ProfileFiles files = {0};
    PackedProfile packed = {0};
    Run stored;
    bool ok = store_find_run(adder->store, &arena, run.origin, &stored, error);

    if (ok && !run_is_later(&run, &stored)) {
        ok = adder_keep_stored(adder, &stored, error);
    } else if (ok) {
        ok = store_get_run_files(source, &arena, run.id, &files, error) &&
             store_get_sketch(source, &arena, run.profile, &packed.sketch, error);
        if (!ok) {
            error_prefix(error, "run %" PRId64 " of %s", run.id, source->folder);
            ok = adder_skip(adder, source->folder, error);
            files.count = 0;
        }
        run.id = stored.id;
        run.build = build;
        run.label = adder->request->label ? adder->request->label : run.label;
        run.host = adder->request->host ? adder->request->host : run.host;
        if (ok && files.count) {
            ++*(stored.id ? &adder->addition->updated : &adder->addition->added);
            ok = store_pack_files(&arena, &files, &packed, error) &&
                 store_put_run(adder->store, &run, &packed, error) &&
                 (!stored.id || store_forget_losses(adder->store, run.origin, error)) &&
                 copy_losses(adder, source, run.origin, error);
        }
    }
    arena_free(&arena);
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
static bool find_build_by_binary(Adder *adder, Store *source, const Run *run, int64_t *own,
                                 Error *error)
{
    Profile profile = {0};
    bool ok = !run->build ? store_find_binary_by_text(adder->store, run->build_id, own, error)
                          : !store_get_profile(source, run->profile, &profile, &(Error){0}) ||
                                store_find_build_of(adder->store, &profile, own, error);

    profile_free(&profile);
    return ok;
}

bool add_store(Adder *adder, Store *source, Error *error)
{
    Runs runs = {0};
    BuildIds mapped = {0};
    Table builds = {0};
    bool ok = store_list_runs(source, &source->arena, (RunFilter){0}, &runs, error) &&
              store_list_mapped(source, &source->arena, &mapped, error) &&
              copy_losses(adder, source, OF_NO_RUN, error);

    /* Their runs may be in another shard. */
    for (size_t i = 0; ok && i < mapped.count; i++)
        ok = find_own_build(adder, source, &builds, mapped.items[i], &(int64_t){0}, error);
    for (size_t i = 0; ok && i < runs.count; i++) {
        const Run *run = &runs.items[i];
        int64_t own = 0;

        ok = find_own_build(adder, source, &builds, run->build, &own, error) &&
             (own || find_build_by_binary(adder, source, run, &own, error)) &&
             copy_run(adder, source, *run, own, error) &&
             adder_pause(adder, i + 1, runs.count, error);
    }
    adder->found_maps = true;
    return ok;
}
