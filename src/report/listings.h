/* A function's source, with how often each line ran and which ways its branches went. */
#ifndef HONE_REPORT_LISTINGS_H
#define HONE_REPORT_LISTINGS_H

#include "analysis/source_counts.h"
#include "report/sources.h"
#include "workflow/dossier.h"

/* NULL if the map lacks the function. The arena is that of `sources`; exhaustion is left in it. */
json_t *json_of_listing(Arena *arena, Sources *sources, const Exhibit *exhibit,
                        SourceCounter *counter, const Function *function);

#endif
