#include "cli/selection.h"

#include "report/workload_views.h"

enum { LISTED = 10 };

static bool place(Cli *cli, const char *path, Survey *survey)
{
    hone_options options = cli_profile_options(cli);
    hone_profile *profile = NULL;
    bool ok = api_succeeded(hone_profile_read(path, &options, &profile), &cli->error);
    Profile counts = ok ? profile->profile : (Profile){0};

    if (ok)
        profile->profile = (Profile){0};
    hone_profile_free(profile);
    ok = ok && survey_place(&cli->store, survey, (ReadProfile){&counts, path}, &cli->error);
    profile_free(&counts);
    return ok;
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *top = NULL, *most_drift = NULL;
    Survey survey = {0};
    SurveyView view = {.survey = &survey, .most_drift = USUAL_DISTANCE, .most = LISTED};
    Selection selection = {0};
    MergeRequest request = {0};
    bool check = false;
    const Option options[] = {
        SELECTING_OPTIONS(selection),
        WEIGHING_OPTIONS(selection),
        {"--nearest", .value = &view.placed},
        {"--max-drift", .value = &most_drift},
        {"--check", .flag = &check},
        {"--top", .value = &top},
        {0},
    };
    bool ok = options_parse(cli, argv, options, OPERANDS_NONE, NULL) &&
              selection_request(cli, &selection, MERGE_CONSENSUS, &request) &&
              options_count(cli, "--top", top, SIZE_MAX, &view.most) &&
              options_distance(cli, "--max-drift", most_drift, &view.most_drift) &&
              store_open(&cli->store, false, &cli->error) &&
              selection_report_losses(cli, &request.filter) &&
              survey_make(&cli->store, &request, &survey, &cli->error) &&
              survey_find_drift(&cli->store, &survey, &cli->error) &&
              (!view.placed || place(cli, view.placed, &survey));

    view.most = view.most ? view.most : SIZE_MAX;
    if (ok)
        console_warn_if_thin(cli, &survey.blend);
    if (ok && cli->json)
        json_object_update_new(cli->document, json_of_survey(&view));
    else if (ok)
        text_of_survey(&cli->text, &view);
    if (ok && check && !survey.built)
        ok = FAIL(&cli->error, "no build in this store applied a profile, so there is no drift to "
                               "check; `hone add` what `hone export` wrote where it was built");
    if (ok && check && survey_advises_rebuild(&view))
        ok = FAIL(&cli->error,
                  "the runs have drifted %.2f from the last build's profile, which is "
                  "more than %g; rebuild",
                  survey.drift, view.most_drift);
    survey_free(&survey);
    return ok;
}

const Command workloads_command = {
    "workloads",
    "Show the kinds of run in the store, their conflicts, and their drift",
    "Usage: hone workloads [OPTION...]\n\n"
    "Sorts the store's runs into workloads and outliers. Names the functions that set each\n"
    "apart and the branches on which they conflict, and says whether to rebuild.\n\n"
    "  --nearest PROFILE        Also say which workload this run is nearest to\n"
    "  --max-drift D            Advise a rebuild beyond this distance; 0.4 of 2 by default\n"
    "  --check                  Exit with 1 if a rebuild is advised\n"
    "  --top N                  Outliers and conflicts to list: 10 by default, 0 for "
    "all\n" SELECTING_HELP WEIGHING_HELP "\nExample: hone workloads --since 7d --check\n",
    .run = run,
    .ends_at_interrupt = true,
};
