/* The weighted inputs of a merge, from the command line and from lists. */
#ifndef HONE_CLI_INPUTS_H
#define HONE_CLI_INPUTS_H

#include "workflow/merge_runs.h"

bool inputs_add(Arena *arena, WeightedPaths *inputs, const char *path, double weight, Error *error);
/* From "WEIGHT:PATH". */
bool inputs_add_weighted(Arena *arena, WeightedPaths *inputs, const char *text, Error *error);
/* From a file, or from stdin if `list` is "-". */
bool inputs_add_list(Arena *arena, WeightedPaths *inputs, const char *list, Error *error);

#endif
