#include "analysis/uniform.h"

#include "analysis/map_index.h"
#include "profile/flow.h"

#include <math.h>
#include <stdlib.h>

/* From this mean on, a normal distribution is as good. */
enum { LARGE_MEAN = 100 };

static uint64_t draw_poisson(unsigned short random[3], double mean)
{
    uint64_t count = 0;

    if (mean >= LARGE_MEAN) {
        double radius = sqrt(-2 * log1p(-erand48(random)));

        return (uint64_t)fmax(0,
                              0.5 + mean + sqrt(mean) * radius * cos(2 * M_PI * erand48(random)));
    }
    for (; (mean += log1p(-erand48(random))) > 0; count++)
        continue;
    return count;
}

static bool sample_function(Arena *arena, const MappedFunction *mapped, double rate,
                            unsigned short random[3], uint64_t *counters)
{
    size_t selects = mapped->selects.count;
    Flow flow;
    uint64_t *blocks =
        flow_expand(arena, mapped, counters, NULL, &flow) ? flow_blocks(arena, &flow) : NULL;

    if (!blocks)
        return false;
    for (uint32_t block = BLOCK_FIRST; block < mapped->block_count; block++)
        blocks[block] =
            draw_poisson(random, rate * (double)blocks[block] * mapped->blocks.items[block].size);
    memset(flow.edges, 0, mapped->edges.count * sizeof *flow.edges);
    blocks = flow_fit_blocks(arena, &flow, blocks, 1) ? flow_blocks(arena, &flow) : NULL;
    if (!blocks)
        return false;
    flow_project(&flow, counters);
    for (size_t i = 0; i < selects; i++)
        counters[mapped->counter_count - selects + i] = blocks[mapped->selects.items[i]] / 2;
    return true;
}

bool profile_sample_uniformly(Profile *profile, const ProgramMap *map, double rate, uint64_t seed,
                              Error *error)
{
    unsigned short random[3];
    Arena arena = {0};
    MapIndex index;
    bool ok = map_index_make(&arena, map, &index), any_mapped = false;

    seed = table_mix(table_mix(seed + 1, (uint64_t)(1 / rate)), 0);
    memcpy(random, &seed, sizeof random);
    for (size_t i = 0; ok && i < profile->functions.count; i++) {
        Function *function = &profile->functions.items[i];
        const MappedFunction *mapped = map_index_find(&index, profile, function);
        Counters counters = function->counters[COUNTERS_FLOW];
        Arena scratch = {0};

        if (mapped && mapped->blocks.count == mapped->block_count) {
            any_mapped = true;
            ok = sample_function(&scratch, mapped, rate, random, counters.items);
        } else {
            memset(counters.items, 0, counters.count * sizeof *counters.items);
        }
        for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
            for (size_t site = 0; site < function->sites[kind].count; site++)
                function->sites[kind].items[site].count = 0;
        arena_free(&scratch);
    }
    arena_free(&arena);
    if (!ok)
        return FAIL_MEMORY(error);
    return any_mapped ||
           FAIL(error, "the build has no program map, which gives the sizes of blocks; "
                       "it needs Clang 19 or 22 and Hone's plugin (see `hone doctor`)");
}
