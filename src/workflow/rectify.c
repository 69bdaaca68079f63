#include "workflow/rectify.h"

#include "abi/notes.h"
#include "abi/spool.h"
#include "base/file.h"
#include "format/elf.h"
#include "format/gcc.h"
#include "format/llvm_map.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "workflow/versions.h"

#include <inttypes.h>

bool maps_from_store(Store *store, const Profile *sample, const Profile *prior, ProgramMap *map,
                     Error *error)
{
    Bundle maps = {0};
    bool ok = store_gather_maps(store, sample, &maps, error) &&
              store_gather_maps(store, prior, &maps, error) && bundle_add_maps(&maps, map, error);

    bundle_free(&maps);
    return ok;
}

static bool add_bundle(const char *path, ProgramMap *map, Error *error)
{
    Bundle bundle = {0};
    bool ok = bundle_load(path, &bundle, error) &&
              (bundle_add_maps(&bundle, map, error) || FAIL_IN(error, "%s", path));

    bundle_free(&bundle);
    return ok;
}

static bool add_map_file(const char *path, ProgramMap *map, Error *error)
{
    Bytes bytes;
    ElfFile elf;

    if (!file_read(&map->arena, path, &bytes, error))
        return false;
    if (gcno_recognize(bytes))
        return gcno_read(bytes, map, error) || FAIL_IN(error, "%s", path);
    if (elf_recognize(bytes) && !elf_read(&map->arena, bytes, &elf, error))
        return FAIL_IN(error, "%s", path);

    const ElfSection *section = elf_recognize(bytes) ? elf_find_section(&elf, MAP_SECTION) : NULL;
    if (!section)
        return FAIL(error,
                    "%s holds no program map; name a .gcno, or a binary from `hone build "
                    "--instrument` or `--sample`",
                    path);
    return llvm_map_read(section->contents, map, error) || FAIL_IN(error, "%s", path);
}

bool maps_from_path(const char *path, ProgramMap *map, Error *error)
{
    Words paths = {0};

    if (bundle_is_file(path))
        return add_bundle(path, map, error);
    if (!file_is_folder(path))
        return add_map_file(path, map, error);

    bool ok = folder_list(&map->arena, path, (FolderFilter){.lenient = true}, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = !text_ends_with(paths.items[i], GCNO_SUFFIX) ||
             add_map_file(paths.items[i], map, error);
    return ok;
}

/* The newest of the builds whose binaries ran that had a profile. Its id is 0 if there is none. */
static bool find_optimized_build(Store *store, const Profile *sum, StoredBuild *newest,
                                 Error *error)
{
    *newest = (StoredBuild){0};
    for (size_t i = 0; i < sum->binary_ids.count; i++) {
        StoredBuild build;
        int64_t id;

        if (!store_find_binary(store, sum->binary_ids.items[i], &id, error) ||
            !store_get_build(store, &store->arena, id, &build, error))
            return false;
        if (build.profile && build.id > newest->id)
            *newest = build;
    }
    return true;
}

bool rectify_stored_sum(Store *store, const Progress *progress, Profile *sum, Repair *repair,
                        Error *error)
{
    StoredBuild build;

    if (!sum->sampling.bursts || sum->sampling.least_rate >= SPOOL_FULL_RATE)
        return true;
    if (!find_optimized_build(store, sum, &build, error))
        return false;
    if (!build.id) {
        progress_tell(
            progress, PROGRESS_NOTE,
            "the %" PRIu64 " bursts are not repaired, as the store has "
            "no profile that their binary was built from, which is usual in a first round; "
            "`hone rectify` takes any earlier one",
            sum->sampling.bursts);
        return true;
    }

    Profile prior = {0};
    ProgramMap map = {0};
    RectifyRequest request = {
        .map = &map,
        .sample_name = "the sum of the runs",
        .prior_name = arena_format(&store->arena, "the profile of build %" PRId64, build.id)};
    bool ok = store_get_profile(store, build.profile, &prior, error) &&
              carry_across_builds(store, (ReadProfile){&prior, NULL}, (ReadProfile){sum, NULL},
                                  &(CarryShares){0}, error) &&
              maps_from_store(store, sum, &prior, &map, error) &&
              profile_rectify(sum, &prior, &request, &repair->result, error);

    if (ok) {
        repair->prior_name = request.prior_name;
    } else if (error->code == ERROR_MISMATCH) {
        progress_tell(progress, PROGRESS_WARNING, "the samples are not repaired: %s",
                      error->message);
        ok = true;
    }
    program_map_free(&map);
    profile_free(&prior);
    return ok;
}
