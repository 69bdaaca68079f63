#include "cli/selection.h"

#include "base/child.h"
#include "cli/output.h"
#include "report/carry_views.h"

/* Thunks and the like have counts and no map. */
static const double nearly_all = 0.99;

/* Such a file has no build, label or host, so it may belong to any selection of its time. */
static bool report_set_aside(Cli *cli, const RunFilter *filter)
{
    SetAsideFiles files = {0};

    if (!store_list_set_aside(&cli->store, &cli->arena,
                              (RunFilter){.since = filter->since, .until = filter->until}, &files,
                              &cli->error))
        return false;
    if (files.count)
        progress_tell(&cli->progress, PROGRESS_WARNING,
                      "the counts of %zu file%s that `hone add` set aside are missing; `hone list` "
                      "has each reason, such as %s",
                      files.count, plural(files.count), files.items[files.count - 1].reason);
    return json_object_set_new(cli->document, "set_aside", json_of_set_aside(&files)) == 0 ||
           FAIL_MEMORY(&cli->error);
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *output = NULL;
    Selection selection = {0};
    MergeRequest request = {0};
    bool maps_only = false;
    const Option options[] = {
        {"--output", 'o', .value = &output},
        SELECTING_OPTIONS(selection),
        WEIGHING_OPTIONS(selection),
        {"--method", .value = &selection.method},
        {"--maps-only", .flag = &maps_only},
        {"--no-rectify", .flag = &request.as_sampled},
        {0},
    };

    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL) ||
        !selection_request(cli, &selection, USUAL_METHOD, &request))
        return false;
    if (!output)
        return FAIL_USAGE(&cli->error, "name the file with -o, such as -o app" BUNDLE_SUFFIX);
    if (text_equal(output, "-"))
        output = "/dev/stdout";

    Export result = {0};
    bool ok = output_check(cli, output, &(WeightedPaths){0}) &&
              store_open(&cli->store, false, &cli->error) &&
              selection_report_losses(cli, &request.filter) &&
              (maps_only || report_set_aside(cli, &request.filter)) &&
              export_gather(&cli->store, &request, maps_only, &result, &cli->error);

    /* From here on there is a draft to clean up. */
    interrupts_catch();
    ok = ok && bundle_save(&result.bundle, output, &cli->error);
    if (ok && result.mapped < nearly_all)
        progress_tell(&cli->progress, PROGRESS_WARNING,
                      "%.0f%% of the counts have no program map, and will be lost where their "
                      "functions change; `hone add` the unstripped program, or a file that `hone "
                      "export` wrote where it was built",
                      100 * (1 - result.mapped));
    if (ok) {
        console_warn_if_thin(cli, &result.profile);
        text_of_export(&cli->text, &result, output);
        json_object_update_new(cli->document, json_of_export(&result, output));
    }
    export_free(&result);
    return ok;
}

const Command export_command = {
    "export",
    "Write the merged runs and their program maps as one file",
    "Usage: hone export [OPTION...] -o FILE.hone\n\n"
    "Merges the store's runs, and writes them with the maps that carry them to later versions\n"
    "of the source. `hone build --use` and `hone add` take the file on any machine. Where there\n"
    "are no runs, it holds the maps of the newest build alone.\n\n"
    "  -o, --output FILE        - is stdout\n" METHOD_HELP SELECTING_HELP WEIGHING_HELP
    "  --maps-only              The newest build's maps alone, even if there are runs\n"
    "  --no-rectify             Leave samples as they are\n"
    "  --json                   Print one JSON object\n\n"
    "Example: hone export -o app.hone\n",
    .run = run,
    .ends_at_interrupt = true,
};
