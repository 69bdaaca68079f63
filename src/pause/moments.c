#include "pause/moments.h"

#include <math.h>
#include <stdlib.h>

Moments moments_start(double mean_gap, size_t most_kept, uint64_t seed)
{
    Moments moments = {mean_gap, most_kept, .threshold = 1};

    memcpy(moments.random, &seed, sizeof moments.random);
    return moments;
}

double moments_next_gap(Moments *moments)
{
    return -log1p(-erand48(moments->random)) * moments->mean_gap / moments->threshold;
}

void moments_take(Moments *moments)
{
    if (!moments->most_kept)
        return;

    double key = erand48(moments->random) * moments->threshold, largest = 0;
    buffer_add(&moments->keys, &key, sizeof key);

    const double *keys = BUFFER_ITEMS(&moments->keys, double);
    size_t count = BUFFER_COUNT(&moments->keys, double);
    if (count < moments->most_kept)
        return;
    for (size_t i = 0; i < count; i++)
        if (keys[i] < moments->threshold)
            largest = fmax(largest, keys[i]);
    moments->threshold = largest;
}

bool moments_is_kept(const Moments *moments, size_t number)
{
    return number >= BUFFER_COUNT(&moments->keys, double) ||
           BUFFER_ITEMS(&moments->keys, double)[number] <= moments->threshold;
}

void moments_free(Moments *moments)
{
    buffer_free(&moments->keys);
}
