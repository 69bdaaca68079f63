#include "workflow/merge_runs.h"

#include "store/ingredients.h"
#include "workflow/add.h"
#include "workflow/code_versions.h"

static Merging describe(const Fleet *fleet)
{
    Merging merging = {.method = fleet->request->method,
                       .runs = fleet->runs,
                       .idle = fleet->idle,
                       .conflicts = fleet->conflicts.count,
                       .onto = fleet->onto,
                       .other_builds = fleet->other_builds,
                       .shares = fleet->shares};

    for (size_t i = 0; i < fleet->workloads.count; i++) {
        const Cluster *workload = &fleet->workloads.items[i];

        merging.workloads += !workload->is_outliers;
        merging.outliers += workload->is_outliers ? workload->members.count : 0;
    }
    return merging;
}

/* Runs without counts are left out, as only some methods take them. */
static bool list_ingredients(Store *store, const Fleet *fleet, Profile *total, Error *error)
{
    bool ok = true;

    total->ingredients = (Ingredients){0};
    for (size_t i = 0; i < fleet->workloads.count; i++) {
        const Cluster *workload = &fleet->workloads.items[i];

        for (size_t j = 0; j < workload->members.count; j++) {
            const Sitting *sitting = &fleet->sittings[workload->members.items[j]];

            for (const Run *run = sitting->runs; ok && run < sitting->runs + sitting->count; run++)
                ok = run->weight == 0 || store_get_ingredients(store, &total->arena, run->id,
                                                               &total->ingredients, error);
        }
    }
    return ok;
}

bool merge_runs(Store *store, const MergeRequest *request, Profile *total, Merging *merging,
                Error *error)
{
    Survey survey = {0};
    bool ok = survey_make(store, request, &survey, error) &&
              list_ingredients(store, &survey.fleet, &survey.blend, error) &&
              (!request->workloads || versions_bundle(&survey, request->workloads, error));

    if (ok) {
        *merging = describe(&survey.fleet);
        *total = survey.blend;
        survey.blend = (Profile){0};
    }
    survey_free(&survey);
    return ok && (request->as_sampled ||
                  rectify_stored_sum(store, request->progress, total, &merging->repair, error));
}

/* A new store numbers its runs from 1, so `weights` is indexed by their ids. */
static bool add_input(Store *scratch, const WeightedPath *input, bool is_weighted, bool skip_bad,
                      const Progress *progress, Buffer *weights, size_t *skipped, Error *error)
{
    Words paths = {0};
    Addition addition;

    words_add(&scratch->arena, &paths, input->path);

    bool ok = add_profiles(scratch, &scratch->arena, &paths,
                           &(AddRequest){.copy_number = BUFFER_COUNT(weights, double),
                                         .is_weighted = is_weighted,
                                         .notes = progress,
                                         .progress = skip_bad ? progress : NULL},
                           &addition, error);
    losses_tell(&addition.losses, progress);
    for (size_t i = 0; i < addition.added; i++)
        buffer_add(weights, &input->weight, sizeof input->weight);
    *skipped += addition.skipped.count;
    if (addition.skipped.count && !skip_bad)
        return FAIL(error, "%s; --skip-bad leaves it out", addition.skipped.items[0].reason);
    return (ok || (addition.skipped.count && !addition.added)) &&
           (!weights->exhausted || FAIL_MEMORY(error));
}

bool merge_files_as_runs(Store *store, const WeightedPaths *inputs, bool skip_bad,
                         const MergeRequest *request, Profile *total, Merging *merging,
                         size_t *skipped, Error *error)
{
    MergeRequest of_files = *request;
    Store scratch = {0};
    Buffer weights = {0};
    Table named = {0}, repeated = {0};
    bool ok = store_open_scratch(&scratch, error);

    buffer_zeros(&weights, sizeof(double));
    for (size_t i = 0; i < inputs->count; i++) {
        uint64_t key = digest_name(inputs->items[i].path);

        table_add_once(&scratch.arena, table_has(&named, key) ? &repeated : &named, key, i);
    }
    /* Those with weights come last, so that none of the others is taken for a part of them. To name
     * a file twice is to give it a weight. */
    for (int last = 0; last < 2; last++) {
        for (const WeightedPath *input = inputs->items; ok && input < inputs->items + inputs->count;
             input++) {
            bool is_weighted = input->weight != 1 || table_has(&repeated, digest_name(input->path));

            ok = is_weighted != last || add_input(&scratch, input, is_weighted, skip_bad,
                                                  request->progress, &weights, skipped, error);
        }
    }
    of_files.run_weights = BUFFER_ITEMS(&weights, double);
    of_files.maps = store;
    of_files.as_sampled = of_files.one_kind = true;
    ok = ok && (BUFFER_COUNT(&weights, double) > 1 || FAIL(error, "no profile could be read")) &&
         merge_runs(&scratch, &of_files, total, merging, error);
    buffer_free(&weights);
    store_close(&scratch);
    return ok;
}
