#include "workflow/optimize.h"

#include "base/path.h"
#include "workflow/merge_runs.h"
#include "workflow/workshop.h"

#define MOSTLY_APPLIED 0.99

static bool train(Workshop *workshop, Error *error)
{
    Build build = {0};
    /* The user chose each workload, so none is an outlier. */
    MergeRequest request = {.filter.label = TRAINING_LABEL,
                            .method = USUAL_METHOD,
                            .outliers = OUTLIERS_NONE,
                            .one_kind = true,
                            .as_sampled = true,
                            .progress = workshop->progress};

    progress_tell(workshop->progress, PROGRESS_STEP, "Building with instrumentation");

    bool ok = workshop_build(workshop, "instrumented", (BuildRequest){.mode = MODE_INSTRUMENT},
                             &build, NULL, error);
    build_free(&build);
    ok = ok && store_find_last_run(workshop->store, &request.filter.after_run, error);
    for (size_t i = 0; ok && i < workshop->request->runs.count; i++)
        ok = workshop_count(workshop, i, NULL, error);
    if (!ok || !merge_runs(workshop->store, &request, &workshop->profile, &(Merging){0}, error))
        return false;
    workshop->result->profile_path =
        path_join(workshop->arena, workshop->store->folder,
                  workshop->profile.kind == PROFILE_GCC ? "trained-gcda" : "trained.profdata");
    return profile_save(&workshop->profile, workshop->result->profile_path, &(ProfileTarget){0},
                        error) &&
           trials_confirm_plain(&workshop->trials, error);
}

/* Why LTO is not worth a try, or NULL. */
static const char *rule_out_lto(const Workshop *workshop)
{
    const Build *plain = &workshop->result->variants[VARIANT_PLAIN].build;
    Arena *arena = workshop->arena;

    if (workshop->request->skip_lto)
        return "not tried: --no-lto";
    if (plain->provenance.lto)
        return "not tried: the project uses LTO already";
    for (size_t i = 0; i < plain->compilers.count; i++) {
        const Compiler *compiler = &plain->compilers.items[i];

        if (compiler_supported(compiler) &&
            compiler_lto_route(arena, compiler, workshop->scratch) == LTO_NONE)
            return arena_format(arena, "not tried: %s cannot link with LTO; install %s",
                                compiler_label(arena, compiler),
                                compiler_lto_package(arena, compiler));
    }
    return NULL;
}

static bool build_candidate(Workshop *workshop, VariantKind kind, Error *error)
{
    Variant *variant = &workshop->result->variants[kind];
    BuildRequest request = workshop_request(workshop, kind);

    variant->dropped = request.lto ? rule_out_lto(workshop) : NULL;
    if (variant->dropped)
        return true;
    progress_tell(workshop->progress, PROGRESS_STEP, "Building with the profile%s",
                  request.lto ? " and LTO" : "");
    variant->built = workshop_build(workshop, variant->name, request, &variant->build,
                                    &variant->snapshot, error);
    if (variant->built && variant->build.applied.share < MOSTLY_APPLIED)
        progress_tell(workshop->progress, PROGRESS_WARNING,
                      "only %.1f%% of the profile applied; the hottest miss is %s",
                      100 * variant->build.applied.share,
                      variant->build.applied.hottest[0].function);
    if (variant->built)
        return trials_verify(&workshop->trials, variant, error);
    /* Many projects do not link with LTO, and PGO alone is still worth having. */
    if (!request.lto || error->code == ERROR_INTERRUPTED)
        return false;
    progress_tell(workshop->progress, PROGRESS_WARNING, "going on without LTO: %s", error->message);
    variant->dropped = "its build failed";
    return true;
}

static const char *describe_loss(Arena *arena, const Comparison *comparison)
{
    switch (comparison->verdict) {
    case VERDICT_SLOWER:
        return "slower than the plain build";
    case VERDICT_SAME:
        return "no faster than the plain build";
    default:
        return arena_format(arena,
                            "no significant gain in %zu rounds; a larger --budget may settle it",
                            comparison->rounds);
    }
}

static bool run_checks(Workshop *workshop, Variant *variant, Error *error)
{
    Variant *plain = &workshop->result->variants[VARIANT_PLAIN];
    const OptimizeRequest *request = workshop->request;

    for (size_t i = 0; !variant->dropped && i < request->checks.count; i++) {
        Check check = {.command = request->checks.items[i]};

        progress_tell(workshop->progress, PROGRESS_STEP, "Checking %s on: %s", variant->name,
                      check.command);
        if (!trials_race(&workshop->trials, plain, variant, request->runs.count + i, 1,
                         GOAL_NO_SLOWER, &check.comparison, error))
            return false;
        if (variant->dropped)
            break;

        Check *added = ARRAY_ADD(workshop->arena, &variant->checks);
        if (!added)
            return FAIL_MEMORY(error);
        *added = check;
        if (check.comparison.verdict == VERDICT_SLOWER)
            variant->dropped = arena_format(
                workshop->arena,
                "a regression: slower on the check `%s`; train on that too, with --run",
                check.command);
    }
    return true;
}

/* Times a candidate against the plain build on fresh runs, and then on the checks. */
static bool prove(Workshop *workshop, VariantKind kind, Error *error)
{
    Optimization *result = workshop->result;
    Variant *variant = &result->variants[kind];

    progress_tell(workshop->progress, PROGRESS_STEP, "Timing %s against plain", variant->name);
    if (!trials_race(&workshop->trials, &result->variants[VARIANT_PLAIN], variant, 0,
                     workshop->request->runs.count, GOAL_MEASURE, &variant->comparison, error))
        return false;
    if (variant->dropped)
        return true;
    variant->timed = true;
    result->measured = kind;
    if (variant->comparison.verdict != VERDICT_FASTER)
        variant->dropped = describe_loss(workshop->arena, &variant->comparison);
    if (!run_checks(workshop, variant, error))
        return false;
    if (!variant->dropped)
        result->kept = kind;
    return true;
}

static bool choose(Workshop *workshop, Error *error)
{
    Variant *variants = workshop->result->variants;
    VariantKind best = VARIANT_PGO, second = VARIANT_PGO_LTO;
    Comparison picking = {0};

    if (!variants[best].dropped && !variants[second].dropped) {
        progress_tell(workshop->progress, PROGRESS_STEP, "Timing %s against %s",
                      variants[second].name, variants[best].name);
        if (!trials_race(&workshop->trials, &variants[best], &variants[second], 0,
                         workshop->request->runs.count, GOAL_PICK, &picking, error))
            return false;
    }
    /* LTO costs build time, so a tie goes against it. */
    if (variants[best].dropped || (picking.speedup.value > 1 && picking.verdict != VERDICT_SAME)) {
        best = VARIANT_PGO_LTO;
        second = VARIANT_PGO;
    }
    if (!variants[best].dropped && !prove(workshop, best, error))
        return false;
    if (variants[second].dropped)
        return true;
    /* The runner-up has a chance only if the best fell for another reason than its speed. */
    if (variants[best].dropped && (variants[best].rejected || variants[best].checks.count))
        return prove(workshop, second, error);
    variants[second].dropped =
        arena_format(workshop->arena, "no faster than %s", variants[best].name);
    return true;
}

bool optimize(Store *store, const OptimizeRequest *request, Optimization *result, Error *error)
{
    Workshop workshop;
    bool ok = workshop_open(&workshop, "optimize", store, request, result, error) &&
              workshop_build_plain(&workshop, error) && train(&workshop, error) &&
              build_candidate(&workshop, VARIANT_PGO, error) &&
              build_candidate(&workshop, VARIANT_PGO_LTO, error) && choose(&workshop, error) &&
              arena_check(&result->arena, error) &&
              workshop_install(&workshop, result->kept, error);

    workshop_close(&workshop, ok, error);
    return ok;
}

void optimization_free(Optimization *result)
{
    for (int kind = 0; kind < VARIANT_COUNT; kind++)
        build_free(&result->variants[kind].build);
    arena_free(&result->arena);
}
