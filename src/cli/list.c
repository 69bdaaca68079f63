#include "cli/cli.h"

static bool run(Cli *cli, const char *const *argv)
{
    const char *build = NULL;
    RunFilter filter = {0};
    const Option options[] = {
        {"--build", .value = &build},
        {"--label", .value = &filter.label},
        {0},
    };
    Runs runs = {0};

    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL) ||
        !options_id(cli, "--build", build, &filter.build) ||
        !store_open(&cli->store, false, &cli->error) ||
        !store_list_runs(&cli->store, &cli->arena, filter, &runs, &cli->error))
        return false;
    text_of_runs(&cli->text, &runs);
    cli->document = json_of_runs(&runs);
    return true;
}

const Command list_command = {
    "list",
    "List the stored runs",
    "Usage: hone list [--build ID] [--label NAME] [--json]\n\n"
    "Lists the runs in the store, oldest first.\n",
    .run = run,
};
