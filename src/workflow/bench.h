/* Timing two shell commands against each other. */
#ifndef HONE_WORKFLOW_BENCH_H
#define HONE_WORKFLOW_BENCH_H

#include "timing/paired.h"

/* Their output is discarded, and either one's failure is an error. */
bool bench_commands(const char *const commands[2], double budget, const Progress *progress,
                    Comparison *comparison, Error *error);

#endif
