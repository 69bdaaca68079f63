/* Swapping programs and libraries does not swap all that a build leads to. The build may run a
 * generator that it has compiled, and a workload may link a program from the build's objects. */
#ifndef HONE_WORKFLOW_SIDE_PRODUCTS_H
#define HONE_WORKFLOW_SIDE_PRODUCTS_H

#include "workflow/trials.h"

/* Looks at the files other than code that a build wrote. A plain build's are added to `plain`. Any
 * other's set `differs`, unless they are all there. */
bool side_data_compare(Arena *arena, const FileWatch *watch, bool is_plain, Table *plain,
                       bool *differs, Error *error);

/* Fails if the workloads have made a program that holds the instrumented build's code. */
bool side_programs_check(const Trials *trials, const FileWatch *watch, Error *error);
/* Adds a hint if a training run failed in linking such a program. */
void side_link_explain(const Child *command, Error *error);

#endif
