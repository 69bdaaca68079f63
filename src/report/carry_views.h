/* What became of the runs of other builds, and what was exported. */
#ifndef HONE_REPORT_CARRY_VIEWS_H
#define HONE_REPORT_CARRY_VIEWS_H

#include "base/json.h"
#include "workflow/export.h"

/* Says nothing of a sum that was neither carried, polled nor repaired. */
void text_of_merging(Buffer *out, const Merging *merging);
json_t *json_of_merging(const Merging *merging);

void text_of_export(Buffer *out, const Export *result, const char *output);
json_t *json_of_export(const Export *result, const char *output);

#endif
