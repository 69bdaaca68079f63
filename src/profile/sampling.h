/* How a profile's counts were collected by Hone's runtime. */
#ifndef HONE_PROFILE_SAMPLING_H
#define HONE_PROFILE_SAMPLING_H

#include <stdbool.h>
#include <stdint.h>

/* N bursts miss about 2 / (N + 2) of a run. With fewer than this, that is over the 5% that a repair
 * calls enough (analysis/rectify.h). */
enum { FEWEST_BURSTS = 38 };

/* All zero for counts from elsewhere. Amounts are summed over the files, so a process counts once
 * for each of its images, and no weight applies to them. */
typedef struct {
    uint64_t files;                 /* of sampled builds; only values_dropped covers exact ones */
    uint64_t least_rate, most_rate; /* as set, in billionths */
    uint64_t bursts, sampled_ns, elapsed_ns;
    uint64_t values_dropped; /* executions of value sites whose value found no room */
    uint64_t functions_left; /* that have no copy that counts; the most in any one file */
} Sampling;

void sampling_add(Sampling *total, const Sampling *more);
/* The share of the program's work that was counted: above 0, and 1 for exact counts. */
double sampling_real_rate(const Sampling *sampling);
/* Whether the counts are of bursts, and of too few to be trusted. */
bool sampling_is_thin(const Sampling *sampling);

#endif
