#ifndef HONE_REPORT_WORKLOAD_VIEWS_H
#define HONE_REPORT_WORKLOAD_VIEWS_H

#include "analysis/code_versions.h"
#include "base/json.h"
#include "workflow/workloads.h"

typedef struct {
    const Survey *survey;
    const char *placed; /* the profile that was placed among the workloads, or NULL */
    double most_drift;
    size_t most; /* outliers and conflicts in the text */
} SurveyView;

bool survey_advises_rebuild(const SurveyView *view);
void text_of_survey(Buffer *out, const SurveyView *view);
json_t *json_of_survey(const SurveyView *view);

/* `copies` is how many the compiler made. */
void text_of_versions(Buffer *out, const VersionPlan *plan, size_t copies);
json_t *json_of_versions(const VersionPlan *plan, size_t copies);

#endif
