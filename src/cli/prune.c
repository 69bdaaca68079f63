#include "cli/selection.h"

static bool run(Cli *cli, const char *const *argv)
{
    Selection selection = {0};
    RunFilter filter;
    const char *age = NULL;
    bool all = false, dry_run = false;
    const Option options[] = {
        SELECTING_OPTIONS(selection),
        {"--older-than", .value = &age},
        {"--all", .flag = &all},
        {"--dry-run", .flag = &dry_run},
        {0},
    };
    Pruning pruning;

    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL) ||
        !selection_filter(cli, &selection, &filter) ||
        !options_time(cli, "--older-than", age, &filter.until))
        return false;
    if (age && selection.until)
        return FAIL_USAGE(&cli->error, "--older-than is the same as --until; give only one");
    if (all == run_filter_selects(&filter))
        return FAIL_USAGE(&cli->error, all ? "--all forgets every run; give it alone"
                                           : "say which runs to forget, such as --older-than 30d, "
                                             "or give --all");
    if (!store_open(&cli->store, false, &cli->error) ||
        !store_prune(&cli->store, filter, dry_run, &cli->progress, &pruning, &cli->error))
        return false;
    buffer_format(&cli->text, "%s %zu run%s; %zu %s.\n", dry_run ? "Would forget" : "Forgot",
                  pruning.removed, plural(pruning.removed), pruning.kept,
                  pruning.kept == 1 ? "stays" : "stay");
    cli->document = json_pack("{sI sI sb}", "removed", (json_int_t)pruning.removed, "kept",
                              (json_int_t)pruning.kept, "dry_run", dry_run);
    return true;
}

const Command prune_command = {
    "prune",
    "Forget stored runs",
    "Usage: hone prune [OPTION...]\n\n"
    "Removes the selected runs from the store, and gives their room back. The builds and their\n"
    "maps stay, and so do the files that the runs were added from.\n\n" SELECTING_HELP
    "  --older-than AGE         The same as --until\n"
    "  --all                    Every run\n"
    "  --dry-run                Only say how many\n\n"
    "Example: hone prune --older-than 30d\n",
    .run = run,
};
