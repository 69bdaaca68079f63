/* Timing two shell commands against each other. */
#ifndef HONE_WORKFLOW_BENCH_H
#define HONE_WORKFLOW_BENCH_H

#include "base/server.h"
#include "timing/metric.h"
#include "timing/paired.h"

typedef struct {
    const char *commands[2];
    Server servers[2]; /* they may have no command */
    Metric metric;
    double budget;
    const Progress *progress;
} BenchRequest;

/* Either side's failure is an error. */
bool bench_commands(const BenchRequest *request, Comparison *comparison, Error *error);

#endif
