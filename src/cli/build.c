#include "cli/cli.h"

#include "toolchain/adopt.h"
#include "toolchain/diagnose.h"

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

static bool run(Cli *cli, const char *const *argv)
{
    bool instrument = false, sample = false, lto = false;
    const char *use = NULL, *least = NULL;
    double least_applied = 0;
    const Option options[] = {
        {"--instrument", .flag = &instrument},
        {"--sample", .flag = &sample},
        {"--use", .value = &use},
        {"--min-applied", .value = &least},
        {"--lto", .flag = &lto},
        {0},
    };
    Words command = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ARE_COMMAND, &command) ||
        !options_share(cli, "--min-applied", least, &least_applied))
        return false;
    if (least && !use)
        return FAIL_USAGE(&cli->error, "--min-applied goes with --use");
    if (instrument && sample)
        return FAIL_USAGE(&cli->error, "--instrument counts everything and --sample counts in "
                                       "bursts; give one of them");
    if (instrument && use)
        return FAIL_USAGE(&cli->error,
                          "--instrument and --use are separate builds; give one of them");

    hone_profile *profile = NULL;
    Build build = {0};
    Bundle maps = {0};
    BuildRequest request = {.command = {.argv = command.items, .out_to_stderr = cli->json},
                            .mode = use          ? MODE_USE
                                    : instrument ? MODE_INSTRUMENT
                                                 : MODE_PLAIN,
                            .sample = sample,
                            .lto = lto,
                            .profile_name = use,
                            .maps = use && bundle_is_file(use) ? &maps : NULL,
                            .may_be_stale = true,
                            .progress = &cli->progress};
    bool ok =
        use ? load_profile(cli, use, &profile, &maps) : store_open(&cli->store, true, &cli->error);

    request.profile = profile ? &profile->profile : NULL;
    ok = ok && build_run(&cli->store, &request, &build, &cli->error);
    if (ok) {
        cli->document = json_of_build(&request, &build);
        ok = judge(cli, &request, least_applied, &build);
    }
    build_free(&build);
    bundle_free(&maps);
    hone_profile_free(profile);
    return ok;
}

const Command build_command = {
    "build",
    "Run a build with instrumentation, sampling or a profile, or as it is",
    "Usage: hone build [--instrument | [--sample] [--use PROFILE]] [--lto] [--json] -- CMD...\n\n"
    "Runs a build command with every Clang or GCC compile in it wrapped. The project needs no\n"
    "change. Files that Hone saw compiled another way are remade.\n\n"
    "  --instrument          Count what the program does when it runs\n"
    "  --sample              Count in short bursts, cheaply enough to ship (Clang 19 or 22)\n"
    "  --use PROFILE         Optimize with a profile or .hone file, carrying it over edits\n"
    "  --min-applied SHARE   Fail if less of the profile applied, such as 0.9 or 90%\n"
    "  --lto                 Add link-time optimization\n\n"
    "Example: hone build --instrument -- make -j2\n",
    .run = run,
};
