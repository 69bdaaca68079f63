/* What `hone diff` prints. */
#ifndef HONE_REPORT_DIFF_VIEWS_H
#define HONE_REPORT_DIFF_VIEWS_H

#include "report/figures.h"

#include <hone/hone.h>

typedef struct {
    const hone_diff *diff;
    const char *paths[2];
    size_t most;    /* functions in each list */
    double carried; /* the share of the other's counts that are in edited functions */
} DiffView;

void text_of_diff(Buffer *out, const DiffView *view);
json_t *json_of_diff(const DiffView *view);

#endif
