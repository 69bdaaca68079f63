#include "cli/service.h"

static bool run(Cli *cli, const char *const *argv)
{
    BenchRequest request = {.budget = DEFAULT_BUDGET_SECONDS, .progress = &cli->progress};
    ServiceOptions service = {0};
    const char *budget = NULL;
    const Option options[] = {{"--budget", .value = &budget}, SERVICE_OPTIONS(service), {0}};
    Words commands = {0};
    Comparison comparison;

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &commands) ||
        !options_seconds(cli, "--budget", budget, &request.budget) ||
        !service_options_read(cli, &service, request.servers, 2, &request.metric))
        return false;
    if (commands.count != 2 && (commands.count != 1 || service.serve.count != 2))
        return FAIL_USAGE(&cli->error, "give two commands, each in quotes%s",
                          service.serve.count ? ", or --serve twice and one command" : "");
    request.commands[0] = commands.items[0];
    request.commands[1] = commands.items[commands.count - 1];
    if (!bench_commands(&request, &comparison, &cli->error))
        return false;
    text_of_bench(&cli->text, &request, &comparison);
    cli->document = json_of_bench(&request, &comparison);
    return true;
}

const Command bench_command = {
    "bench",
    "Time two commands, or two servers, against each other",
    "Usage: hone bench [OPTION...] CMD_A CMD_B\n"
    "       hone bench --serve SERVER_A --serve SERVER_B --ready CMD [OPTION...] LOAD\n\n"
    "Runs two shell commands in turns until it is clear which is faster, or that neither is.\n"
    "The speedup is A's time over B's. It is above 1 when B is better, by a figure too.\n\n"
    "  --budget SECONDS      Stop after about this long (default 60)\n"
    "  --serve CMD           Start this server for each run; give it twice for A and "
    "B\n" SERVICE_HELP "  --json                Print one JSON object\n\n"
    "Example: hone bench './app.old input' './app input'\n",
    .run = run,
};
