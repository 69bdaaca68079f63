#include "cli/service.h"

#include "base/path.h"
#include "store/verdict.h"
#include "workflow/undecided.h"

#include <unistd.h>

enum { FULL_EFFORT_FACTOR = 5 };

static bool take_project_file(Cli *cli, const Option *options, ServiceOptions *service)
{
    ServiceOptions given = *service;

    if (!options_from_project(cli, options))
        return false;
    if (given.higher || given.lower) {
        service->higher = given.higher;
        service->lower = given.lower;
    }
    return true;
}

static bool parse(Cli *cli, const char *const *argv, OptimizeRequest *request)
{
    const char *budget = NULL, *effort = NULL;
    ServiceOptions service = {0};
    const Option options[] = {
        {"--resume", .flag = &request->resume},
        {"--build", .value = &request->build},
        {"--run", .values = &request->runs},
        {"--check", .values = &request->checks},
        {"--clean", .value = &request->clean},
        {"--effort", .value = &effort},
        {"--budget", .value = &budget},
        {"--no-lto", .flag = &request->skip_lto},
        {"--output", 'o', .value = &request->output},
        SERVICE_OPTIONS(service),
        {0},
    };

    /* The project file has no say in a run that is resumed, or in whether one is. */
    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL) ||
        (!request->resume && !take_project_file(cli, options + 1, &service)) ||
        !options_seconds(cli, "--budget", budget, &request->budget) ||
        !service_options_read(cli, &service, &request->server, 1, &request->metric))
        return false;
    if (!request->resume && (!request->build || !request->runs.count))
        return FAIL_USAGE(&cli->error,
                          "give the build command and a workload, here or in " PROJECT_FILE ": "
                          "hone optimize --build 'make -j2' --run './app input'");
    if (effort && !text_matches(effort, LIST("quick", "full")))
        return FAIL_USAGE(&cli->error, "--effort wants quick or full, not %s", effort);
    if (request->output && !text_ends_with(request->output, BUNDLE_SUFFIX))
        return FAIL_USAGE(&cli->error, "--output names the recipe, such as app" BUNDLE_SUFFIX
                                       "; the program stays where the build puts it");
    if (request->output && access(path_folder(&cli->arena, request->output), W_OK) != 0)
        return FAIL_ERRNO(&cli->error, "cannot write %s", request->output);
    request->full_effort = text_equal(effort, "full");
    if (!budget && !request->resume)
        request->budget = DEFAULT_BUDGET_SECONDS * (request->full_effort ? FULL_EFFORT_FACTOR : 1);
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    OptimizeRequest request = {.progress = &cli->progress};
    Optimization result = {0};
    bool ok = parse(cli, argv, &request) && store_open(&cli->store, true, &cli->error) &&
              (!request.resume ||
               undecided_fill_request(&cli->store, &cli->arena, &request, &cli->error)) &&
              optimize(&cli->store, &request, &result, &cli->error);

    if (ok) {
        text_of_optimization(&cli->text, &request, &result);
        cli->document = json_of_optimization(&request, &result);
        ok = store_put_verdict(&cli->store, cli->document, &cli->error);
    }
    optimization_free(&result);
    return ok;
}

const Command optimize_command = {
    "optimize",
    "Train, rebuild, check and time a program, and keep the fastest build",
    "Usage: hone optimize --build CMD --run CMD... [OPTION...]\n"
    "       hone optimize --resume [--budget SECONDS] [-o FILE]\n\n"
    "Builds the program as usual and with instrumentation, trains it, and rebuilds it with the\n"
    "profile, with and without LTO. The fastest build that behaves the same stays in place.\n"
    "Each CMD is one shell command; the workloads are run many times. Options that are not given\n"
    "come from " PROJECT_FILE ", whose lines are such as `build = make -j2`.\n\n"
    "  --build CMD           Builds the program\n"
    "  --run CMD             A workload to train on and to time; may be repeated\n"
    "  --check CMD           A workload that must not get slower, never trained on; may be "
    "repeated\n"
    "  --clean CMD           Run before each build; needed if the project was built without Hone\n"
    "  --effort quick|full   Full also tries BOLT, and times each comparison for 300 s, not 60\n"
    "  --budget SECONDS      Or for this long, at most\n"
    "  --resume              After an unclear verdict, time the same builds again, for longer\n"
    "  --no-lto              Do not try link-time optimization\n"
    "  -o, --output FILE     Also save the recipe there, for `hone build --use`\n"
    "  --serve CMD           Start this server for each run; the workloads are its "
    "load\n" SERVICE_HELP "  --json                Print one JSON object\n\n"
    "Example: hone optimize --build 'make -j2' --run './app input'\n",
    .run = run,
};
