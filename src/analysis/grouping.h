/* Sorting runs by their sketches: into outliers, and groups so alike that each can be read as one
 * profile. */
#ifndef HONE_ANALYSIS_GROUPING_H
#define HONE_ANALYSIS_GROUPING_H

#include "analysis/sketch.h"

typedef enum { OUTLIERS_BY_MEDIAN, OUTLIERS_BY_MEAN, OUTLIERS_NONE } OutlierRule;

typedef struct {
    Sketch sketch;
    double size;     /* its counts, over the share of the time that was sampled */
    uint64_t bursts; /* 0 for exact counts */
    bool sampled;    /* and so never an outlier */
    int64_t build;
    const char *label; /* may be NULL */

    bool outlier;
    size_t group;
} Member;

/* How far chance alone moves a profile of so many bursts. */
double grouping_noise(uint64_t bursts);
/* Sets `outlier`, and *usual to the size that they were held against: that of the members that are
 * not sampled. False when the arena is exhausted. */
bool grouping_find_outliers(Arena *arena, Member *members, size_t count, OutlierRule rule,
                            double radius, double *usual);
/* Sets `group` for the members of one build, counting up from *next. Outliers are a group. */
bool grouping_divide(Arena *arena, Member *members, size_t count, double radius, size_t *next);

#endif
