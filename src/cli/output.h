/* The profile that `hone merge` or `hone rectify` is about to write, or the page of `hone report`.
 */
#ifndef HONE_CLI_OUTPUT_H
#define HONE_CLI_OUTPUT_H

#include "cli/cli.h"
#include "cli/inputs.h"

/* From --format and --for, which may be NULL. */
bool output_choose_format(Cli *cli, const char *format, const char *reader, hone_options *options);
/* Refuses an output that would replace a run's own counts, and moves the summary out of the way of
 * one that is stdout. */
bool output_check(Cli *cli, const char *output, const WeightedPaths *inputs);
/* Likewise for a page, which may replace no input, and nothing but another page. */
bool output_check_page(Cli *cli, const char *output, const Words *inputs);

#endif
