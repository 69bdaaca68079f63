#include "workflow/optimize.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/collect.h"
#include "toolchain/diagnose.h"
#include "workflow/trials.h"

#define MOSTLY_APPLIED 0.99

typedef struct {
    Store *store;
    const OptimizeRequest *request;
    const Progress *progress;
    Optimization *result;
    Arena *arena;
    Trials trials;
    const char *scratch;
    Profile profile;
    const char *last_begun; /* the name of the build that last touched the project */
} Optimizer;

static Child logged_command(const Optimizer *optimizer, const char *const *argv,
                            const char *log_name)
{
    const char *log_path =
        arena_format(optimizer->arena, "%s/%s.log", optimizer->result->logs, log_name);

    return (Child){.argv = argv,
                   .out_path = log_path,
                   .err_path = log_path,
                   .unattended = true,
                   .progress = optimizer->progress};
}

static bool fail_command(const Optimizer *optimizer, const char *what, const Child *command,
                         const ChildResult *ended, Error *error)
{
    error_set(error, ERROR_FAILED, "the %s failed: `%s` %s", what, command->argv[2],
              child_describe(optimizer->arena, ended));
    child_cite_log(error, command->out_path);
    return false;
}

static bool clean(const Optimizer *optimizer, Error *error)
{
    Child command =
        logged_command(optimizer, LIST("/bin/sh", "-c", optimizer->request->clean), "clean");
    ChildResult ended;

    if (!child_run(&command, &ended, error))
        return false;
    if (ended.status && optimizer->last_begun)
        return fail_command(optimizer, "cleaning", &command, &ended, error);
    if (ended.status)
        progress_tell(optimizer->progress, PROGRESS_NOTE,
                      "`%s` %s; going on, as there may be nothing to clean yet", command.argv[2],
                      child_describe(optimizer->arena, &ended));
    return true;
}

/* `request` brings the mode and the profile. `snapshot` may be NULL. */
static bool make_build(Optimizer *optimizer, const char *name, BuildRequest request, Build *build,
                       Snapshot *snapshot, Error *error)
{
    Arena *arena = optimizer->arena;
    const char *how_to_clean =
        optimizer->request->clean
            ? "check that the --clean command removes the objects"
            : "add --clean with the command that cleans it, such as --clean 'make clean'";

    request.command = logged_command(optimizer, LIST("/bin/sh", "-c", optimizer->request->build),
                                     arena_format(arena, "build.%s", name));
    request.from_scratch = true;
    request.differences_intended = true;
    /* Each build would give the same warnings. */
    request.progress = request.mode == MODE_INSTRUMENT ? optimizer->progress : NULL;

    bool ready =
        arena_check(arena, error) && (!optimizer->request->clean || clean(optimizer, error));
    optimizer->last_begun = name;
    if (!ready)
        return false;

    int64_t started_ns = clock_file_mark();
    if (!build_run(optimizer->store, &request, build, error))
        return false;
    if (build->ended.status) {
        fail_command(optimizer, arena_format(arena, "%s build", name), &request.command,
                     &build->ended, error);
        diagnose_failure(&request, build, error);
        return false;
    }
    if (!diagnose_success(&request, build, how_to_clean, error)) {
        error_append(error, "\nThe log is %s", request.command.out_path);
        return false;
    }
    return !snapshot || snapshot_take(build, started_ns, optimizer->store->folder,
                                      path_join(arena, optimizer->scratch, name), snapshot, error);
}

static BuildRequest request_for(Optimizer *optimizer, VariantKind kind)
{
    return (BuildRequest){.mode = kind == VARIANT_PLAIN ? MODE_PLAIN : MODE_USE,
                          .lto = kind == VARIANT_PGO_LTO,
                          .profile = &optimizer->profile};
}

static bool build_plain(Optimizer *optimizer, Error *error)
{
    Variant *plain = &optimizer->result->variants[VARIANT_PLAIN];
    double seconds = 0;

    progress_tell(optimizer->progress, PROGRESS_STEP, "Building as usual");
    plain->built = make_build(optimizer, plain->name, request_for(optimizer, VARIANT_PLAIN),
                              &plain->build, &plain->snapshot, error);
    if (!plain->built)
        return false;
    progress_tell(optimizer->progress, PROGRESS_STEP, "Running the workloads on that build");
    if (!trials_observe_plain(&optimizer->trials, error))
        return false;
    for (size_t i = 0; i < optimizer->request->runs.count; i++)
        seconds += optimizer->trials.workloads.items[i].reference.ended.seconds;
    if (seconds < SHORT_RUN_SECONDS)
        progress_tell(
            optimizer->progress, PROGRESS_WARNING,
            "the workload takes %.0f ms, most of it to start; a gain shows only with more work",
            seconds * 1000);
    return true;
}

static bool train_one(Optimizer *optimizer, size_t index, Sum *sum, Error *error)
{
    const char *text = optimizer->trials.workloads.items[index].command;
    Child command = trials_command(&optimizer->trials, optimizer->arena, index, "instrumented");
    Run run = {.label = "train", .command = text};
    Profile counts = {0};
    ChildResult ended;

    progress_tell(optimizer->progress, PROGRESS_STEP, "Training: %s", text);

    bool ok =
        collect_counts(optimizer->store, &command, optimizer->progress, &counts, &ended, error) &&
        trials_require_success(&optimizer->trials, index, &command, &ended, "instrumented",
                               error) &&
        (collect_save(optimizer->store, "/bin/sh", &ended, &counts, &run, error) ||
         FAIL_IN(error, "`%s`", text)) &&
        sum_add_profile(sum, &counts, text, WEIGHT_ONE, error);
    profile_free(&counts);
    return ok;
}

static bool train(Optimizer *optimizer, Error *error)
{
    Build build = {0};
    Sum sum = {0};

    progress_tell(optimizer->progress, PROGRESS_STEP, "Building with instrumentation");

    bool ok = make_build(optimizer, "instrumented", (BuildRequest){.mode = MODE_INSTRUMENT}, &build,
                         NULL, error);
    build_free(&build);
    for (size_t i = 0; ok && i < optimizer->request->runs.count; i++)
        ok = train_one(optimizer, i, &sum, error);
    ok = ok && sum_finish(&sum, optimizer->progress, &optimizer->profile, error);
    sum_free(&sum);
    if (!ok)
        return false;
    optimizer->result->profile_path =
        path_join(optimizer->arena, optimizer->store->folder,
                  optimizer->profile.kind == PROFILE_GCC ? "trained-gcda" : "trained.profdata");
    return profile_save(&optimizer->profile, optimizer->result->profile_path, &(ProfileTarget){0},
                        error) &&
           trials_confirm_plain(&optimizer->trials, error);
}

/* Why LTO is not worth a try, or NULL. */
static const char *rule_out_lto(const Optimizer *optimizer)
{
    const Build *plain = &optimizer->result->variants[VARIANT_PLAIN].build;
    Arena *arena = optimizer->arena;

    if (optimizer->request->skip_lto)
        return "not tried: --no-lto";
    if (plain->provenance.lto)
        return "not tried: the project uses LTO already";
    for (size_t i = 0; i < plain->compilers.count; i++) {
        const Compiler *compiler = &plain->compilers.items[i];

        if (compiler_supported(compiler) &&
            compiler_lto_route(arena, compiler, optimizer->scratch) == LTO_NONE)
            return arena_format(arena, "not tried: %s cannot link with LTO; install %s",
                                compiler_label(arena, compiler),
                                compiler_lto_package(arena, compiler));
    }
    return NULL;
}

static bool build_candidate(Optimizer *optimizer, VariantKind kind, Error *error)
{
    Variant *variant = &optimizer->result->variants[kind];
    BuildRequest request = request_for(optimizer, kind);

    variant->dropped = request.lto ? rule_out_lto(optimizer) : NULL;
    if (variant->dropped)
        return true;
    progress_tell(optimizer->progress, PROGRESS_STEP, "Building with the profile%s",
                  request.lto ? " and LTO" : "");
    variant->built =
        make_build(optimizer, variant->name, request, &variant->build, &variant->snapshot, error);
    if (variant->built && variant->build.applied.share < MOSTLY_APPLIED)
        progress_tell(optimizer->progress, PROGRESS_WARNING,
                      "only %.1f%% of the profile applied; the hottest miss is %s",
                      100 * variant->build.applied.share,
                      variant->build.applied.hottest[0].function);
    if (variant->built)
        return trials_verify(&optimizer->trials, variant, error);
    /* Many projects do not link with LTO, and PGO alone is still worth having. */
    if (!request.lto || error->code == ERROR_INTERRUPTED)
        return false;
    progress_tell(optimizer->progress, PROGRESS_WARNING, "going on without LTO: %s",
                  error->message);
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

static bool run_checks(Optimizer *optimizer, Variant *variant, Error *error)
{
    Variant *plain = &optimizer->result->variants[VARIANT_PLAIN];
    const OptimizeRequest *request = optimizer->request;

    for (size_t i = 0; !variant->dropped && i < request->checks.count; i++) {
        Check check = {.command = request->checks.items[i]};

        progress_tell(optimizer->progress, PROGRESS_STEP, "Checking %s on: %s", variant->name,
                      check.command);
        if (!trials_race(&optimizer->trials, plain, variant, request->runs.count + i, 1,
                         GOAL_NO_SLOWER, &check.comparison, error))
            return false;
        if (variant->dropped)
            break;

        Check *added = ARRAY_ADD(optimizer->arena, &variant->checks);
        if (!added)
            return FAIL_MEMORY(error);
        *added = check;
        if (check.comparison.verdict == VERDICT_SLOWER)
            variant->dropped = arena_format(
                optimizer->arena,
                "a regression: slower on the check `%s`; train on that too, with --run",
                check.command);
    }
    return true;
}

/* Times a candidate against the plain build on fresh runs, and then on the checks. */
static bool prove(Optimizer *optimizer, VariantKind kind, Error *error)
{
    Optimization *result = optimizer->result;
    Variant *variant = &result->variants[kind];

    progress_tell(optimizer->progress, PROGRESS_STEP, "Timing %s against plain", variant->name);
    if (!trials_race(&optimizer->trials, &result->variants[VARIANT_PLAIN], variant, 0,
                     optimizer->request->runs.count, GOAL_MEASURE, &variant->comparison, error))
        return false;
    if (variant->dropped)
        return true;
    variant->timed = true;
    result->measured = kind;
    if (variant->comparison.verdict != VERDICT_FASTER)
        variant->dropped = describe_loss(optimizer->arena, &variant->comparison);
    if (!run_checks(optimizer, variant, error))
        return false;
    if (!variant->dropped)
        result->kept = kind;
    return true;
}

static bool choose(Optimizer *optimizer, Error *error)
{
    Variant *variants = optimizer->result->variants;
    VariantKind best = VARIANT_PGO, second = VARIANT_PGO_LTO;
    Comparison picking = {0};

    if (!variants[best].dropped && !variants[second].dropped) {
        progress_tell(optimizer->progress, PROGRESS_STEP, "Timing %s against %s",
                      variants[second].name, variants[best].name);
        if (!trials_race(&optimizer->trials, &variants[best], &variants[second], 0,
                         optimizer->request->runs.count, GOAL_PICK, &picking, error))
            return false;
    }
    /* LTO costs build time, so a tie goes against it. */
    if (variants[best].dropped || (picking.speedup.value > 1 && picking.verdict != VERDICT_SAME)) {
        best = VARIANT_PGO_LTO;
        second = VARIANT_PGO;
    }
    if (!variants[best].dropped && !prove(optimizer, best, error))
        return false;
    if (variants[second].dropped)
        return true;
    /* The runner-up has a chance only if the best fell for another reason than its speed. */
    if (variants[best].dropped && (variants[best].rejected || variants[best].checks.count))
        return prove(optimizer, second, error);
    variants[second].dropped =
        arena_format(optimizer->arena, "no faster than %s", variants[best].name);
    return true;
}

/* Only the build itself knows all that is made from a program, such as a package. So the kept one
 * is built again, unless it was the last. */
static bool install(Optimizer *optimizer, VariantKind kind, Error *error)
{
    Variant *variant = &optimizer->result->variants[kind];

    if (optimizer->last_begun == variant->name)
        return snapshot_restore(&variant->snapshot, true, error) &&
               build_reinstate(optimizer->store, &variant->build, error);

    Build again = {0};
    progress_tell(optimizer->progress, PROGRESS_STEP, "Building %s again, to leave it in place",
                  variant->name);

    bool ok = make_build(optimizer, "final", request_for(optimizer, kind), &again, NULL, error);
    const char *changed = ok ? snapshot_difference(&variant->snapshot) : NULL;
    if (changed)
        progress_tell(optimizer->progress, PROGRESS_WARNING,
                      "%s differs from the one that was checked and timed: a source has changed, "
                      "or the build is not reproducible",
                      path_shorten(again.directory, changed));
    build_free(&again);
    return ok;
}

static bool start(Optimizer *optimizer, Error *error)
{
    Store *store = optimizer->store;
    const char *logs;

    if (!store_lock_builds(store, optimizer->progress, error))
        return false;
    /* With the lock held, whatever is in these is left from an earlier run. */
    folder_remove(path_join(optimizer->arena, store->folder, "optimize-copies"));
    folder_remove(path_join(optimizer->arena, store->folder, "optimize-logs"));
    if (!store_subfolder(store, "optimize-copies", &optimizer->scratch, error) ||
        !store_subfolder(store, "optimize-logs", &logs, error))
        return false;
    optimizer->result->logs = arena_text(optimizer->arena, logs);
    return trials_open(&optimizer->trials, error);
}

static void recover(Optimizer *optimizer, Error *error)
{
    Variant *plain = &optimizer->result->variants[VARIANT_PLAIN];
    Error failure;

    if (error->code == ERROR_INTERRUPTED && optimizer->result->logs)
        error_append(error, "; the logs are in %s", optimizer->result->logs);
    if (!plain->built || optimizer->last_begun == plain->name)
        return;
    if (snapshot_restore(&plain->snapshot, false, &failure) &&
        build_invalidate(optimizer->store, &plain->build, &failure))
        error_append(error, "\nThe plain build's programs and libraries are back in place; your "
                            "next build remakes the rest.");
    else
        error_append(
            error, "\nThe plain build could not be put back (%s); `hone build -- CMD` remakes it.",
            failure.message);
}

bool optimize(Store *store, const OptimizeRequest *request, Optimization *result, Error *error)
{
    static const char *const names[VARIANT_COUNT] = {"plain", "pgo", "pgo+lto"};
    Optimizer optimizer = {.store = store,
                           .request = request,
                           .progress = request->progress,
                           .result = result,
                           .arena = &result->arena,
                           .trials = {.store = store, .request = request, .result = result}};

    for (int kind = 0; kind < VARIANT_COUNT; kind++)
        result->variants[kind].name = names[kind];

    bool ok = start(&optimizer, error) && build_plain(&optimizer, error) &&
              train(&optimizer, error) && build_candidate(&optimizer, VARIANT_PGO, error) &&
              build_candidate(&optimizer, VARIANT_PGO_LTO, error) && choose(&optimizer, error) &&
              arena_check(&result->arena, error) && install(&optimizer, result->kept, error);
    if (!ok)
        recover(&optimizer, error);
    folder_remove(optimizer.scratch);
    profile_free(&optimizer.profile);
    return ok;
}

void optimization_free(Optimization *result)
{
    for (int kind = 0; kind < VARIANT_COUNT; kind++)
        build_free(&result->variants[kind].build);
    arena_free(&result->arena);
}
