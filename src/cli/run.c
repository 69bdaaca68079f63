#include "cli/cli.h"

#include "store/losses.h"
#include "toolchain/collect.h"

static bool run(Cli *cli, const char *const *argv)
{
    const char *label = NULL, *output = NULL;
    const Option options[] = {
        {"--label", .value = &label},
        {"--output", 'o', .value = &output},
        {0},
    };
    Words command = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ARE_COMMAND, &command) ||
        !store_open(&cli->store, true, &cli->error))
        return false;

    Child child = {.argv = command.items, .out_to_stderr = cli->json};
    Run stored = {.label = label, .command = shell_join(&cli->arena, command.items)};
    Profile profile = {0};
    hone_profile *counts = NULL;
    hone_options writing = cli_profile_options(cli);
    ProfileOutcome outcome = {.output = output, .run = &stored};
    Losses losses = {0};
    ChildResult ended;
    bool ok = collect_counts(&cli->store, &child, &cli->progress, &profile, &losses, &ended,
                             &cli->error) &&
              collect_save(&cli->store, command.items[0], &ended, &profile, &stored, &cli->error) &&
              store_put_losses(&cli->store, stored.origin, &losses, &cli->error);

    cli->child_status = ended.status;
    ok = ok && api_adopt_profile(&profile, &counts, &cli->error);
    if (ok && output &&
        !api_succeeded(hone_profile_write(counts, output, &writing, &outcome.indexed_version),
                       &cli->error)) {
        error_append(&cli->error,
                     "\nThe run is in the store: `hone merge -o PROFILE` writes it out.");
        ok = false;
    }
    if (ok) {
        outcome.profile = counts;
        cli->text_to_stderr = true;
        text_of_profile(&cli->text, &outcome);
        cli->document = json_of_profile(&outcome);
    }
    profile_free(&profile);
    hone_profile_free(counts);
    return ok;
}

const Command run_command = {
    "run",
    "Run an instrumented program and store its profile",
    "Usage: hone run [--label NAME] [-o PROFILE] [--json] -- CMD...\n\n"
    "Runs a command and stores the counts of every instrumented process in it. The command\n"
    "keeps its input, its output and its exit status.\n\n"
    "  --label NAME           Name the workload\n"
    "  -o, --output PROFILE   Also write this run's profile: a file for Clang, a folder for GCC\n\n"
    "Example: hone run -o app.profile -- ./app input\n",
    .run = run,
};
