#include "cli/cli.h"

#include "base/child.h"
#include "base/file.h"
#include "cli/output.h"
#include "report/rectify_views.h"
#include "workflow/versions.h"

typedef struct {
    RectifyRequest repair;
    const char *output;
    Words maps;
    hone_options options;
} Request;

static bool parse(Cli *cli, const char *const *argv, Request *request)
{
    const char *method = NULL, *assume = NULL, *format = NULL, *reader = NULL;
    const Option options[] = {
        {"--train", .value = &request->repair.prior_name},
        {"--method", .value = &method},
        {"--assume", .value = &assume},
        {"--map", .values = &request->maps},
        {"--format", .value = &format},
        {"--for", .value = &reader},
        {"--output", 'o', .value = &request->output},
        {0},
    };
    Words paths = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_rectify_method(cli, method, &request->repair.method))
        return false;
    if (paths.count != 1)
        return FAIL_USAGE(&cli->error, "name one sampled profile, or one folder of them");
    if (!request->repair.prior_name)
        return FAIL_USAGE(&cli->error, "name a training or earlier profile with --train");
    if (!request->output)
        return FAIL_USAGE(&cli->error, "name the repaired profile with -o");
    if (assume && !text_matches(assume, LIST("exact", "sampled")))
        return FAIL_USAGE(&cli->error, "--assume wants exact or sampled, not %s", assume);
    if (text_equal(request->output, "-"))
        request->output = "/dev/stdout";
    request->repair.sample_name = paths.items[0];
    request->repair.assumed = !assume          ? TAKEN_UNKNOWN
                              : *assume == 'e' ? TAKEN_EXACTLY
                                               : TAKEN_SINGLY;
    return output_choose_format(cli, format, reader, &request->options);
}

static bool gather_maps(Cli *cli, const Request *request, Profile *sample, Profile *prior,
                        ProgramMap *map)
{
    const char *paths[] = {request->repair.sample_name, request->repair.prior_name};
    bool ok = true;

    for (size_t i = 0; ok && i < request->maps.count; i++)
        ok = maps_from_path(request->maps.items[i], map, &cli->error);
    for (size_t i = 0; ok && i < COUNT_OF(paths); i++)
        if (bundle_is_file(paths[i]) || (prior->kind == PROFILE_GCC && file_is_folder(paths[i])))
            ok = maps_from_path(paths[i], map, &cli->error);
    return ok && store_open(&cli->store, false, &cli->error) &&
           carry_across_builds(&cli->store, (ReadProfile){prior, paths[1]},
                               (ReadProfile){sample, paths[0]}, &(CarryShares){0}, &cli->error) &&
           maps_from_store(&cli->store, sample, prior, map, &cli->error);
}

static void warn(Cli *cli, const Request *request, const Profile *sample,
                 const Rectification *result)
{
    if (result->taken == TAKEN_EXACTLY && !request->repair.assumed &&
        result->method == RECTIFY_FLOW && !sample->sampling.files)
        progress_tell(&cli->progress, PROGRESS_NOTE,
                      "%s looks exact; if it is a sample, add --assume sampled",
                      request->repair.sample_name);
    else if (result->unmapped && sample->kind != PROFILE_LLVM_FRONT_END)
        progress_tell(
            &cli->progress, PROGRESS_WARNING,
            "%zu of %zu functions have no program map, so their counters were repaired one by one "
            "and may not conserve flow; %s",
            result->unmapped, result->functions,
            sample->kind == PROFILE_GCC ? "give --map the .gcno files of -ftest-coverage"
                                        : "give --map a binary from `hone build --instrument`");
}

static bool write_result(Cli *cli, const Request *request, hone_profile *profile,
                         const Repair *repair)
{
    unsigned version;

    /* From here on there is a draft to clean up. */
    interrupts_catch();
    if (!api_succeeded(hone_profile_write(profile, request->output, &request->options, &version),
                       &cli->error))
        return false;
    text_of_repair(&cli->text, repair);
    buffer_format(&cli->text, "Wrote %s.\nNext: hone build --use %s -- CMD\n", request->output,
                  shell_quote(&cli->arena, request->output));
    cli->document = json_of_repair(repair);
    json_object_set_new(cli->document, "output", json_text(request->output));
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    ProgramMap map = {0};
    Request request = {.repair.map = &map, .options = cli_profile_options(cli)};
    hone_profile *sample = NULL, *prior = NULL;
    Repair repair = {0};
    bool ok =
        parse(cli, argv, &request) && output_check(cli, request.output, &(WeightedPaths){0}) &&
        api_succeeded(hone_profile_read(request.repair.sample_name, &request.options, &sample),
                      &cli->error) &&
        api_succeeded(hone_profile_read(request.repair.prior_name, &request.options, &prior),
                      &cli->error) &&
        gather_maps(cli, &request, &sample->profile, &prior->profile, &map) &&
        profile_rectify(&sample->profile, &prior->profile, &request.repair, &repair.result,
                        &cli->error);

    if (ok) {
        repair.prior_name = request.repair.prior_name;
        warn(cli, &request, &sample->profile, &repair.result);
        ok = profile_sort(&sample->profile, &cli->error) &&
             write_result(cli, &request, sample, &repair);
    }
    hone_profile_free(sample);
    hone_profile_free(prior);
    program_map_free(&map);
    return ok;
}

const Command rectify_command = {
    "rectify",
    "Repair a sampled profile with the help of an earlier one",
    "Usage: hone rectify SAMPLED --train TRAIN [OPTION...] -o OUT\n\n"
    "Sampling leaves zeros where code ran, and counts that do not add up. This repairs them\n"
    "from a training run or the last profile, and says whether there are samples enough.\n\n"
    "  --train PROFILE    The training or earlier profile\n"
    "  -o, --output OUT   A file for Clang, a folder for GCC; - is stdout\n"
    "  --method METHOD    flow (the default), or paper for the rule of Wu et al.\n"
    "  --assume WHAT      exact or sampled; by default Hone judges from the counts\n"
    "  --map PATH         An instrumented binary, or .gcno files, if the store lacks the build\n"
    "  --for COMPILER     Write what it reads: clang-19, /path/to/clang\n"
    "  --format FORMAT    indexed, text or gcda; by default what fits the counts and OUT\n"
    "  --json             Print one JSON object\n\n"
    "Example: hone rectify spool/ --train training.profdata -o app.profdata\n",
    .run = run,
    .ends_at_interrupt = true,
};
