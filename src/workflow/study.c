#include "workflow/study.h"

#include "analysis/compare.h"
#include "analysis/uniform.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/collect.h"
#include "workflow/rectify.h"
#include "workflow/study_journal.h"
#include "workflow/workshop.h"

#include <inttypes.h>

typedef struct {
    Workshop workshop;
    Journal journal;
    const StudyRequest *request;
    Study *study;
    Profile exact, training;
    ProgramMap map;
    size_t timings, timings_in_all;
} Experiment;

const char *sampling_way_name(SamplingWay way)
{
    return way == SAMPLED_IN_BURSTS ? "bursty" : "uniform";
}

static const char *sample_name(const Experiment *experiment, SamplingWay way, double rate)
{
    Arena *arena = experiment->workshop.arena;
    const char *name = arena_format(arena, "%s-%g", sampling_way_name(way), rate);

    return way == SAMPLED_IN_BURSTS
               ? name
               : arena_format(arena, "%s-seed-%" PRIu64, name, experiment->request->seed);
}

static bool require_clang(const Experiment *experiment, Error *error)
{
    const char *compiler =
        experiment->study->builds.variants[VARIANT_PLAIN].build.provenance.compiler;

    return (compiler && text_starts_with(compiler, "clang")) ||
           FAIL(error,
                "a study needs Clang 19 or 22, which can sample, and this build uses %s; "
                "set CC and CXX",
                compiler ? compiler : "another compiler");
}

static bool count_workloads(Experiment *experiment, const char *name, size_t first, size_t count,
                            Error *error)
{
    Workshop *workshop = &experiment->workshop;
    Profile profile = {0};
    Sum sum = {0};
    bool ok = true;

    for (size_t i = first; ok && i < first + count; i++)
        ok = workshop_count(workshop, i, &sum, error);
    ok = ok && sum_finish(&sum, workshop->progress, &profile, error) &&
         journal_put_profile(&experiment->journal, name, &profile, error);
    sum_free(&sum);
    profile_free(&profile);
    return ok;
}

static bool take_exact_profiles(Experiment *experiment, Error *error)
{
    Workshop *workshop = &experiment->workshop;
    const OptimizeRequest *project = workshop->request;
    Journal *journal = &experiment->journal;
    Build build = {0};
    bool ok = true;

    if (!journal_has_profile(journal, "exact") || !journal_has_profile(journal, "training")) {
        progress_tell(workshop->progress, PROGRESS_STEP, "Building with instrumentation");
        ok = workshop_build(workshop, "instrumented", (BuildRequest){.mode = MODE_INSTRUMENT},
                            &build, NULL, error) &&
             count_workloads(experiment, "exact", 0, project->runs.count, error) &&
             count_workloads(experiment, "training", project->runs.count, project->checks.count,
                             error);
        build_free(&build);
    }
    return ok && workshop_check_swapping(workshop, error) &&
           journal_get_profile(journal, "exact", &experiment->exact, error) &&
           journal_get_profile(journal, "training", &experiment->training, error) &&
           maps_from_store(workshop->store, &experiment->exact, &experiment->training,
                           &experiment->map, error);
}

static bool take_bursts_at(Experiment *experiment, double rate, const char *name, Error *error)
{
    Workshop *workshop = &experiment->workshop;
    const char *const *settings =
        LIST("HONE_SAMPLE=on", arena_format(workshop->arena, "HONE_SAMPLE_RATE=%.9f", rate));
    Profile profile = {0};
    Sum sum = {0};
    bool ok = true;

    progress_tell(workshop->progress, PROGRESS_STEP, "Sampling %g%% of the time", 100 * rate);
    for (size_t i = 0; ok && i < workshop->request->runs.count; i++) {
        Child command = trials_command(&workshop->trials, workshop->arena, i, name);
        ChildResult ended;
        Profile one = {0};

        command.environment = settings;
        ok = collect_counts(workshop->store, &command, workshop->progress, &one, NULL, &ended,
                            error) &&
             trials_require_success(&workshop->trials, i, &command, &ended, "sampled", error) &&
             (one.kind == PROFILE_EMPTY || sum_add_profile(&sum, &one, name, WEIGHT_ONE, error));
        profile_free(&one);
    }
    ok = ok && sum_finish(&sum, workshop->progress, &profile, error) &&
         journal_put_profile(&experiment->journal, name, &profile, error);
    sum_free(&sum);
    profile_free(&profile);
    return ok;
}

/* From the binary that would be shipped: optimized by the training run, and sampling. */
static bool take_bursts(Experiment *experiment, Error *error)
{
    Workshop *workshop = &experiment->workshop;
    const Rates *rates = &experiment->request->rates[SAMPLED_IN_BURSTS];
    BuildRequest request = {.mode = MODE_USE, .sample = true, .profile = &experiment->training};
    Build build = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < rates->count; i++) {
        const char *name = sample_name(experiment, SAMPLED_IN_BURSTS, rates->items[i]);

        if (journal_has_profile(&experiment->journal, name))
            continue;
        if (!build.id) {
            progress_tell(workshop->progress, PROGRESS_STEP, "Building with sampling");
            ok = workshop_build(workshop, "sampled", request, &build, NULL, error);
        }
        if (build.refusal)
            ok = FAIL(error, "%s", build.refusal);
        ok = ok && take_bursts_at(experiment, rates->items[i], name, error);
    }
    build_free(&build);
    return ok;
}

static bool simulate_uniform(Experiment *experiment, Error *error)
{
    const Rates *rates = &experiment->request->rates[SAMPLED_UNIFORMLY];
    bool ok = true;

    for (size_t i = 0; ok && i < rates->count; i++) {
        Profile profile = {0};

        ok = journal_get_profile(&experiment->journal, "exact", &profile, error) &&
             profile_sample_uniformly(&profile, &experiment->map, rates->items[i],
                                      experiment->request->seed, error) &&
             journal_put_profile(&experiment->journal,
                                 sample_name(experiment, SAMPLED_UNIFORMLY, rates->items[i]),
                                 &profile, error);
        profile_free(&profile);
    }
    return ok;
}

static bool build_and_time(Experiment *experiment, const char *name, Profile *profile,
                           Estimate *speedup, Error *error)
{
    Workshop *workshop = &experiment->workshop;
    Variant variant = {.name = name}, *plain = &workshop->result->variants[VARIANT_PLAIN];
    BuildRequest request = {.mode = MODE_USE, .profile = profile};

    progress_tell(workshop->progress, PROGRESS_STEP, "Building and timing %s (%zu of %zu)", name,
                  experiment->timings, experiment->timings_in_all);

    bool ok = workshop_build(workshop, name, request, &variant.build, &variant.snapshot, error) &&
              trials_verify(&workshop->trials, &variant, error) &&
              (variant.dropped ||
               trials_race(&workshop->trials, plain, &variant, 0, workshop->request->runs.count,
                           GOAL_MEASURE, &variant.comparison, error)) &&
              (!variant.dropped ||
               FAIL(error, "the build from the profile %s was %s", name, variant.dropped));
    *speedup = variant.comparison.speedup;
    folder_remove(path_join(workshop->arena, workshop->scratch, name));
    build_free(&variant.build);
    return ok && journal_put_speedup(&experiment->journal, name, *speedup, error);
}

static bool measure(Experiment *experiment, const char *name, Profile *profile, Outcome *outcome,
                    Error *error)
{
    ProfileDifference difference = {0};

    experiment->timings++;
    /* A sample that caught nothing gives the plain build. */
    *outcome = (Outcome){.speedup = {1, 1, 1}};
    if (!profile_weight(profile))
        return true;

    bool ok = profiles_compare(&experiment->exact, profile, &difference, error);
    *outcome =
        (Outcome){difference.weighted_accuracy, difference.unweighted_accuracy, difference.coverage,
                  difference.consistency, .overlap = difference.overlap};
    profile_difference_free(&difference);
    if (ok && journal_find_speedup(&experiment->journal, name, &outcome->speedup)) {
        experiment->study->resumed++;
        return true;
    }
    return ok && build_and_time(experiment, name, profile, &outcome->speedup, error);
}

static bool measure_point(Experiment *experiment, SamplingWay way, StudyPoint *point, Error *error)
{
    const char *name = sample_name(experiment, way, point->rate);
    RectifyRequest repair = {experiment->request->method, TAKEN_SINGLY, .map = &experiment->map,
                             .sample_name = name, .prior_name = "the training profile"};
    const char *repaired =
        arena_format(experiment->workshop.arena, "%s-%s", name, rectify_method_name(repair.method));
    Rectification result = {0};
    Profile profile = {0};
    bool ok = journal_get_profile(&experiment->journal, name, &profile, error) &&
              measure(experiment, name, &profile, &point->forms[STUDY_RAW], error) &&
              profile_rectify(&profile, &experiment->training, &repair, &result, error) &&
              journal_put_profile(&experiment->journal, repaired, &profile, error) &&
              measure(experiment, repaired, &profile, &point->forms[STUDY_RECTIFIED], error);

    point->counts = result.counts;
    point->bursts = result.bursts;
    profile_free(&profile);
    return ok;
}

static bool measure_all(Experiment *experiment, Error *error)
{
    const Rates *rates = experiment->request->rates;
    Study *study = experiment->study;

    experiment->timings_in_all =
        2 + STUDY_FORMS * (rates[SAMPLED_IN_BURSTS].count + rates[SAMPLED_UNIFORMLY].count);

    bool ok = measure(experiment, "exact", &experiment->exact, &study->exact, error) &&
              measure(experiment, "training", &experiment->training, &study->training, error);
    for (SamplingWay way = 0; way < SAMPLING_WAYS; way++) {
        for (size_t i = 0; ok && i < rates[way].count; i++) {
            StudyPoint *point = ARRAY_ADD(experiment->workshop.arena, &study->series[way].points);

            if (!point)
                return FAIL_MEMORY(error);
            point->rate = rates[way].items[i];
            ok = measure_point(experiment, way, point, error);
        }
    }
    return ok;
}

bool study_run(Store *store, const StudyRequest *request, Study *study, Error *error)
{
    Experiment experiment = {
        .journal.arena = &study->builds.arena, .request = request, .study = study};
    Workshop *workshop = &experiment.workshop;
    bool ok = workshop_open(workshop, "study", store, &request->project, &study->builds, error) &&
              workshop_build_plain(workshop, error) && require_clang(&experiment, error) &&
              journal_open(&experiment.journal, store, request,
                           &study->builds.variants[VARIANT_PLAIN].snapshot, error) &&
              take_exact_profiles(&experiment, error) && simulate_uniform(&experiment, error) &&
              take_bursts(&experiment, error) && measure_all(&experiment, error) &&
              study_conclude(study, error) && arena_check(workshop->arena, error) &&
              workshop_install(workshop, VARIANT_PLAIN, error);

    workshop_close(workshop, ok, error);
    if (!ok && experiment.timings)
        error_append(error, "\nThe same command resumes the study.");
    study->folder = experiment.journal.folder;
    journal_close(&experiment.journal);
    program_map_free(&experiment.map);
    profile_free(&experiment.exact);
    profile_free(&experiment.training);
    return ok;
}

void study_free(Study *study)
{
    optimization_free(&study->builds);
}
