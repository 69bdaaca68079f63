/* Call targets, other values, and GCC's histograms. Each is a division of a block's count, in which
 * the prior weighs as one observation. */
#include "analysis/rectify_shared.h"

#include <math.h>

typedef struct {
    uint64_t *seen; /* becomes the result */
    const uint64_t *prior;
    size_t count;
    const MappedSite *site; /* NULL if the map does not place it */
} Division;

static uint64_t sum_of(const uint64_t *counts, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum = count_add(sum, counts[i]);
    return sum;
}

/* GCC's notes do not place a site, but its block ran as often as it did in the prior. */
static double find_total(const Draft *draft, const Division *division, uint64_t seen,
                         uint64_t prior)
{
    double guess = (double)seen * draft->sample_factor + (double)prior * draft->prior_factor;
    double total = guess, least_miss = INFINITY;

    if (draft->mapped && division->site)
        return (double)draft->blocks[division->site->place.block];
    for (uint32_t block = BLOCK_FIRST; draft->mapped && block < draft->mapped->block_count;
         block++) {
        double count = (double)draft->blocks[block];

        if (draft->prior_blocks[block] == prior && count > 0 && fabs(count - guess) < least_miss) {
            least_miss = fabs(count - guess);
            total = count;
        }
    }
    return total;
}

/* The parts add up to the total exactly, so one that is worth less than a count may get none. */
static void divide(const Rectifier *rectifier, const Draft *draft, const Division *division)
{
    uint64_t seen = sum_of(division->seen, division->count);
    uint64_t prior = sum_of(division->prior, division->count);
    double missed = rectifier->result->taken == TAKEN_IN_BURSTS ? rectifier->result->missed : 0;
    double trust =
        !prior || (seen && draft->prior_factor == 0) ? 0 : fmax(missed, 1 / ((double)seen + 1));

    if (!seen && !prior)
        return;

    uint64_t total = rectify_round(find_total(draft, division, seen, prior)), given = 0;
    size_t largest = 0;
    for (size_t i = 0; i < division->count; i++) {
        double share = (seen ? (1 - trust) * (double)division->seen[i] / (double)seen : 0) +
                       (prior ? trust * (double)division->prior[i] / (double)prior : 0);

        division->seen[i] = rectify_round(share * (double)total);
        given += division->seen[i];
        largest = division->seen[i] > division->seen[largest] ? i : largest;
    }
    if (given < total + division->seen[largest]) {
        division->seen[largest] += total - given;
        return;
    }
    for (size_t i = 0; i < division->count; i++) {
        size_t part = (largest + i) % division->count;

        division->seen[part] = division->seen[part] < total ? division->seen[part] : total;
        total -= division->seen[part];
    }
}

static uint64_t as_in_sample(const Rectifier *rectifier, ValueKind kind, uint64_t value)
{
    size_t index;

    return kind == VALUES_CALL_TARGET && table_find(&rectifier->sample_ids, value, &index)
               ? rectifier->sample->functions.items[index].id
               : value;
}

static uint64_t unlisted(const ValueSite *site)
{
    uint64_t listed = 0;

    for (size_t i = 0; i < site->count; i++)
        listed = count_add(listed, site->items[i].count);
    return site->executions > listed ? site->executions - listed : 0;
}

static void rectify_site(Rectifier *rectifier, const Draft *draft, ValueKind kind, ValueSite *site,
                         const ValueSite *prior, const MappedSite *mapped)
{
    size_t most = site->count + prior->count, count = site->count, own = site->count;
    ValueCount *values = most ? arena_alloc(&rectifier->sample->arena, most, sizeof *values) : NULL;
    uint64_t *seen = arena_alloc(draft->arena, most + 1, sizeof *seen);
    uint64_t *priors = arena_alloc(draft->arena, most + 1, sizeof *priors);

    if (!values || !seen || !priors)
        return;
    for (size_t i = 0; i < own; i++) {
        values[i] = site->items[i];
        seen[i] = site->items[i].count;
    }
    for (size_t i = 0; i < prior->count; i++) {
        uint64_t value = as_in_sample(rectifier, kind, prior->items[i].value);
        size_t place = value_is_unknown(kind, value) ? count : 0;

        /* The mark tells of earlier workloads, and would otherwise be handed on for ever. */
        if (own && prior->items[i].value == UNSETTLED_ID)
            continue;
        while (place < count && values[place].value != value)
            place++;
        count += place == count;
        values[place].value = value;
        priors[place] = count_add(priors[place], prior->items[i].count);
    }
    seen[count] = unlisted(site);
    priors[count] = unlisted(prior);
    divide(rectifier, draft, &(Division){seen, priors, count + 1, mapped});
    *site = (ValueSite){values, 0, 0, site->overflowed || (prior->overflowed && !own)};
    if (rectifier->sample->kind == PROFILE_GCC)
        site->executions = sum_of(seen, count + 1);
    for (size_t i = 0; i < count; i++) {
        if (seen[i])
            values[site->count++] = (ValueCount){.value = values[i].value, .count = seen[i]};
        rectifier->result->call_targets += seen[i] && i >= own && kind == VALUES_CALL_TARGET;
    }
}

static void rectify_other_counters(const Rectifier *rectifier, const Draft *draft, CounterKind kind,
                                   Counters counters, const uint64_t *prior)
{
    size_t width = histogram_width(kind);

    for (size_t i = 0; width && i + width <= counters.count; i += width)
        divide(rectifier, draft, &(Division){counters.items + i, prior + i, width, NULL});
    for (size_t i = 0; !width && i < counters.count; i++) {
        uint64_t *count = &counters.items[i];

        if (counters_add_up(kind))
            *count = rectify_round((double)*count * draft->sample_factor +
                                   (double)prior[i] * draft->prior_factor);
        else
            *count = counter_combine(kind, *count, prior[i]);
    }
}

void rectify_values(Rectifier *rectifier, const Subject *subject, const Draft *draft)
{
    Function *function = subject->sample;
    const Function *prior =
        subject->prior && function_same_shape(function, subject->prior) ? subject->prior : NULL;

    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        ValueSites *sites = &function->sites[kind];
        const MappedSite *mapped = mapped_sites(subject->mapped, function, (ValueKind)kind);

        for (size_t i = 0; i < sites->count; i++)
            rectify_site(rectifier, draft, (ValueKind)kind, &sites->items[i],
                         prior && i < prior->sites[kind].count ? &prior->sites[kind].items[i]
                                                               : &(ValueSite){0},
                         mapped ? &mapped[i] : NULL);
    }
    for (int kind = COUNTERS_FLOW + 1; kind < COUNTER_KIND_COUNT; kind++) {
        Counters counters = function->counters[kind];
        const uint64_t *priors = prior ? prior->counters[kind].items
                                       : arena_alloc(draft->arena, counters.count, sizeof *priors);

        if (priors)
            rectify_other_counters(rectifier, draft, (CounterKind)kind, counters, priors);
    }
}
