#include "cli/cli.h"

#include "workflow/bench.h"

static bool run(Cli *cli, const char *const *argv)
{
    const char *budget_text = NULL;
    const Option options[] = {{"--budget", .value = &budget_text}, {0}};
    double budget = DEFAULT_BUDGET_SECONDS;
    Words commands = {0};
    Comparison comparison;

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &commands) ||
        !options_seconds(cli, "--budget", budget_text, &budget))
        return false;
    if (commands.count != 2)
        return FAIL_USAGE(&cli->error, "give two commands, each in quotes");
    if (!bench_commands(commands.items, budget, &cli->progress, &comparison, &cli->error))
        return false;
    text_of_bench(&cli->text, commands.items, &comparison);
    cli->document = json_of_comparison(&comparison);
    return true;
}

const Command bench_command = {
    "bench",
    "Time two commands against each other",
    "Usage: hone bench [--budget SECONDS] [--json] CMD_A CMD_B\n\n"
    "Runs two shell commands in turns until it is clear which is faster, or that neither is.\n"
    "The speedup is A's time over B's.\n\n"
    "  --budget SECONDS   Stop after about this long (default 60)\n\n"
    "Example: hone bench './app.old input' './app input'\n",
    .run = run,
};
