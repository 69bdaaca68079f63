#include "workflow/fleet_shared.h"

#include <math.h>

/* Of the counts: what all outliers get together, so that the code that only they ran is not cold.
 */
static const double share_of_outliers = 1e-4;

/* The weights of a sum have nine places, and the voters get just what it used. */
static bool choose_factors(Fleet *fleet, Weight *weights, Error *error)
{
    double counts = 0, stakes = 0;

    for (size_t i = 0; i < fleet->workloads.count; i++) {
        counts += fleet->workloads.items[i].is_outliers ? 0 : fleet->workloads.items[i].counts;
        stakes += fleet->workloads.items[i].is_outliers ? 0 : fleet->workloads.items[i].stake;
    }
    for (size_t i = 0; i < fleet->workloads.count; i++) {
        const Cluster *workload = &fleet->workloads.items[i];
        double weight = (double)profile_weight(&workload->profile);
        double share = workload->is_outliers ? share_of_outliers
                       : stakes > 0          ? workload->stake / stakes
                                             : 1;
        bool as_measured = fleet->workloads.count == 1 && !fleet->multiplied;
        double factor = as_measured || weight == 0 ? 1 : share * counts / weight;

        if (!weight_of(fmax(1e-9, fmin(1e15, factor)), &weights[i], error))
            return false;
        fleet->voters[i] = (Voter){.profile = &workload->profile,
                                   .factor = (double)weights[i].whole + weights[i].billionths / 1e9,
                                   .unit = weight / fmax(1, workload->counts),
                                   .votes = !workload->is_outliers};
    }
    return true;
}

static bool settle(Fleet *fleet, Profile *total, Error *error)
{
    ProgramMap map = {0};
    bool ok =
        bundle_add_maps(&fleet->maps, &map, error) &&
        (consensus_settle(&fleet->arena, total, (Voters){fleet->voters, fleet->workloads.count},
                          &map, &fleet->conflicts) ||
         FAIL_MEMORY(error));

    program_map_free(&map);
    return ok;
}

bool fleet_blend(Fleet *fleet, Profile *total, Error *error)
{
    size_t count = fleet->workloads.count;
    Weight *weights = arena_alloc(&fleet->arena, count, sizeof *weights);
    Sum sum = {0};

    fleet->voters = arena_alloc(&fleet->arena, count, sizeof(Voter));

    bool ok =
        ((weights && fleet->voters) || FAIL_MEMORY(error)) && choose_factors(fleet, weights, error);
    for (int own = 1; own >= 0; own--)
        for (size_t i = 0; ok && i < count; i++)
            if (fleet->workloads.items[i].has_own_build == own)
                ok = fleet_add(&sum, &fleet->workloads.items[i].profile, !own, weights[i],
                               &(size_t){0}, error);
    ok = ok && sum_finish(&sum, NULL, total, error);
    sum_free(&sum);
    return ok && ((count == 1 && fleet->voters[0].factor == 1) || settle(fleet, total, error));
}
