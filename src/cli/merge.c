#include "cli/cli.h"

static bool parse_format(Cli *cli, const char *name, ProfileFormat *format)
{
    static const char *const names[] = {[FORMAT_FITTING] = NULL,
                                        [FORMAT_INDEXED] = "indexed",
                                        [FORMAT_TEXT] = "text",
                                        [FORMAT_GCDA] = "gcda"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *format = (ProfileFormat)i;
        if (text_equal(names[i], name))
            return true;
    }
    return FAIL_USAGE(&cli->error, "--format wants indexed, text or gcda, not %s", name);
}

static bool sum_files(Cli *cli, const Words *paths, bool skip_bad, Profile *total,
                      ProfileOutcome *outcome)
{
    ProfileLoad load = {.skip_bad = skip_bad, .progress = &cli->progress};

    for (size_t i = 0; i < paths->count; i++)
        if (!profile_load(paths->items[i], total, &load, &cli->error))
            return false;
    outcome->inputs = load.files_read;
    outcome->skipped = load.files_skipped;
    return load.files_read || FAIL(&cli->error, "no file could be read, so nothing was written");
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *method = NULL, *format_name = NULL, *output = NULL, *build = NULL;
    bool skip_bad = false;
    RunFilter filter = {0};
    const Option options[] = {
        {"--method", .value = &method},
        {"--format", .value = &format_name},
        {"--output", 'o', .value = &output},
        {"--skip-bad", .flag = &skip_bad},
        {"--build", .value = &build},
        {"--label", .value = &filter.label},
        {0},
    };
    ProfileFormat format;
    Words paths = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !parse_format(cli, format_name, &format) ||
        !options_id(cli, "--build", build, &filter.build))
        return false;
    if (method && !text_equal(method, "sum"))
        return FAIL_USAGE(&cli->error, "--method wants sum, not %s", method);
    if (!output)
        return FAIL_USAGE(&cli->error, "name the merged profile with -o");
    if (paths.count && (filter.build || filter.label))
        return FAIL_USAGE(&cli->error, "--build and --label select runs of the store, not files");

    Profile total = {0};
    ProfileOutcome outcome = {.profile = &total, .output = output, .from_store = !paths.count};
    bool ok = paths.count ? sum_files(cli, &paths, skip_bad, &total, &outcome)
                          : store_open(&cli->store, false, &cli->error) &&
                                store_sum_runs(&cli->store, filter, &cli->progress, &total,
                                               &outcome.inputs, &cli->error);
    ok = ok && profile_save(&total, output, format, &cli->error);
    if (ok) {
        text_of_profile(&cli->text, &outcome);
        cli->document = json_of_profile(&outcome);
    }
    profile_free(&total);
    return ok;
}

const Command merge_command = {
    "merge",
    "Add up the stored runs, or profile files, into one profile",
    "Usage: hone merge [OPTION...] -o OUT [PROFILE...]\n\n"
    "Adds up profiles: .profraw, .profdata, .proftext or .gcda files, or folders of them.\n"
    "With none named, it adds up the runs in the store.\n\n"
    "  -o, --output OUT   A file for Clang, a folder for GCC\n"
    "  --method sum       Add the counts as they are (the default)\n"
    "  --format FORMAT    indexed, text or gcda; by default what fits the counts and OUT's name\n"
    "  --skip-bad         Leave out files that cannot be read, with a warning\n"
    "  --build ID         Only the stored runs of this build\n"
    "  --label NAME       Only the stored runs with this label\n"
    "  --json             Print one JSON object\n",
    run,
};
