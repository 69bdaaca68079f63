#include "cli/cli.h"

#include "report/diff_views.h"
#include "workflow/versions.h"

enum { FUNCTIONS_SHOWN = 5 };

static bool read_side(Cli *cli, const char *path, hone_profile **profile)
{
    hone_options options = cli_profile_options(cli);
    hone_summary summary = {.size = sizeof summary};

    if (!api_succeeded(hone_profile_read(path, &options, profile), &cli->error))
        return false;
    hone_profile_summary(*profile, &summary);
    if (!summary.total)
        progress_tell(&cli->progress, PROGRESS_WARNING, "%s holds no counts", path);
    return true;
}

/* Puts the other profile in the terms of the reference. `carried` is its share in edited functions.
 */
static bool align(Cli *cli, const Words *paths, hone_profile *reference, hone_profile **other,
                  double *carried)
{
    Profile counts = (*other)->profile;
    double weight = (double)profile_weight(&counts);
    CarryShares shares = {0};

    /* The files answer what matters, so a store that cannot be read only costs the carrying. */
    if (!store_open(&cli->store, false, &cli->error)) {
        progress_tell(&cli->progress, PROGRESS_WARNING, "%s", cli->error.message);
        return true;
    }
    (*other)->profile = (Profile){0};
    hone_profile_free(*other);
    *other = NULL;

    bool ok = carry_across_builds(&cli->store, (ReadProfile){&counts, paths->items[1]},
                                  (ReadProfile){&reference->profile, paths->items[0]}, &shares,
                                  &cli->error) &&
              api_adopt_profile(&counts, other, &cli->error);
    profile_free(&counts);
    *carried = weight > 0 ? shares.carried / weight : 0;
    return ok;
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *top = NULL;
    const Option options[] = {{"--top", .value = &top}, {0}};
    size_t most = FUNCTIONS_SHOWN;
    Words paths = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_count(cli, "--top", top, SIZE_MAX, &most))
        return false;
    if (paths.count != 2)
        return FAIL_USAGE(&cli->error, "name two profiles: the reference, then the other");

    hone_profile *reference = NULL, *other = NULL;
    hone_diff *diff = NULL;
    double carried = 0;
    bool ok = read_side(cli, paths.items[0], &reference) &&
              read_side(cli, paths.items[1], &other) &&
              align(cli, &paths, reference, &other, &carried) &&
              (api_succeeded(hone_diff_new(reference, other, &diff), &cli->error) ||
               FAIL_IN(&cli->error, "%s and %s", paths.items[0], paths.items[1]));
    DiffView view = {diff, {paths.items[0], paths.items[1]}, most ? most : SIZE_MAX, carried};
    if (ok && cli->json)
        cli->document = json_of_diff(&view);
    else if (ok)
        text_of_diff(&cli->text, &view);
    hone_diff_free(diff);
    hone_profile_free(reference);
    hone_profile_free(other);
    return ok;
}

const Command diff_command = {
    "diff",
    "Measure how far one profile is from another, and where",
    "Usage: hone diff [--top N] [--json] REFERENCE OTHER\n\n"
    "Compares two profiles, each scaled to the same total, and names the functions that differ\n"
    "most: those where other code ran, and those where the same code ran differently.\n"
    "Profiles of different versions are matched by their maps, from .hone files or the store.\n\n"
    "  --top N   How many functions to list of each sort: 5 by default, 0 for all\n\n"
    "Example: hone diff training.profdata production.profdata\n",
    .run = run,
    .ends_at_interrupt = true,
};
