#ifndef HONE_REPORT_STUDY_VIEWS_H
#define HONE_REPORT_STUDY_VIEWS_H

#include "base/json.h"
#include "workflow/study.h"

void text_of_study(Buffer *out, const StudyRequest *request, const Study *study);
json_t *json_of_study(const StudyRequest *request, const Study *study);
/* A row for each profile. */
void csv_of_study(Buffer *out, const StudyRequest *request, const Study *study);

#endif
