/* The options by which `optimize` and `bench` start a server and judge by a printed figure. */
#ifndef HONE_CLI_SERVICE_H
#define HONE_CLI_SERVICE_H

#include "base/server.h"
#include "cli/cli.h"
#include "timing/metric.h"

typedef struct {
    Words serve;
    const char *ready, *ready_timeout, *higher, *lower;
} ServiceOptions;

#define SERVICE_OPTIONS(given)                                                                     \
    {"--serve", .values = &(given).serve}, {"--ready", .value = &(given).ready},                   \
        {"--ready-timeout", .value = &(given).ready_timeout},                                      \
        {"--higher", .value = &(given).higher},                                                    \
    {                                                                                              \
        "--lower", .value = &(given).lower                                                         \
    }

#define SERVICE_HELP                                                                               \
    "  --ready CMD           Succeeds once the server answers\n"                                   \
    "  --ready-timeout S     How long that may take (default 60)\n"                                \
    "  --higher PATTERN      Judge by the number printed after this, such as a throughput\n"       \
    "  --lower PATTERN       Or by one that should be low, such as a latency\n"

/* Fills `count` servers. One --serve fills them all, and none leaves them without a command. */
bool service_options_read(Cli *cli, const ServiceOptions *given, Server *servers, size_t count,
                          Metric *metric);

#endif
