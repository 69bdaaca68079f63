/* Which lines and branches of GCC's notes can be believed. GCC writes them after its early passes,
 * and does not say what those did. */
#ifndef HONE_ANALYSIS_GCC_LINES_H
#define HONE_ANALYSIS_GCC_LINES_H

#include "analysis/partial_flow.h"

/* `flow` has the counts of `function`, and just its own lines. This gives it a graph without the
 * lines that may have strayed, and gives each block its SourceMark. Exhaustion is left in the
 * arena. */
void gcc_lines_judge(Arena *arena, const MappedFunction *function, PartialFlow *flow,
                     uint8_t *marks);

#endif
