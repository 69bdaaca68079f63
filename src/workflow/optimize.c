#include "workflow/optimize.h"

#include "base/path.h"
#include "workflow/merge_runs.h"
#include "workflow/recipe.h"
#include "workflow/undecided.h"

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
    return profile_save(&workshop->profile, workshop->result->profile_path,
                        &(ProfileTarget){.kept = true}, error) &&
           workshop_check_swapping(workshop, error);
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

/* `means` is what it has beside the profile, or NULL. Many projects do not link with LTO or BOLT,
 * and PGO alone is still worth having. It is an error only when no candidate at all can be built.
 */
static bool build_candidate(Workshop *workshop, Variant *variant, const char *means, Error *error)
{
    const Variant *pgo = &workshop->result->variants[VARIANT_PGO];
    const Variant *lto = &workshop->result->variants[VARIANT_PGO_LTO];

    if (variant->dropped)
        return true;
    progress_tell(workshop->progress, PROGRESS_STEP, "Building with the profile%s%s",
                  means ? " and " : "", means ? means : "");
    variant->built = workshop_build(workshop, variant->name, workshop_request(workshop, variant),
                                    &variant->build, &variant->snapshot, error);
    if (variant->built && variant->build.applied.share < MOSTLY_APPLIED)
        progress_tell(workshop->progress, PROGRESS_WARNING,
                      "only %.1f%% of the profile applied; the hottest miss is %s",
                      100 * variant->build.applied.share,
                      variant->build.applied.hottest[0].function);
    if (variant->built && variant->recipe.lto && !variant->build.provenance.lto) {
        variant->dropped = "no link could use LTO";
        return true;
    }
    if (variant->built)
        return trials_verify(&workshop->trials, variant, error);
    if (!workshop->broken || error->code != ERROR_FAILED)
        return false;
    variant->dropped = "its build failed";
    if (!pgo->built && !lto->built && lto->dropped)
        return false;
    progress_tell(workshop->progress, PROGRESS_WARNING, "going on without %s: %s",
                  means ? means : variant->name, error->message);
    /* After the first candidate, the next is built before any workload runs. */
    return variant == pgo || workshop_mend(workshop, error);
}

static const char *describe_loss(Arena *arena, const Comparison *comparison)
{
    switch (comparison->verdict) {
    case VERDICT_SLOWER:
        return "slower than the plain build";
    case VERDICT_SAME:
        return "no faster than the plain build";
    default:
        return arena_format(arena, "no significant gain in %zu rounds", comparison->rounds);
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
    variant->undecided = variant->comparison.verdict == VERDICT_UNCLEAR;
    result->measured = kind;
    if (variant->comparison.verdict != VERDICT_FASTER)
        variant->dropped = describe_loss(workshop->arena, &variant->comparison);
    if (!run_checks(workshop, variant, error))
        return false;
    if (!variant->dropped)
        result->kept = kind;
    return true;
}

/* The candidates that are still in, the best first. */
typedef struct {
    VariantKind kinds[VARIANT_COUNT];
    size_t count;
} Ranking;

static bool rank(Workshop *workshop, VariantKind kind, Ranking *ranking, Error *error)
{
    Variant *variants = workshop->result->variants, *variant = &variants[kind];
    Variant *best = &variants[ranking->kinds[0]];
    const Comparison *trial = &variant->trial;

    if (ranking->count && !best->dropped && !variant->dropped) {
        progress_tell(workshop->progress, PROGRESS_STEP, "Timing %s against %s", variant->name,
                      best->name);
        if (!trials_race(&workshop->trials, best, variant, 0, workshop->request->runs.count,
                         GOAL_PICK, &variant->trial, error))
            return false;
        variant->rival = best->dropped || variant->dropped ? NULL : best->name;
    }
    if (variant->dropped)
        return true;

    /* LTO costs build time, so a tie goes against it. BOLT is one more tool to depend on, and so
     * has to show its gain. */
    bool leads =
        !variant->rival || trial->verdict == VERDICT_FASTER ||
        (kind == VARIANT_PGO_LTO && trial->verdict == VERDICT_UNCLEAR && trial->speedup.value > 1);
    size_t place = leads ? 0 : ranking->count;
    memmove(&ranking->kinds[place + 1], &ranking->kinds[place],
            (ranking->count++ - place) * sizeof *ranking->kinds);
    ranking->kinds[place] = kind;
    return true;
}

static bool try_lto(Workshop *workshop, Ranking *ranking, Error *error)
{
    Variant *variant = &workshop->result->variants[VARIANT_PGO_LTO];

    variant->recipe.lto = true;
    return build_candidate(workshop, variant, "LTO", error) &&
           rank(workshop, VARIANT_PGO_LTO, ranking, error);
}

/* On top of the best so far. */
static bool try_bolt(Workshop *workshop, Ranking *ranking, Error *error)
{
    Variant *variants = workshop->result->variants, *variant = &variants[VARIANT_BOLT];
    size_t best = 0;

    while (best < ranking->count && variants[ranking->kinds[best]].dropped)
        best++;
    if (best == ranking->count)
        variant->dropped = "not tried: no sound build to start from";
    else if (!workshop->bolt.program)
        variant->dropped = "not tried: no llvm-bolt; on Debian, install bolt-22 or bolt-19";
    if (variant->dropped)
        return true;

    const Variant *base = &variants[ranking->kinds[best]];
    variant->name = arena_format(workshop->arena, "%s+bolt", base->name);
    variant->recipe = base->recipe;
    return recipe_learn_layouts(workshop, variant, error) &&
           build_candidate(workshop, variant, "BOLT", error) &&
           rank(workshop, VARIANT_BOLT, ranking, error);
}

/* A runner-up has a chance only if the better ones fell for another reason than their speed. */
static bool choose(Workshop *workshop, const Ranking *ranking, Error *error)
{
    const Variant *last = NULL;

    for (size_t i = 0; i < ranking->count; i++) {
        Variant *variant = &workshop->result->variants[ranking->kinds[i]];

        if (variant->dropped)
            continue;
        if (last && !(last->dropped && (last->rejected || last->checks.count))) {
            variant->dropped = arena_format(workshop->arena, "no faster than %s", last->name);
            variant->undecided = last->undecided;
            continue;
        }
        if (!prove(workshop, ranking->kinds[i], error))
            return false;
        last = variant;
    }
    return true;
}

static bool compete(Workshop *workshop, Error *error)
{
    Optimization *result = workshop->result;
    bool full = workshop->request->full_effort;
    Ranking ranking = {0};

    result->variant_count = full ? VARIANT_COUNT : VARIANT_BOLT;
    result->variants[VARIANT_PGO_LTO].dropped = rule_out_lto(workshop);
    return build_candidate(workshop, &result->variants[VARIANT_PGO], NULL, error) &&
           rank(workshop, VARIANT_PGO, &ranking, error) && try_lto(workshop, &ranking, error) &&
           (!full || try_bolt(workshop, &ranking, error)) && choose(workshop, &ranking, error);
}

static bool start_afresh(Workshop *workshop, Error *error)
{
    return (!workshop->request->full_effort ||
            bolt_find(workshop->arena, 0, &workshop->bolt, error)) &&
           workshop_build_plain(workshop, error) && train(workshop, error) &&
           compete(workshop, error);
}

/* The timing starts anew, as the earlier rounds are the reason that there are more. */
static bool resume(Workshop *workshop, Error *error)
{
    Optimization *result = workshop->result;
    Ranking ranking = {0};

    if (!undecided_load(workshop, error) || !workshop_take_plain(workshop, error))
        return false;
    for (VariantKind kind = VARIANT_PGO; kind < result->variant_count; kind++)
        if (!result->variants[kind].dropped &&
            !(trials_verify(&workshop->trials, &result->variants[kind], error) &&
              rank(workshop, kind, &ranking, error)))
            return false;
    return choose(workshop, &ranking, error) &&
           (result->kept == VARIANT_PLAIN ||
            recipe_take(workshop, &result->variants[result->kept], error));
}

static bool conclude(Workshop *workshop, Error *error)
{
    Optimization *result = workshop->result;

    result->resumable = workshop->keeps_copies = result->variants[result->measured].undecided;
    return trials_note_scopes(&workshop->trials, error) &&
           workshop_install(workshop, result->kept, error) && recipe_save(workshop, error) &&
           (!result->resumable ||
            (recipe_save_undecided(workshop, error) && undecided_save(workshop, error)));
}

bool optimize(Store *store, const OptimizeRequest *request, Optimization *result, Error *error)
{
    Workshop workshop;
    bool ok = workshop_open(&workshop, "optimize", store, request, result, error) &&
              (request->resume ? resume(&workshop, error) : start_afresh(&workshop, error)) &&
              conclude(&workshop, error);

    workshop_close(&workshop, ok, error);
    return ok;
}

void optimization_free(Optimization *result)
{
    for (int kind = 0; kind < VARIANT_COUNT; kind++)
        build_free(&result->variants[kind].build);
    json_decref(result->earlier_verdict);
    arena_free(&result->arena);
}
