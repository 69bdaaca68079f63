#include "cli/cli.h"

#include "report/loss_views.h"
#include "toolchain/adopt.h"
#include "toolchain/diagnose.h"
#include "workflow/calls.h"
#include "workflow/code_versions.h"

#include <math.h>

static bool load_profile(Cli *cli, const char *path, hone_profile **loaded, Bundle *maps)
{
    hone_options options = cli_profile_options(cli);
    StoredBuild newest;

    if (!api_succeeded(hone_profile_read(path, &options, loaded), &cli->error) ||
        !store_open(&cli->store, true, &cli->error))
        return false;

    Profile *profile = &(*loaded)->profile;
    /* The store keeps a file's maps, to carry this profile again when it repairs the next. */
    if (bundle_is_file(path) && !(adopt_read(path, maps, &cli->error) &&
                                  adopt_save(&cli->store, maps, &(size_t){0}, &cli->error)))
        return false;
    if (profile->provenance.compiler)
        return true;
    /* A raw profile does not say how it was built; the last instrumented build is the best guess.
     */
    if (!store_find_instrumented(&cli->store, &cli->arena, "", &newest, &cli->error))
        return false;
    if (provenance_fits(&newest.provenance, profile->kind))
        profile_set_provenance(profile, &newest.provenance);
    return true;
}

static bool check_thinness(Cli *cli, const Profile *profile, double least_applied)
{
    if (least_applied > 0 && sampling_is_thin(&profile->sampling))
        return FAIL(
            &cli->error,
            "%s. Nothing was built, as --min-applied asks for a profile that can be trusted",
            text_of_thinness(&cli->arena, &profile->sampling));
    console_warn_if_thin(cli, profile);
    return true;
}

static bool follow_recipe(Cli *cli, const Recipe *recipe, BuildRequest *request)
{
    request->recipe.lto |= recipe->lto;
    if (!recipe->layouts.count)
        return true;
    if (request->sample) {
        progress_tell(&cli->progress, PROGRESS_NOTE,
                      "the recipe's layout is left out: BOLT cannot move code that samples");
        return true;
    }
    request->recipe.layouts = recipe->layouts;
    if (!bolt_find(&cli->arena, recipe->bolt_release, &request->bolt, &cli->error))
        return false;
    if (!request->bolt.program)
        return FAIL(&cli->error,
                    "the recipe in %s needs llvm-bolt; on Debian, install bolt-%d. With "
                    "--no-recipe, the profile is used alone",
                    request->profile_name, recipe->bolt_release);
    if (request->bolt.release != recipe->bolt_release)
        progress_tell(
            &cli->progress, PROGRESS_WARNING,
            "the recipe was checked with BOLT %d, and this is %d, so the bytes will differ",
            recipe->bolt_release, request->bolt.release);
    return true;
}

static bool load_foreign(Cli *cli, const char *path, LoadedCalls *foreign)
{
    return calls_load(&cli->store, path, &cli->progress, foreign, &cli->error) &&
           (foreign->calls.messages.count ||
            FAIL(&cli->error,
                 "%s has no messages; where it was built with Clang 19 or 22, `hone export` writes "
                 "a file that has them",
                 path));
}

static bool judge(Cli *cli, const BuildRequest *request, double least_applied, Build *build)
{
    if (build->refusal)
        return FAIL(&cli->error, "%s", build->refusal);
    cli->child_status = build->ended.status;
    if (build->ended.status) {
        error_set(&cli->error, ERROR_FAILED, "the build command %s",
                  child_describe(&cli->arena, &build->ended));
        diagnose_failure(request, build, &cli->error);
        return false;
    }
    if (build->probed && !build->files && !build->linked) {
        progress_tell(
            &cli->progress, PROGRESS_WARNING,
            "the command compiled only configure probes, which get no profile flags; wrap "
            "the build itself, after cleaning it if it is up to date");
        return true;
    }
    if (!diagnose_success(request, build, "clean it (`make clean` or the like) and run this again",
                          &cli->error))
        return false;
    text_of_build(&cli->text, request, build);
    return build->applied.share >= least_applied ||
           FAIL(&cli->error,
                "%.2f%% of the profile applied, and --min-applied wants %g%%; collect a fresh "
                "profile from this version",
                floor(1e4 * build->applied.share) / 100, 100 * least_applied);
}

typedef struct {
    bool instrument, coverage, sample, lto, versions, prune, no_prune, no_recipe;
    const char *use, *foreign;
    PredictionRequest prediction;
    double least_applied;
    VersionBudget budget;
    Words command;
} Choices;

static bool parse_prediction(Cli *cli, const char *mode, const char *budget, Choices *choices)
{
    static const char *const modes[] = {"all", "sites", "messages", "none"};
    size_t index = 0;

    if ((mode || budget || choices->foreign) && !choices->use)
        return FAIL_USAGE(&cli->error, "--predict and its options go with --use");
    while (mode && index < COUNT_OF(modes) && !text_equal(mode, modes[index]))
        index++;
    if (index == COUNT_OF(modes))
        return FAIL_USAGE(&cli->error, "--predict wants all, sites, messages or none, not %s",
                          mode);
    if (!options_share(cli, "--predict-budget", budget, &choices->prediction.budget))
        return false;
    choices->prediction.mode =
        budget && choices->prediction.budget == 0 ? PREDICT_NONE : (PredictionMode)index;
    return true;
}

static bool check_counting(Cli *cli, Choices *choices)
{
    if (choices->coverage && (choices->instrument || choices->sample || choices->use))
        return FAIL_USAGE(
            &cli->error,
            "--coverage is a build of its own; give it without --instrument, --sample and --use");
    choices->instrument |= choices->coverage;
    if ((choices->prune || choices->no_prune) && !choices->instrument)
        return FAIL_USAGE(&cli->error, "--prune and --no-prune go with --coverage or --instrument");
    choices->prune = !choices->no_prune && (choices->prune || choices->coverage);
    return true;
}

static bool parse(Cli *cli, const char *const *argv, Choices *choices)
{
    const char *least = NULL, *budget = NULL, *predict = NULL, *predict_budget = NULL;
    const Option options[] = {
        {"--instrument", .flag = &choices->instrument},
        {"--sample", .flag = &choices->sample},
        {"--use", .value = &choices->use},
        {"--min-applied", .value = &least},
        {"--versions", .flag = &choices->versions},
        {"--versions-budget", .value = &budget},
        {"--lto", .flag = &choices->lto},
        {"--no-recipe", .flag = &choices->no_recipe},
        {"--coverage", .flag = &choices->coverage},
        {"--prune", .flag = &choices->prune},
        {"--no-prune", .flag = &choices->no_prune},
        {"--predict", .value = &predict},
        {"--predict-budget", .value = &predict_budget},
        {"--predict-from", .value = &choices->foreign},
        {0},
    };

    if (!options_parse(cli, argv, options, OPERANDS_ARE_COMMAND, &choices->command) ||
        !check_counting(cli, choices) || !parse_prediction(cli, predict, predict_budget, choices) ||
        !options_share(cli, "--min-applied", least, &choices->least_applied) ||
        !options_share(cli, "--versions-budget", budget, &choices->budget.share))
        return false;
    if (!budget)
        choices->budget = USUAL_VERSION_BUDGET;
    choices->versions |= budget != NULL;
    if ((least || choices->versions) && !choices->use)
        return FAIL_USAGE(&cli->error, "%s goes with --use",
                          least ? "--min-applied" : "--versions");
    if (choices->versions && choices->sample)
        return FAIL_USAGE(&cli->error,
                          "code versions cannot be sampled; give --versions or --sample");
    if (choices->instrument && choices->sample)
        return FAIL_USAGE(&cli->error, "--instrument counts everything and --sample counts in "
                                       "bursts; give one of them");
    return !(choices->instrument && choices->use) ||
           FAIL_USAGE(&cli->error, "--instrument and --use are separate builds; give one of them");
}

static bool run(Cli *cli, const char *const *argv)
{
    Choices choices = {0};

    if (!parse(cli, argv, &choices))
        return false;

    const char *use = choices.use;
    hone_profile *profile = NULL;
    Build build = {0};
    Bundle maps = {0};
    VersionPlan plan = {0};
    LoadedCalls foreign = {0};
    BuildRequest request = {.command = {.argv = choices.command.items, .out_to_stderr = cli->json},
                            .mode = use                  ? MODE_USE
                                    : choices.instrument ? MODE_INSTRUMENT
                                                         : MODE_PLAIN,
                            .sample = choices.sample,
                            .coverage = choices.coverage,
                            .prune = choices.prune,
                            .prediction = choices.prediction,
                            .recipe.lto = choices.lto,
                            .profile_name = use,
                            .maps = use && bundle_is_file(use) ? &maps : NULL,
                            .versions = choices.versions ? &plan : NULL,
                            .may_be_stale = true,
                            .progress = &cli->progress};
    bool ok =
        use ? load_profile(cli, use, &profile, &maps) : store_open(&cli->store, true, &cli->error);

    request.profile = profile ? &profile->profile : NULL;
    request.prediction.foreign = choices.foreign ? &foreign.calls : NULL;
    ok = ok && (!request.profile || check_thinness(cli, request.profile, choices.least_applied)) &&
         (choices.no_recipe || follow_recipe(cli, &maps.recipe, &request)) &&
         (!choices.foreign || load_foreign(cli, choices.foreign, &foreign)) &&
         (!choices.versions ||
          versions_prepare(&cli->store, request.profile, request.maps, choices.budget,
                           &cli->progress, &plan, &cli->error)) &&
         build_run(&cli->store, &request, &build, &cli->error);
    if (ok) {
        cli->document = json_of_build(&request, &build);
        ok = judge(cli, &request, choices.least_applied, &build);
    }
    build_free(&build);
    calls_unload(&foreign);
    profile_free(&plan.records);
    bundle_free(&maps);
    hone_profile_free(profile);
    return ok;
}

const Command build_command = {
    "build",
    "Run a build with instrumentation, sampling or a profile, or as it is",
    "Usage: hone build [--instrument | --coverage | [--sample] [--use PROFILE]] [OPTION...] -- "
    "CMD...\n\n"
    "Runs a build command with every Clang, GCC or rustc compile in it wrapped. The project needs\n"
    "no change. Files that Hone saw compiled another way are remade.\n\n"
    "  --instrument          Count what the program does when it runs\n"
    "  --coverage            Count for llvm-cov (Clang)\n"
    "  --no-prune, --prune   Keep redundant counter updates with --coverage, or drop them without\n"
    "  --sample              Count in short bursts, cheaply enough to ship (Clang 19 or 22)\n"
    "  --use PROFILE         Optimize with a profile or .hone file, carrying it over edits\n"
    "  --no-recipe           Leave out the LTO and BOLT that a .hone file asks for\n"
    "  --min-applied SHARE   Fail if less of the profile applied, such as 90%, or it is thin\n"
    "  --versions            Copy the functions on which workloads conflict for each (Clang)\n"
    "  --versions-budget S   The most that this may add to the code; 10% by default\n"
    "  --predict WHAT        Test for likely targets by sites, messages, all (default) or none\n"
    "  --predict-budget S    The most that those tests may add to the code; 10% by default\n"
    "  --predict-from FILE   Also take messages from another program's profile\n"
    "  --lto                 Add link-time optimization\n\n"
    "Example: hone build --instrument -- make -j2\n",
    .run = run,
};
