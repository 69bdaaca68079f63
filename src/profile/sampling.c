#include "profile/sampling.h"

#include "profile/profile.h"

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
