#include "cli/cli.h"

#include "store/losses.h"
#include "toolchain/collect.h"
#include "toolchain/rust_training.h"

static bool write_output(Cli *cli, hone_profile *counts, ProfileOutcome *outcome, Error *error)
{
    hone_options writing = cli_profile_options(cli);

    return api_succeeded(
        hone_profile_write(counts, outcome->output, &writing, &outcome->indexed_version), error);
}

/* The output comes first, as the store may be full or keep us waiting. Neither place is passed over
 * because the other has failed. *saved is set if either has the counts. */
static bool save(Cli *cli, const char *program, const ChildResult *ended, Profile *profile,
                 Run *run, ProfileOutcome *outcome, hone_profile **counts, bool *saved)
{
    Error *error = &cli->error, unwritten;
    bool described = collect_describe(&cli->store, program, ended, profile, run, error);

    if (profile->kind == PROFILE_EMPTY || !api_adopt_profile(profile, counts, error))
        return false;

    bool written = outcome->output && write_output(cli, *counts, outcome, &unwritten);
    bool stored = described && store_add_run(&cli->store, run, &(*counts)->profile, error);

    *saved = written || stored;
    if (written && !stored) {
        collect_tell_place(outcome->output, run->label, error);
    } else if (outcome->output && !written && stored) {
        *error = unwritten;
        error_append(error, "\nThe run is in the store: `hone merge -o PROFILE` writes it out.");
    } else if (outcome->output && !written) {
        error_append(error, "\nAlso, %s", unwritten.message);
    }
    return stored && (written || !outcome->output);
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *label = NULL, *output = NULL;
    const Option options[] = {
        {"--label", .value = &label},
        {"--output", 'o', .value = &output},
        {0},
    };
    Words command = {0};
    const char *settings[2] = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ARE_COMMAND, &command) ||
        !store_open(&cli->store, true, &cli->error) ||
        !rust_training_setting(&cli->store, &cli->arena, settings, &cli->error))
        return false;

    Child child = {.argv = command.items, .environment = settings, .out_to_stderr = cli->json};
    Run stored = {.label = label, .command = shell_join(&cli->arena, command.items)};
    Profile profile = {0};
    hone_profile *counts = NULL;
    ProfileOutcome outcome = {.output = output, .run = &stored};
    Losses losses = {0};
    ChildResult ended;
    const char *folder;
    bool saved = false;
    bool ok = collect_keeping(&cli->store, &child, &cli->progress, &profile, &losses, &ended,
                              &folder, &cli->error) &&
              save(cli, command.items[0], &ended, &profile, &stored, &outcome, &counts, &saved) &&
              store_put_losses(&cli->store, stored.origin, &losses, &cli->error);

    collect_release(folder, saved, label, &cli->error);
    cli->child_status = ended.status;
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
