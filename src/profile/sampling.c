#include "profile/sampling.h"

#include "abi/spool.h"
#include "profile/profile.h"

#include <math.h>

void sampling_add(Sampling *total, const Sampling *more)
{
    if (more->files && (!total->files || more->least_rate < total->least_rate))
        total->least_rate = more->least_rate;
    if (more->most_rate > total->most_rate)
        total->most_rate = more->most_rate;
    if (more->functions_left > total->functions_left)
        total->functions_left = more->functions_left;
    total->files = count_add(total->files, more->files);
    total->bursts = count_add(total->bursts, more->bursts);
    total->sampled_ns = count_add(total->sampled_ns, more->sampled_ns);
    total->elapsed_ns = count_add(total->elapsed_ns, more->elapsed_ns);
    total->values_dropped = count_add(total->values_dropped, more->values_dropped);
}

/* Bursts that end late, as on a busy machine, cover more than was set. If they covered less, the
 * program was idle or had suspended them, and that time stands for no work. A few bursts tell no
 * rate: a short process that met one must also stand for those that met none. */
double sampling_real_rate(const Sampling *sampling)
{
    double set = (double)sampling->most_rate / SPOOL_FULL_RATE;

    if (!sampling->files || !sampling->most_rate)
        return 1;
    if (sampling->bursts < FEWEST_BURSTS || !sampling->elapsed_ns)
        return set;
    return fmin(1, fmax(set, (double)sampling->sampled_ns / (double)sampling->elapsed_ns));
}

bool sampling_is_thin(const Sampling *sampling)
{
    return sampling->files && sampling->most_rate < SPOOL_FULL_RATE &&
           sampling->bursts < FEWEST_BURSTS;
}
