/* A figure that a load command prints, such as its throughput, to judge by in place of its time. */
#ifndef HONE_TIMING_METRIC_H
#define HONE_TIMING_METRIC_H

#include "base/buffer.h"

typedef struct {
    const char *pattern; /* an extended regular expression; NULL judges by time */
    bool higher_is_better;
} Metric;

/* The error is one of usage. */
bool metric_check(const Metric *metric, Error *error);

/* Takes the figure from the last line that has one, and otherwise leaves `figure` alone. The offset
 * of each line's figure is added to `places` as a size_t, unless that is NULL. */
bool metric_read(const Metric *metric, Bytes output, double *figure, Buffer *places, Error *error);
/* The length of a unit of time such as "ms", or 0 for any other word. */
double metric_seconds_in(const char *unit);

/* For a command that printed none. */
void metric_explain_absence(const Metric *metric, const char *command, Error *error);

#endif
