#include "cli/cli.h"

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
    const char *method = NULL, *format = NULL, *build = NULL, *reader = NULL, *threads = NULL;
    const char *onto = NULL;
    Words paths = {0}, weighted = {0}, lists = {0};
    const Option options[] = {
        {"--method", .value = &method},
        {"--weight", .values = &weighted},
        {"--input-files", 'f', .values = &lists},
        {"--format", .value = &format},
        {"--for", .value = &reader},
        {"--output", 'o', .value = &request->output},
        {"--skip-bad", .flag = &request->options.skip_bad},
        {"--threads", 'j', .value = &threads},
        {"--no-rectify", .flag = &request->runs.as_sampled},
        {"--onto", .value = &onto},
        {"--build", .value = &build},
        {"--label", .value = &request->runs.filter.label},
        {0},
    };
    size_t thread_count = 0;

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_id(cli, "--onto", onto, &request->runs.onto) ||
        !options_count(cli, "--threads", threads, MOST_THREADS, &thread_count) ||
        !options_id(cli, "--build", build, &request->runs.filter.build))
        return false;
    request->options.threads = (unsigned)thread_count;
    if (method && !text_equal(method, "sum"))
        return FAIL_USAGE(&cli->error, "--method wants sum, not %s", method);
    if (!request->output)
        return FAIL_USAGE(&cli->error, "name the merged profile with -o");
    if (text_equal(request->output, "-"))
        request->output = "/dev/stdout";
    if ((paths.count || weighted.count || lists.count) && (build || request->runs.filter.label))
        return FAIL_USAGE(&cli->error, "--build and --label select runs of the store, not files");
    if ((paths.count || weighted.count || lists.count) && onto)
        return FAIL_USAGE(&cli->error,
                          "--onto is for the store's runs; `hone add` the files first");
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

static bool sum_store(Cli *cli, const Request *request, hone_profile **total,
                      ProfileOutcome *outcome, Merging *merging)
{
    Profile profile = {0};
    bool ok = store_open(&cli->store, false, &cli->error) &&
              merge_runs(&cli->store, &request->runs, &profile, merging, &cli->error) &&
              api_adopt_profile(&profile, total, &cli->error);

    outcome->inputs = merging->runs;
    outcome->from_store = true;
    profile_free(&profile);
    return ok;
}

static bool run(Cli *cli, const char *const *argv)
{
    Request request = {.runs.progress = &cli->progress, .options = cli_profile_options(cli)};

    if (!parse(cli, argv, &request) || !output_check(cli, request.output, &request.inputs))
        return false;

    hone_profile *total = NULL;
    ProfileOutcome outcome = {.output = request.output};
    Merging merging = {0};
    bool ok = request.inputs.count ? sum_files(cli, &request, &total, &outcome)
                                   : sum_store(cli, &request, &total, &outcome, &merging);

    /* From here on there is a draft to clean up. */
    interrupts_catch();
    ok = ok && api_succeeded(hone_profile_write(total, request.output, &request.options,
                                                &outcome.indexed_version),
                             &cli->error);
    if (ok) {
        outcome.profile = total;
        text_of_merging(&cli->text, &merging);
        text_of_profile(&cli->text, &outcome);
        cli->document = json_of_profile(&outcome);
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
    "With none named, it adds up the runs in the store, and repairs sampled ones.\n\n"
    "  -o, --output OUT         A file for Clang, a folder for GCC; - is stdout\n"
    "  --method sum             Add the counts as they are (the default)\n"
    "  --weight W:PROFILE       Add this one too, times W, which may be a fraction\n"
    "  -f, --input-files LIST   Add those in a list of PROFILE or W:PROFILE lines; - is stdin\n"
    "  --for COMPILER           Write what it reads: clang-19, rustc, /path/to/clang\n"
    "  --format FORMAT          indexed, text or gcda; by default what fits the counts and OUT\n"
    "  --skip-bad               Leave out files that cannot be read, with a warning\n"
    "  -j, --threads N          By default one for each processor, up to 8\n"
    "  --onto BUILD             Carry the stored runs onto this build, not the newest\n"
    "  --build ID               Only the stored runs of this build\n"
    "  --label NAME             Only the stored runs with this label\n"
    "  --no-rectify             Leave the store's samples as they are\n"
    "  --json                   Print one JSON object\n\n"
    "Example: hone merge --for clang-19 --weight 0.25:nightly/ -o app.profdata runs/\n",
    .run = run,
    .ends_at_interrupt = true,
};
