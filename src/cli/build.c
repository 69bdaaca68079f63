#include "cli/cli.h"

#include "toolchain/diagnose.h"

static bool load_profile(Cli *cli, const char *path, hone_profile **loaded)
{
    hone_options options = cli_profile_options(cli);
    StoredBuild newest;

    if (!api_succeeded(hone_profile_read(path, &options, loaded), &cli->error) ||
        !store_open(&cli->store, true, &cli->error))
        return false;

    Profile *profile = &(*loaded)->profile;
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

static bool judge(Cli *cli, const BuildRequest *request, Build *build)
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
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    bool instrument = false, sample = false, lto = false;
    const char *use = NULL;
    const Option options[] = {
        {"--instrument", .flag = &instrument},
        {"--sample", .flag = &sample},
        {"--use", .value = &use},
        {"--lto", .flag = &lto},
        {0},
    };
    Words command = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ARE_COMMAND, &command))
        return false;
    if (instrument && sample)
        return FAIL_USAGE(&cli->error, "--instrument counts everything and --sample counts in "
                                       "bursts; give one of them");
    if (instrument && use)
        return FAIL_USAGE(&cli->error,
                          "--instrument and --use are separate builds; give one of them");

    hone_profile *profile = NULL;
    Build build = {0};
    BuildRequest request = {.command = {.argv = command.items, .out_to_stderr = cli->json},
                            .mode = use          ? MODE_USE
                                    : instrument ? MODE_INSTRUMENT
                                                 : MODE_PLAIN,
                            .sample = sample,
                            .lto = lto,
                            .profile_name = use,
                            .progress = &cli->progress};
    bool ok = use ? load_profile(cli, use, &profile) : store_open(&cli->store, true, &cli->error);

    request.profile = profile ? &profile->profile : NULL;
    ok = ok && build_run(&cli->store, &request, &build, &cli->error);
    if (ok) {
        cli->document = json_of_build(&request, &build);
        ok = judge(cli, &request, &build);
    }
    build_free(&build);
    hone_profile_free(profile);
    return ok;
}

const Command build_command = {
    "build",
    "Run a build with instrumentation, sampling or a profile, or as it is",
    "Usage: hone build [--instrument | [--sample] [--use PROFILE]] [--lto] [--json] -- CMD...\n\n"
    "Runs a build command with every Clang or GCC compile in it wrapped. The project needs no\n"
    "change. Files that Hone saw compiled another way are remade.\n\n"
    "  --instrument    Count what the program does when it runs\n"
    "  --sample        Count in short bursts, cheaply enough to ship (Clang 19 or 22)\n"
    "  --use PROFILE   Optimize with a profile: a file, or a folder of them\n"
    "  --lto           Add link-time optimization\n\n"
    "Example: hone build --instrument -- make -j2\n",
    .run = run,
};
