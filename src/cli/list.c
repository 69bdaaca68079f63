#include "cli/selection.h"

static bool run(Cli *cli, const char *const *argv)
{
    Selection selection = {0};
    const Option options[] = {SELECTING_OPTIONS(selection), {0}};
    RunFilter filter;
    Runs runs = {0};
    SetAsideFiles bad = {0};

    if (!options_parse(cli, argv, options, OPERANDS_NONE, NULL) ||
        !selection_filter(cli, &selection, &filter) ||
        !store_open(&cli->store, false, &cli->error) ||
        !store_list_runs(&cli->store, &cli->arena, filter, &runs, &cli->error) ||
        !store_list_set_aside(&cli->store, &cli->arena, filter, &bad, &cli->error))
        return false;
    if (cli->json)
        cli->document = json_of_runs(&runs, &bad);
    else
        text_of_runs(&cli->text, &runs, &bad);
    return true;
}

const Command list_command = {
    "list",
    "List the stored runs",
    "Usage: hone list [OPTION...]\n\n"
    "Lists the runs in the order that they were stored, and the files that `hone add` set "
    "aside.\n\n" SELECTING_HELP,
    .run = run,
};
