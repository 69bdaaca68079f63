/* When the timing is unclear, the candidates stay in the store: copies of their programs to time
 * again, and a recipe for each. A note beside them tells what they were made from. */
#ifndef HONE_WORKFLOW_UNDECIDED_H
#define HONE_WORKFLOW_UNDECIDED_H

#include "workflow/workshop.h"

/* With the plain build in place: writes the note. */
bool undecided_save(Workshop *workshop, Error *error);

/* Gives a request the commands of the run that it resumes, and a longer budget unless it has one.
 * It is an error if the request names other commands. */
bool undecided_fill_request(Store *store, Arena *arena, OptimizeRequest *request, Error *error);
/* Fills in the variants. It is an error if a source, the plain build or a copy has changed. */
bool undecided_load(Workshop *workshop, Error *error);

#endif
