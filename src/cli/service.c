#include "cli/service.h"

bool service_options_read(Cli *cli, const ServiceOptions *given, Server *servers, size_t count,
                          Metric *metric)
{
    const Words *serve = &given->serve;
    double seconds = USUAL_READY_SECONDS;

    if (serve->count > count)
        return FAIL_USAGE(&cli->error, "--serve is given too often; one command may start several "
                                       "servers, as in 'A & B'");
    if (serve->count && !given->ready)
        return FAIL_USAGE(&cli->error, "--serve needs --ready, with a command that succeeds once "
                                       "the server answers, such as 'curl -sf localhost:8080'");
    if (!serve->count && (given->ready || given->ready_timeout))
        return FAIL_USAGE(&cli->error, "--ready and --ready-timeout go with --serve");
    if (given->higher && given->lower)
        return FAIL_USAGE(&cli->error, "give --higher or --lower, not both");
    if (!options_seconds(cli, "--ready-timeout", given->ready_timeout, &seconds))
        return false;
    for (size_t i = 0; serve->count && i < count; i++)
        servers[i] = (Server){.command = serve->items[i % serve->count],
                              .ready = given->ready,
                              .ready_seconds = seconds};
    *metric = (Metric){given->higher ? given->higher : given->lower, given->higher != NULL};
    return metric_check(metric, &cli->error);
}
