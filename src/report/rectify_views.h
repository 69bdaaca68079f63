/* What a repair changed, and whether the sample was enough. */
#ifndef HONE_REPORT_RECTIFY_VIEWS_H
#define HONE_REPORT_RECTIFY_VIEWS_H

#include "base/json.h"
#include "workflow/rectify.h"

void text_of_repair(Buffer *out, const Repair *repair);
json_t *json_of_repair(const Repair *repair);

#endif
