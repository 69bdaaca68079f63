#include "cli/selection.h"

#include "base/child.h"
#include "cli/output.h"
#include "report/carry_views.h"

enum { MOST_THREADS = 256 };

typedef struct {
    const char *output;
    WeightedPaths inputs;
    MergeRequest runs;
    hone_options options;
} Request;

static bool gather_inputs(Cli *cli, const Words *paths, const Words *weighted, const Words *lists,
                          WeightedPaths *inputs)
{
    bool ok = true;

    for (size_t i = 0; ok && i < paths->count; i++)
        ok = inputs_add(&cli->arena, inputs, paths->items[i], 1, &cli->error);
    for (size_t i = 0; ok && i < weighted->count; i++)
        ok = inputs_add_weighted(&cli->arena, inputs, weighted->items[i], &cli->error);
    for (size_t i = 0; ok && i < lists->count; i++)
        ok = inputs_add_list(&cli->arena, inputs, lists->items[i], &cli->error);
    return ok;
}

static bool parse(Cli *cli, const char *const *argv, Request *request)
{
    const char *format = NULL, *reader = NULL, *threads = NULL;
    Selection selection = {0};
    Words paths = {0}, weighted = {0}, lists = {0};
    const Option options[] = {
        {"--method", .value = &selection.method},
        {"--weight", .values = &weighted},
        {"--input-files", 'f', .values = &lists},
        {"--format", .value = &format},
        {"--for", .value = &reader},
        {"--output", 'o', .value = &request->output},
        {"--skip-bad", .flag = &request->options.skip_bad},
        {"--threads", 'j', .value = &threads},
        {"--no-rectify", .flag = &request->runs.as_sampled},
        SELECTING_OPTIONS(selection),
        WEIGHING_OPTIONS(selection),
        {0},
    };
    size_t thread_count = 0;

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_count(cli, "--threads", threads, MOST_THREADS, &thread_count))
        return false;

    bool of_files = paths.count || weighted.count || lists.count;
    if (!selection_request(cli, &selection, of_files ? MERGE_SUM : USUAL_METHOD, &request->runs))
        return false;
    request->options.threads = (unsigned)thread_count;
    if (!request->output)
        return FAIL_USAGE(&cli->error, "name the merged profile with -o");
    if (text_equal(request->output, "-"))
        request->output = "/dev/stdout";
    if (of_files && (run_filter_selects(&request->runs.filter) || selection.onto ||
                     selection.half_life || selection.label_weights.count))
        return FAIL_USAGE(&cli->error,
                          "builds, labels, hosts and times select and weigh runs of the "
                          "store, not files; `hone add` the files first");
    if (text_ends_with(request->output, BUNDLE_SUFFIX))
        return FAIL_USAGE(&cli->error, "`hone export` writes " BUNDLE_SUFFIX
                                       " files; merge writes the compiler's own format");
    return output_choose_format(cli, format, reader, &request->options) &&
           gather_inputs(cli, &paths, &weighted, &lists, &request->inputs);
}

static bool sum_files(Cli *cli, const Request *request, hone_profile **total,
                      ProfileOutcome *outcome)
{
    const WeightedPath *inputs = request->inputs.items;
    hone_merge *merge;

    if (!api_succeeded(hone_merge_new(&request->options, &merge), &cli->error))
        return false;

    bool ok = true;
    for (size_t i = 0; ok && i < request->inputs.count; i++)
        ok = api_succeeded(hone_merge_add_path(merge, inputs[i].path, inputs[i].weight),
                           &cli->error);
    ok = ok && api_succeeded(hone_merge_finish(merge, total), &cli->error);
    outcome->inputs = hone_merge_added(merge);
    outcome->skipped = hone_merge_skipped(merge);
    if (!ok && outcome->skipped && !outcome->inputs)
        error_append(&cli->error, ", so nothing was written");
    hone_merge_free(merge);
    return ok;
}

static bool blend_runs(Cli *cli, const Request *request, hone_profile **total,
                       ProfileOutcome *outcome, Merging *merging)
{
    Profile profile = {0};
    bool ok = store_open(&cli->store, false, &cli->error) &&
              (request->inputs.count
                   ? merge_files_as_runs(&cli->store, &request->inputs, request->options.skip_bad,
                                         &request->runs, &profile, merging, &outcome->skipped,
                                         &cli->error)
                   : selection_report_losses(cli, &request->runs.filter) &&
                         merge_runs(&cli->store, &request->runs, &profile, merging, &cli->error)) &&
              api_adopt_profile(&profile, total, &cli->error);

    outcome->inputs = merging->runs;
    outcome->from_store = !request->inputs.count;
    profile_free(&profile);
    return ok;
}

static bool run(Cli *cli, const char *const *argv)
{
    Request request = {.options = cli_profile_options(cli)};

    if (!parse(cli, argv, &request) || !output_check(cli, request.output, &request.inputs))
        return false;

    hone_profile *total = NULL;
    ProfileOutcome outcome = {.output = request.output};
    Merging merging = {0};
    bool ok = request.inputs.count && request.runs.method == MERGE_SUM
                  ? sum_files(cli, &request, &total, &outcome)
                  : blend_runs(cli, &request, &total, &outcome, &merging);

    /* From here on there is a draft to clean up. */
    interrupts_catch();
    ok = ok && api_succeeded(hone_profile_write(total, request.output, &request.options,
                                                &outcome.indexed_version),
                             &cli->error);
    if (ok) {
        outcome.profile = total;
        text_of_merging(&cli->text, &merging);
        text_of_profile(&cli->text, &outcome);
        if (outcome.from_store)
            console_warn_if_thin(cli, &total->profile);
        cli->document = cli->document ? cli->document : json_object();
        json_object_update_new(cli->document, json_of_profile(&outcome));
        json_object_update_new(cli->document, json_of_merging(&merging));
    }
    hone_profile_free(total);
    return ok;
}

const Command merge_command = {
    "merge",
    "Add up the stored runs, or profile files, into one profile",
    "Usage: hone merge [OPTION...] -o OUT [PROFILE...]\n\n"
    "Adds up profiles: .profraw, .profdata, .proftext or .gcda files, or folders of them.\n"
    "With none named, it blends the runs in the store, and repairs sampled ones.\n\n"
    "  -o, --output OUT         A file for Clang, a folder for GCC; - is stdout\n" METHOD_HELP
    "  --weight W:PROFILE       Add this one too, times W, which may be a fraction\n"
    "  -f, --input-files LIST   Add those in a list of PROFILE or W:PROFILE lines; - is stdin\n"
    "  --for COMPILER           Write what it reads: clang-19, rustc, /path/to/clang\n"
    "  --format FORMAT          indexed, text or gcda; by default what fits the counts and OUT\n"
    "  --skip-bad               Leave out files that cannot be read, with a warning\n"
    "  -j, --threads N          By default one for each processor, up to "
    "8\n" SELECTING_HELP WEIGHING_HELP
    "  --no-rectify             Leave the store's samples as they are\n"
    "  --json                   Print one JSON object\n\n"
    "Example: hone merge --for clang-19 --weight 0.25:nightly/ -o app.profdata runs/\n",
    .run = run,
    .ends_at_interrupt = true,
};
