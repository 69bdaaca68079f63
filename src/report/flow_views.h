/* What `hone show --function` adds where a program map gives the counters their meaning. */
#ifndef HONE_REPORT_FLOW_VIEWS_H
#define HONE_REPORT_FLOW_VIEWS_H

#include "report/profile_views.h"

void text_of_flows(Buffer *out, const Showing *showing, const ProgramMap *map);
/* Adds to what json_of_showing() made. */
void json_add_flows(json_t *document, const Showing *showing, const ProgramMap *map);

#endif
