/* What `hone optimize` compared between the builds, and what it could not. */
#ifndef HONE_REPORT_SCOPE_VIEWS_H
#define HONE_REPORT_SCOPE_VIEWS_H

#include "workflow/optimize.h"

/* `subject` starts a sentence about a candidate that passed. */
void text_of_scopes(Buffer *out, const char *subject, const Optimization *result);
json_t *json_of_scopes(const Optimization *result);

#endif
