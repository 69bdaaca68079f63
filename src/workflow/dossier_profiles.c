/* A report's profiles, each with its map and its calls, and how they compare. */
#include "workflow/dossier_shared.h"

#include "base/path.h"
#include "format/sources.h"
#include "workflow/merge_runs.h"

static bool find_folders(Store *store, Arena *arena, const Bundle *maps, Program *program,
                         Error *error)
{
    Outputs outputs = {0};
    const char *current;

    for (size_t i = 0; i < maps->builds.count; i++) {
        StoredBuild build;

        if (!store_get_build(store, arena, maps->builds.items[i].id, &build, error))
            return false;
        if (build.id && build.directory && *build.directory)
            words_add_once(arena, &program->folders, build.directory);
        if (maps->builds.items[i].time > program->time)
            program->time = maps->builds.items[i].time;
    }
    if (!path_current(arena, &current, error) ||
        (maps->builds.count && !store_get_outputs(store, arena, &outputs, error)))
        return false;
    words_add_once(arena, &program->folders, current);
    words_add_once(arena, &program->folders, store->home);
    for (size_t i = 0; i < outputs.count; i++)
        words_add_once(arena, &program->object_folders, path_folder(arena, outputs.items[i].path));
    return arena_check(arena, error);
}

static bool find_program(Store *store, Arena *arena, Exhibit *exhibit, Error *error)
{
    Bundle maps = {0};

    exhibit->program = arena_alloc(arena, 1, sizeof(Program));

    bool ok = (exhibit->program || FAIL_MEMORY(error)) &&
              maps_of_profile(store, exhibit->origin == ORIGIN_FILE ? exhibit->name : NULL,
                              &exhibit->profile->profile, &maps, error) &&
              bundle_add_maps(&maps, &exhibit->program->map, error) &&
              find_folders(store, arena, &maps, exhibit->program, error);
    bundle_free(&maps);
    return ok;
}

/* Takes over the profile, if it was made: that is `ok`. */
static bool add_exhibit(Store *store, Dossier *dossier, Exhibit described, bool ok,
                        Profile *profile, Error *error)
{
    Exhibit *exhibit = &dossier->exhibits[dossier->exhibit_count++];

    *exhibit = described;
    if (exhibit_is_part(exhibit))
        exhibit->program = dossier->exhibits[0].program;
    ok = ok && api_adopt_profile(profile, &exhibit->profile, error) &&
         (exhibit->program || find_program(store, &dossier->arena, exhibit, error)) &&
         calls_read(&exhibit->profile->profile, &exhibit->program->map, &exhibit->calls, error);
    profile_free(profile);
    return ok;
}

/* There is one for each name in `compared`. */
static bool measure_distances(Dossier *dossier, const Profile *const *profiles, Error *error)
{
    size_t count = dossier->compared.count;

    dossier->distances = arena_alloc(&dossier->arena, count * count, sizeof(double));
    if (!dossier->distances)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < count; row++) {
        for (size_t column = row + 1; column < count; column++) {
            double *distance = &dossier->distances[row * count + column];

            if (!profile_distance(profiles[row], profiles[column], distance, error))
                return false;
            dossier->distances[column * count + row] = *distance;
        }
    }
    return true;
}

static bool compare_workloads(Dossier *dossier, Error *error)
{
    const Survey *survey = &dossier->survey;
    const Profile **profiles = arena_alloc(&dossier->arena, survey->count, sizeof(Profile *));

    if (!profiles)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < survey->count; i++) {
        profiles[i] = &survey->fleet.workloads.items[i].profile;
        words_add(&dossier->arena, &dossier->compared, survey->portraits[i].name);
    }
    return measure_distances(dossier, profiles, error);
}

static bool go_together(const Exhibit *a, const Exhibit *b, Error *mismatch)
{
    return profile_compatible(&a->profile->profile, a->name, &b->profile->profile, b->name,
                              mismatch);
}

static bool compare_calls(Dossier *dossier, const Exhibit *exhibits, size_t count, Error *error)
{
    for (size_t i = 0; i < count && i < MOST_PARTS; i++) {
        for (size_t j = i + 1; j < count && j < MOST_PARTS; j++) {
            const Calls *calls[] = {&exhibits[i].calls, &exhibits[j].calls};

            if (!calls[0]->sites.count || !calls[1]->sites.count ||
                !go_together(&exhibits[i], &exhibits[j], &(Error){0}))
                continue;

            CallPair *pair = ARRAY_ADD(&dossier->arena, &dossier->call_pairs);
            if (!pair)
                return FAIL_MEMORY(error);
            *pair = (CallPair){.exhibits = {&exhibits[i], &exhibits[j]}};
            if (!calls_compare(calls, &pair->comparison, error))
                return false;
        }
    }
    return true;
}

/* Those that go with the first are taken for workloads. */
static bool compare_files(Store *store, Dossier *dossier, Error *error)
{
    ReadProfile alike[MOST_PROFILES];
    const Exhibit *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < dossier->exhibit_count; i++) {
        const Exhibit *exhibit = &dossier->exhibits[i];
        Error reason;

        error_set(&reason, ERROR_FAILED, "it has no counts");
        if (profile_weight(&exhibit->profile->profile) &&
            (!first || go_together(first, exhibit, &reason))) {
            first = first ? first : exhibit;
            alike[count++] = (ReadProfile){&exhibit->profile->profile, exhibit->name};
        } else {
            dossier_note(dossier,
                         arena_format(&dossier->arena, "%s is not compared with the others: %s",
                                      exhibit->name, reason.message));
        }
    }
    return (count < 2 || (survey_of_profiles(store, alike, count, &dossier->survey, error) &&
                          compare_workloads(dossier, error))) &&
           compare_calls(dossier, dossier->exhibits, dossier->exhibit_count, error);
}

bool dossier_add_files(Store *store, Dossier *dossier, const Words *paths, Error *error)
{
    if (paths->count > MOST_PROFILES)
        return FAIL_USAGE(error,
                          "a report shows up to %d profiles, not %zu; name their folder to see "
                          "their sum, or `hone add` them and report the store",
                          MOST_PROFILES, paths->count);
    for (size_t i = 0; i < paths->count; i++) {
        Profile profile = {0};
        bool loaded = profile_load(paths->items[i], dossier->request->progress, &profile, error);

        if (!add_exhibit(store, dossier, (Exhibit){paths->items[i], .origin = ORIGIN_FILE}, loaded,
                         &profile, error))
            return false;
    }
    return paths->count < 2 || compare_files(store, dossier, error);
}

/* The survey's own profiles will not do: their runs are weighted, and the blend is sharpened. */
static bool add_sum(Store *store, Dossier *dossier, Exhibit described, MergeRequest request,
                    Error *error)
{
    Merging merging = {0};
    Profile sum = {0};

    request.method = MERGE_SUM;
    request.as_sampled = true;

    bool ok =
        merge_runs(store, &request, &sum, &merging, error) &&
        (merging.onto == dossier->survey.fleet.onto ||
         carry_across_builds(store, (ReadProfile){&sum, NULL},
                             (ReadProfile){&dossier->survey.blend, NULL}, &merging.shares, error));
    described.runs = merging.runs;
    described.carried = merging.shares.carried > 0 || merging.shares.lost > 0;
    return add_exhibit(store, dossier, described, ok, &sum, error);
}

static bool add_workload(Store *store, Dossier *dossier, size_t index, Error *error)
{
    const Fleet *fleet = &dossier->survey.fleet;
    const Cluster *workload = &fleet->workloads.items[index];
    Table ids = {0};

    for (size_t i = 0; i < workload->members.count; i++) {
        const Sitting *sitting = &fleet->sittings[workload->members.items[i]];

        for (size_t j = 0; j < sitting->count; j++)
            if (!table_add(&dossier->arena, &ids, (uint64_t)sitting->runs[j].id, 0))
                return FAIL_MEMORY(error);
    }
    return add_sum(store, dossier,
                   (Exhibit){dossier->survey.portraits[index].name, .origin = ORIGIN_WORKLOAD},
                   (MergeRequest){.only = &ids}, error);
}

static bool add_workloads(Store *store, Dossier *dossier, Error *error)
{
    for (size_t i = 0; i < dossier->survey.count && i < MOST_PARTS; i++)
        if (!add_workload(store, dossier, i, error))
            return false;
    return compare_workloads(dossier, error);
}

/* Runs that are alike enough to be one workload may still differ by label. */
static bool add_labels(Store *store, Dossier *dossier, Error *error)
{
    const Fleet *fleet = &dossier->survey.fleet;
    const Cluster *workload = fleet->workloads.items;
    const Profile *profiles[MOST_PARTS];
    Words labels = {0};

    for (size_t i = 0; i < workload->members.count && labels.count < MOST_PARTS; i++)
        if (fleet->members[workload->members.items[i]].label)
            words_add_once(&dossier->arena, &labels,
                           fleet->members[workload->members.items[i]].label);
    if (labels.count < 2)
        return true;
    words_sort(&labels);
    for (size_t i = 0; i < labels.count; i++) {
        if (!add_sum(store, dossier, (Exhibit){labels.items[i], .origin = ORIGIN_LABEL},
                     (MergeRequest){.filter.label = labels.items[i]}, error))
            return false;
        profiles[i] = &dossier->exhibits[dossier->exhibit_count - 1].profile->profile;
    }
    dossier->compared = labels;
    return measure_distances(dossier, profiles, error);
}

static bool add_applied(Store *store, Dossier *dossier, Error *error)
{
    const StoredBuild *build = &dossier->applied.build;
    Exhibit described = {build->profile_name ? build->profile_name : "trained",
                         .origin = ORIGIN_APPLIED};
    Profile profile = {0};
    bool loaded = store_get_profile(store, build->profile, &profile, error);

    return add_exhibit(store, dossier, described, loaded, &profile, error);
}

bool dossier_add_stored_profiles(Store *store, Dossier *dossier, Error *error)
{
    Survey *survey = &dossier->survey;
    bool has_counts = false;

    for (size_t i = 0; i < dossier->runs.count; i++)
        has_counts |= dossier->runs.items[i].weight > 0;
    if (dossier->runs.count && !has_counts)
        dossier_note(dossier,
                     "the store's runs have no counts; collect for longer, and under load");
    if (!has_counts)
        return !dossier->applied.build.id || add_applied(store, dossier, error);
    dossier->merging =
        (MergeRequest){.method = USUAL_METHOD, .progress = dossier->request->progress};
    return survey_make(store, &dossier->merging, survey, error) &&
           survey_find_drift(store, survey, error) &&
           add_sum(store, dossier, (Exhibit){"all runs", .origin = ORIGIN_RUNS}, (MergeRequest){0},
                   error) &&
           (survey->count > 1 ? add_workloads(store, dossier, error)
                              : add_labels(store, dossier, error)) &&
           compare_calls(dossier, dossier->exhibits + 1, dossier->exhibit_count - 1, error);
}
