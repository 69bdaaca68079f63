/* The runs of each build are added up first, so that each build is carried once. */
#include "workflow/merge_runs.h"

#include "base/child.h"
#include "store/builds.h"

#include <inttypes.h>

typedef struct {
    Store *store;
    const MergeRequest *request;
    Merging *merging;
    Profile model; /* the runs of the build that all go onto */
    Bundle model_maps;
    Sum sum;
    size_t left_out, superseded;
    Error mismatch;
} Merger;

/* All must be of the kind of `model`, or if that is empty, of the kind of the first. */
static bool sum_build(Merger *merger, const Run *runs, size_t count, Profile *total, size_t *summed,
                      Error *error)
{
    Store *store = merger->store;
    const char *model_name = arena_format(&store->arena, "build %" PRId64, merger->merging->onto);
    Sum sum = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        Profile one = {0};
        const char *input = arena_format(&store->arena, "run %" PRId64, runs[i].id);

        ok = store_get_profile(store, runs[i].profile, &one, error) && interrupts_check(error);
        if (ok && profile_compatible(&merger->model, model_name, &one, input, &merger->mismatch) &&
            profile_compatible(&sum.head, sum.first_input, &one, input, &merger->mismatch)) {
            /* Programs of one LLVM build may each have their own version of a function. */
            ok = one.kind == PROFILE_GCC
                     ? sum_add_older(&sum, &one, input, &merger->superseded, error)
                     : sum_add_profile(&sum, &one, input, WEIGHT_ONE, error);
            ++*summed;
        }
        profile_free(&one);
    }
    ok = ok && sum_finish(&sum, merger->request->progress, total, error);
    sum_free(&sum);
    return ok;
}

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
static bool model_from_maps(Merger *merger, Error *error)
{
    int64_t onto = merger->merging->onto;
    Profile *model = &merger->model;
    ProgramMap map = {0};
    bool ok = gather_maps_of_build(merger->store, onto, &merger->model_maps, error) &&
              bundle_add_maps(&merger->model_maps, &map, error) &&
              ((map.functions.count && map.functions.items[0].by_llvm) ||
               FAIL(error,
                    "build %" PRId64 " has no runs, and GCC's notes alone do not say what its "
                    "counts look like; run it once with `hone run`",
                    onto));

    if (ok) {
        const BundledBuild *build = &merger->model_maps.builds.items[0];

        model->kind = PROFILE_LLVM_IR;
        model->traits = map.functions.items[0].traits;
        profile_set_provenance(model, &build->provenance);
        for (size_t i = 0; i < build->binaries.count; i++)
            profile_add_binary_id(model, build->binaries.items[i].id);
    }
    program_map_free(&map);
    return ok && arena_check(&model->arena, error);
}

/* For a build none of whose runs were selected. */
static bool model_from_store(Merger *merger, Error *error)
{
    Runs runs = {0};

    if (!store_list_runs(merger->store, &merger->store->arena,
                         (RunFilter){.build = merger->merging->onto}, &runs, error))
        return false;
    return runs.count
               ? sum_build(merger, runs.items, runs.count, &merger->model, &(size_t){0}, error)
               : model_from_maps(merger, error);
}

static bool add_other_build(Merger *merger, const Run *runs, size_t count, Error *error)
{
    Merging *merging = merger->merging;
    Profile total = {0};
    Bundle maps = {0};
    size_t summed = 0;
    bool ok = sum_build(merger, runs, count, &total, &summed, error);

    if (ok && summed)
        ok = (!runs->build || store_gather_maps(merger->store, &total, &maps, error)) &&
             carry_onto_maps(&total, &maps, &merger->model, &merger->model_maps, true,
                             &merging->shares, error) &&
             sum_add_older(&merger->sum, &total, "an older build", &merger->superseded, error);
    merging->runs += summed;
    merging->other_builds += summed > 0;
    bundle_free(&maps);
    profile_free(&total);
    return ok;
}

static size_t count_of_build(const Run *first, const Run *end)
{
    const Run *last = first;

    while (last < end && last->build == first->build)
        last++;
    return (size_t)(last - first);
}

static bool sum_builds(Merger *merger, const Runs *runs, Profile *total, Error *error)
{
    Merging *merging = merger->merging;
    const Run *end = runs->items + runs->count, *own = runs->items;

    while (own < end && own->build != merging->onto)
        own++;

    size_t own_count = count_of_build(own, end);
    if (own_count == runs->count)
        return sum_build(merger, own, own_count, total, &merging->runs, error);

    bool ok = own_count
                  ? sum_build(merger, own, own_count, &merger->model, &merging->runs, error) &&
                        sum_add_profile(&merger->sum, &merger->model, "the runs", WEIGHT_ONE, error)
                  : model_from_store(merger, error);
    ok = ok && (merger->model_maps.builds.count ||
                store_gather_maps(merger->store, &merger->model, &merger->model_maps, error));
    for (const Run *run = runs->items; ok && run < end; run += count_of_build(run, end))
        ok = run == own || add_other_build(merger, run, count_of_build(run, end), error);
    return ok && (merging->runs || FAIL(error, "%s", merger->mismatch.message)) &&
           sum_finish(&merger->sum, merger->request->progress, total, error);
}

static void warn(const Merger *merger, size_t selected)
{
    size_t left_out = selected - merger->merging->runs;

    if (left_out)
        progress_tell(merger->request->progress, PROGRESS_WARNING, "left out %zu older run%s: %s",
                      left_out, plural(left_out), merger->mismatch.message);
    if (merger->superseded)
        progress_tell(
            merger->request->progress, PROGRESS_WARNING,
            "left out %zu record%s from older builds, of functions that have changed since",
            merger->superseded, plural(merger->superseded));
}

bool merge_runs(Store *store, const MergeRequest *request, Profile *total, Merging *merging,
                Error *error)
{
    Merger merger = {.store = store, .request = request, .merging = merging};
    RunFilter filter = request->filter;
    Runs runs = {0};

    *merging = (Merging){0};
    filter.by_build = true;
    if (!store_list_runs(store, &store->arena, filter, &runs, error))
        return false;
    if (!runs.count)
        return FAIL(error, "the store in %s has no %s", store->folder,
                    filter.build || filter.label
                        ? "such runs; `hone list` shows those it has"
                        : "runs; use `hone build --instrument -- CMD` and then `hone run -- CMD`, "
                          "or `hone add PATH`, or name the profiles to merge");
    merging->onto = request->onto ? request->onto : runs.items[0].build;

    bool ok = sum_builds(&merger, &runs, total, error);
    if (ok)
        warn(&merger, runs.count);
    sum_free(&merger.sum);
    bundle_free(&merger.model_maps);
    profile_free(&merger.model);
    return ok && (request->as_sampled ||
                  rectify_stored_sum(store, request->progress, total, &merging->repair, error));
}
