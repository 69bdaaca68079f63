/* The profile that `hone merge` is about to write. */
#ifndef HONE_CLI_OUTPUT_H
#define HONE_CLI_OUTPUT_H

#include "cli/cli.h"
#include "cli/inputs.h"

/* Refuses an output that would replace a run's own counts, and moves the summary out of the way of
 * one that is stdout. */
bool output_check(Cli *cli, const char *output, const WeightedPaths *inputs);

#endif
