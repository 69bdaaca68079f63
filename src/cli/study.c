#include "cli/cli.h"

#include "base/file.h"
#include "base/path.h"
#include "report/study_views.h"

#include <stdlib.h>

/* The paper's. */
#define BURSTY_RATES "0.1%,1%,5%,10%,20%,40%"
#define UNIFORM_RATES "1/500000,1/100000,1/50000,1/10000,1/1000,1/100"

enum { STUDY_BUDGET_SECONDS = 20 };

static int compare_rates(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static bool parse_rates(Cli *cli, const char *name, const char *list, Rates *rates)
{
    if (text_equal(list, "none"))
        return true;
    for (const char *at = list;; at++) {
        char *end;
        double *rate = ARRAY_ADD(&cli->arena, rates);

        if (!rate)
            return FAIL_MEMORY(&cli->error);
        *rate = strtod(at, &end);
        if (*end == '/') {
            *rate /= strtod(end + 1, &end);
        } else if (*end == '%') {
            *rate /= 100;
            end++;
        }
        if (!(*rate >= 1e-9 && *rate <= 1) || (*end && *end != ','))
            return FAIL_USAGE(&cli->error,
                              "%s wants rates up to 1, such as 0.01,5%%,1/1000, or none; not %s",
                              name, list);
        at = end;
        if (!*at)
            break;
    }
    qsort(rates->items, rates->count, sizeof *rates->items, compare_rates);
    for (size_t i = 1; i < rates->count; i++)
        if (rates->items[i] == rates->items[i - 1])
            return FAIL_USAGE(&cli->error, "%s has the rate %g twice", name, rates->items[i]);
    return true;
}

static bool parse(Cli *cli, const char *const *argv, StudyRequest *request, const char **folder)
{
    OptimizeRequest *project = &request->project;
    const char *bursty = NULL, *uniform = NULL, *method = NULL, *budget = NULL, *seed = NULL;
    bool resume = false, restart = false;
    const Option options[] = {
        {"--build", .value = &project->build},
        {"--run", .values = &project->runs},
        {"--train", .values = &project->checks},
        {"--clean", .value = &project->clean},
        {"--bursty", .value = &bursty},
        {"--uniform", .value = &uniform},
        {"--method", .value = &method},
        {"--budget", .value = &budget},
        {"--seed", .value = &seed},
        {"--output", 'o', .value = folder},
        {"--resume", .flag = &resume},
        {"--restart", .flag = &restart},
        {0},
    };

    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL))
        return false;
    if (!project->build || !project->runs.count || !project->checks.count)
        return FAIL_USAGE(
            &cli->error,
            "give --build, the real workload as --run, and a smaller or different one as --train");
    if (resume && restart)
        return FAIL_USAGE(&cli->error, "give --resume or --restart, not both");
    request->resumption = resume ? RESUME_ALWAYS : restart ? RESUME_NEVER : RESUME_IF_SAME;
    return parse_rates(cli, "--bursty", bursty ? bursty : BURSTY_RATES,
                       &request->rates[SAMPLED_IN_BURSTS]) &&
           parse_rates(cli, "--uniform", uniform ? uniform : UNIFORM_RATES,
                       &request->rates[SAMPLED_UNIFORMLY]) &&
           options_rectify_method(cli, method, &request->method) &&
           options_seconds(cli, "--budget", budget, &project->budget) &&
           options_count(cli, "--seed", seed, UINT32_MAX, &request->seed);
}

static bool report(Cli *cli, const StudyRequest *request, const Study *study, const char *folder)
{
    Arena *arena = &cli->arena;
    Buffer csv = {0};

    text_of_study(&cli->text, request, study);
    cli->document = json_of_study(request, study);
    csv_of_study(&csv, request, study);

    const char *json = arena_format(arena, "%s\n", json_encode(arena, json_incref(cli->document)));
    FileContents files[] = {
        {path_join(arena, folder, "study.json"), bytes_of_text(json)},
        {path_join(arena, folder, "study.csv"), buffer_into_bytes(&csv, arena)}};
    if (!arena_check(arena, &cli->error) || !folder_create(folder, &cli->error) ||
        !files_write(files, COUNT_OF(files), &cli->error))
        return false;
    buffer_format(&cli->text,
                  "\nWrote %s and %s.\nNext: hone build --sample --use PROFILE -- CMD\n",
                  files[0].path, files[1].path);
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    StudyRequest request = {
        .project = {.budget = STUDY_BUDGET_SECONDS, .progress = &cli->progress}};
    const char *folder = NULL;
    Study study = {0};
    bool ok = parse(cli, argv, &request, &folder) && store_open(&cli->store, true, &cli->error) &&
              study_run(&cli->store, &request, &study, &cli->error) &&
              report(cli, &request, &study, folder ? folder : study.folder);

    study_free(&study);
    return ok;
}

const Command study_command = {
    "study",
    "Measure how few samples your program needs",
    "Usage: hone study --build CMD --run CMD... --train CMD... [OPTION...]\n\n"
    "Samples the workload at several rates, builds from each sample as it is and rectified, and\n"
    "times each build. By default that is 26 builds. It needs Clang 19 or 22, and resumes where\n"
    "it was stopped.\n\n"
    "  --build CMD        The usual build\n"
    "  --run CMD          The real workload, which is sampled and timed; may be repeated\n"
    "  --train CMD        The training workload, which repairs the samples; may be repeated\n"
    "  --clean CMD        Run before each build\n"
    "  --bursty RATES     Shares of the time (default " BURSTY_RATES "), or none\n"
    "  --uniform RATES    Shares of the instructions (default 1/500000 to 1/100), or none\n"
    "  --method METHOD    flow (the default) or paper\n"
    "  --budget SECONDS   For timing each build (default 20)\n"
    "  --seed N           For the simulated samples\n"
    "  -o, --output DIR   Where study.json and study.csv go (default .hone/study)\n"
    "  --restart          Forget the earlier study\n"
    "  --resume           Go on with it even though the program differs\n\n"
    "Example: hone study --build 'make -j2' --run './app real' --train './app small'\n",
    .run = run,
};
