/* Each group of runs is read into one profile, carried, and added to the nearest workload. So every
 * run is read once, and memory grows with the workloads and not with the runs. Runs are multiplied
 * only by whole numbers, which keeps their flow. */
#include "workflow/fleet_shared.h"

#include "analysis/compare.h"
#include "base/child.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_WORKLOADS = 32 };

/* What a weight of 1 becomes, where weights differ. */
static const double resolution = 1024;
static const double most_counts = 0x1p61;
/* The blend divides each workload's multiple out again, by a factor of nine places. */
static const double most_multiple = 0x1p16;
static const double least_survival = 1e-6;

typedef struct {
    Store *store;
    Fleet *fleet;
    double unit, greatest_rate; /* see multiple_of() */
    size_t selected, superseded, unknown;
    int64_t last_build;
    Error mismatch;
} Gatherer;

const char *merge_method_name(MergeMethod method)
{
    return LIST("sum", "scaled", "consensus")[method];
}

static double counts_of(const Sitting *sitting)
{
    double counts = 0;

    for (size_t i = 0; i < sitting->count; i++)
        counts += sitting->runs[i].weight;
    return counts;
}

/* Within a workload, a run counts by its length, and so bursts by the time that they stand for. */
static double multiple_of(const Gatherer *gatherer, const Sitting *sitting)
{
    double multiple = gatherer->unit * sitting->weight;

    if (gatherer->fleet->request->method == MERGE_SCALED)
        return multiple / fmax(1, counts_of(sitting));
    return gatherer->fleet->request->method == MERGE_CONSENSUS
               ? multiple * gatherer->greatest_rate / sitting->runs->real_rate
               : multiple;
}

static void choose_unit(Gatherer *gatherer)
{
    Fleet *fleet = gatherer->fleet;
    double least = INFINITY, most = 0, all = 0;

    gatherer->unit = 1;
    for (size_t i = 0; i < fleet->count; i++)
        gatherer->greatest_rate = fmax(gatherer->greatest_rate, fleet->sittings[i].runs->real_rate);
    for (size_t i = 0; i < fleet->count; i++) {
        double multiple = multiple_of(gatherer, &fleet->sittings[i]);

        least = fmin(least, multiple);
        most = fmax(most, multiple);
        all += multiple * counts_of(&fleet->sittings[i]);
        gatherer->selected += fleet->sittings[i].count;
    }
    fleet->multiplied = least != most;
    gatherer->unit =
        least == most ? 1 / least : fmin(resolution / least, most_counts / fmax(1, all));
    if (fleet->request->method == MERGE_CONSENSUS)
        gatherer->unit = fmin(gatherer->unit, most_multiple / most);
}

bool fleet_add(Sum *sum, const Profile *profile, bool older, Weight weight, size_t *superseded,
               Error *error)
{
    /* Programs of one LLVM build may each have their own version of a function. */
    return older || profile->kind == PROFILE_GCC
               ? sum_add_older(sum, profile, "the runs", weight, superseded, error)
               : sum_add_profile(sum, profile, "the runs", weight, error);
}

/* A run that is not of the model's kind is passed over, and so is one that was pruned meanwhile. */
static bool add_run(Gatherer *gatherer, const Run *run, Weight weight, Sum *sum, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    Profile one = {0};
    Arena arena = {0};
    const char *input =
        fleet->request->one_kind ? run->command : arena_format(&arena, "run %" PRId64, run->id);
    const Progress *progress = fleet->request->progress;
    ProfileFiles files = {0};
    bool is_llvm = fleet->model.kind != PROFILE_GCC &&
                   text_equal(run->kind, profile_kind_name(fleet->model.kind));
    bool ok = interrupts_check(error) &&
              store_get_run_files(gatherer->store, &arena, run->id, &files, error);

    if (ok && files.count && is_llvm && !owners_have_namesakes(&fleet->owners) &&
        !table_has(&fleet->caps, (uint64_t)run->id)) {
        ok = profile_decode_into(files.items, input, weight, progress, sum, error);
    } else if (ok && files.count) {
        ok = profile_decode_named(&files, input, progress, &one, error) &&
             profile_compatible(&fleet->model, "the newest run", &one, input, error) &&
             fleet_cap_wild(fleet, run, &one, error) && owners_tag(&fleet->owners, &one, error) &&
             fleet_add(sum, &one, false, weight, &gatherer->superseded, error);
    }
    fleet->runs += ok && files.count;
    gatherer->selected -= ok && !files.count;
    if (!ok && error->code == ERROR_MISMATCH && !fleet->request->one_kind) {
        gatherer->mismatch = *error;
        ok = true;
    }
    profile_free(&one);
    arena_free(&arena);
    return ok;
}

static bool add_member(Gatherer *gatherer, size_t index, Sum *sum, Cluster *group, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    const Sitting *sitting = &fleet->sittings[index];
    const Member *member = &fleet->members[index];
    Weight weight = {(uint64_t)fmax(1, fmin(most_counts, round(multiple_of(gatherer, sitting)))),
                     0};
    size_t before = fleet->runs;

    for (size_t i = 0; i < sitting->count; i++)
        if (!add_run(gatherer, &sitting->runs[i], weight, sum, error))
            return false;
    if (fleet->runs == before)
        return true;

    size_t *listed = ARRAY_ADD(&fleet->arena, &group->members);
    if (!listed)
        return FAIL_MEMORY(error);
    *listed = index;
    group->bursts = member->bursts && (group->bursts || group->members.count == 1)
                        ? group->bursts + member->bursts
                        : 0;
    group->stake += sitting->stake;
    group->counts += counts_of(sitting);
    group->has_own_build = member->build == fleet->onto;
    group->is_outliers = member->outlier;
    return true;
}

static bool sum_group(Gatherer *gatherer, const size_t *members, size_t count, Cluster *group,
                      Error *error)
{
    const Profile *model = &gatherer->fleet->model;
    /* With this in it, the sum itself refuses the runs that do not go with the model. */
    const Profile blank = {.kind = model->kind, .traits = model->traits & TRAITS_OF_MEANING};
    Sum sum = {0};
    bool ok = model->kind == PROFILE_GCC ||
              sum_add_profile(&sum, &blank, "the newest run", WEIGHT_ONE, error);

    for (size_t i = 0; ok && i < count; i++)
        ok = add_member(gatherer, members[i], &sum, group, error);
    ok = ok && sum_finish(&sum, gatherer->fleet->request->progress, &group->profile, error);
    sum_free(&sum);
    return ok;
}

static bool add_into(Profile *total, const Profile *more, bool older, size_t *superseded,
                     Error *error)
{
    Sum sum = {0};
    bool ok = sum_add_profile(&sum, total, "the runs", WEIGHT_ONE, error) &&
              fleet_add(&sum, more, older, WEIGHT_ONE, superseded, error);

    profile_free(total);
    ok = ok && sum_finish(&sum, NULL, total, error);
    sum_free(&sum);
    return ok;
}

static bool gather_maps(const Gatherer *gatherer, const Profile *profile, Bundle *maps,
                        Error *error)
{
    Store *other = gatherer->fleet->request->maps;

    return store_gather_maps(gatherer->store, profile, maps, error) &&
           (maps->builds.count || !other || store_gather_maps(other, profile, maps, error));
}

static bool carry_group(Gatherer *gatherer, Cluster *group, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    int64_t build = fleet->members[group->members.items[0]].build;
    Bundle maps = {0};
    CarryShares shares = {0};
    double before = fmax(1, (double)profile_weight(&group->profile)),
           scale = group->counts / before;
    bool ok =
        (!build || gather_maps(gatherer, &group->profile, &maps, error)) &&
        carry_onto_maps(&group->profile, &maps, &fleet->model, &fleet->maps, true, &shares, error);
    double carried = fmax(1, (double)profile_weight(&group->profile));

    ok = ok && (profile_drop_superseded(&group->profile, &fleet->model, &gatherer->superseded) ||
                FAIL_MEMORY(error));

    /* What is left must not inherit the weight of what was lost. */
    double survival = fmax(least_survival, (1 - shares.lost / before) *
                                               (double)profile_weight(&group->profile) / carried);
    group->counts *= survival;
    group->stake *= survival;
    group->is_remnant = survival < 0.5;
    gatherer->unknown += !build && survival < 1 ? group->members.count : 0;

    fleet->shares.exact += scale * shares.exact;
    fleet->shares.carried += scale * shares.carried;
    fleet->shares.lost += scale * shares.lost;
    fleet->other_builds += build != gatherer->last_build;
    gatherer->last_build = build;
    bundle_free(&maps);
    return ok;
}

/* Leaves *nearest NULL if the group is a new workload. */
static bool find_nearest(Fleet *fleet, const Cluster *group, Cluster **nearest, Error *error)
{
    double distance = fleet->request->distance > 0 ? fleet->request->distance : USUAL_DISTANCE;
    double least =
        fleet->workloads.count < MOST_WORKLOADS && !group->is_remnant ? distance : INFINITY;

    *nearest = NULL;
    for (size_t i = 0; i < fleet->workloads.count; i++) {
        Cluster *workload = &fleet->workloads.items[i];
        ProfileDifference difference = {0};

        if (workload->is_outliers != group->is_outliers)
            continue;
        if (group->is_outliers || fleet->request->method != MERGE_CONSENSUS) {
            *nearest = workload;
            return true;
        }
        if (!profiles_compare(&workload->profile, &group->profile, &difference, error))
            return false;

        double apart = difference.other_code + difference.same_code -
                       fmin(distance, grouping_noise(group->bursts));
        profile_difference_free(&difference);
        if (apart <= least) {
            least = apart;
            *nearest = workload;
        }
    }
    return true;
}

/* Takes over the group's profile if it is a new workload. */
static bool absorb(Gatherer *gatherer, Cluster *group, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    Cluster *workload;

    if (!find_nearest(fleet, group, &workload, error))
        return false;
    if (!workload) {
        workload = ARRAY_ADD(&fleet->arena, &fleet->workloads);
        if (!workload)
            return FAIL_MEMORY(error);
        *workload = *group;
        group->profile = (Profile){0};
        return true;
    }
    for (size_t i = 0; i < group->members.count; i++) {
        size_t *listed = ARRAY_ADD(&fleet->arena, &workload->members);

        if (!listed)
            return FAIL_MEMORY(error);
        *listed = group->members.items[i];
    }
    workload->stake += group->stake;
    workload->counts += group->counts;
    workload->bursts = workload->bursts && group->bursts ? workload->bursts + group->bursts : 0;
    return add_into(&workload->profile, &group->profile, !group->has_own_build,
                    &gatherer->superseded, error);
}

static bool take_group(Gatherer *gatherer, const size_t *members, size_t count, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    Cluster group = {0};
    bool ok = sum_group(gatherer, members, count, &group, error);

    if (ok && group.members.count)
        ok = (group.has_own_build
                  ? add_into(&fleet->model, &group.profile, false, &(size_t){0}, error)
                  : carry_group(gatherer, &group, error)) &&
             absorb(gatherer, &group, error);
    profile_free(&group.profile);
    return ok;
}

/* Those of the build that all go onto come first, since they complete its model. */
static bool take_groups(Gatherer *gatherer, size_t groups, Error *error)
{
    Fleet *fleet = gatherer->fleet;
    size_t *starts = arena_alloc(&fleet->arena, groups + 2, sizeof *starts);
    size_t *sorted = arena_alloc(&fleet->arena, fleet->count, sizeof *sorted);
    bool ok = (starts && sorted) || FAIL_MEMORY(error);

    for (size_t i = 0; ok && i < fleet->count; i++)
        starts[fleet->members[i].group + 2]++;
    for (size_t group = 0; ok && group < groups; group++)
        starts[group + 2] += starts[group + 1];
    for (size_t i = 0; ok && i < fleet->count; i++)
        sorted[starts[fleet->members[i].group + 1]++] = i;
    for (int own = 1; ok && own >= 0; own--) {
        for (size_t group = 0; ok && group < groups; group++)
            if ((fleet->members[sorted[starts[group]]].build == fleet->onto) == own)
                ok = take_group(gatherer, sorted + starts[group], starts[group + 1] - starts[group],
                                error);
        ok = ok && (fleet->maps.builds.count ||
                    gather_maps(gatherer, &fleet->model, &fleet->maps, error));
    }
    return ok;
}

static int compare_greatest_stake_first(const void *left, const void *right)
{
    const Cluster *a = left, *b = right;

    if (a->is_outliers != b->is_outliers)
        return COMPARE(a->is_outliers, b->is_outliers);
    return a->stake != b->stake ? COMPARE(b->stake, a->stake)
                                : COMPARE(b->members.items[0], a->members.items[0]);
}

static void warn(const Gatherer *gatherer)
{
    const Progress *progress = gatherer->fleet->request->progress;
    size_t left_out = gatherer->selected - gatherer->fleet->runs;

    if (left_out)
        progress_tell(progress, PROGRESS_WARNING, "left out %zu older run%s: %s", left_out,
                      plural(left_out), gatherer->mismatch.message);
    if (gatherer->superseded)
        progress_tell(
            progress, PROGRESS_WARNING,
            "left out %zu record%s from older builds, of functions that have changed since",
            gatherer->superseded, plural(gatherer->superseded));
    if (gatherer->unknown && gatherer->fleet->onto)
        progress_tell(
            progress, PROGRESS_WARNING,
            "%zu run%s of a build that the store lacks had to be taken as older; `hone add` "
            "that program, or what `hone export --maps-only` writes where it was built",
            gatherer->unknown, plural(gatherer->unknown));
}

bool fleet_gather(Store *store, const MergeRequest *request, Fleet *fleet, Error *error)
{
    Gatherer gatherer = {.store = store, .fleet = fleet, .last_build = -1};
    size_t groups;

    fleet->request = request;
    error_set(&gatherer.mismatch, ERROR_FAILED, "the runs were pruned while they were being read");
    if (!fleet_list_members(store, fleet, &groups, error) || !fleet_find_model(store, fleet, error))
        return false;
    choose_unit(&gatherer);
    if (!take_groups(&gatherer, groups, error))
        return false;
    if (!fleet->workloads.count)
        return FAIL(error, "%s", gatherer.mismatch.message);
    qsort(fleet->workloads.items, fleet->workloads.count, sizeof(Cluster),
          compare_greatest_stake_first);
    warn(&gatherer);
    return true;
}

void fleet_free(Fleet *fleet)
{
    for (size_t i = 0; i < fleet->workloads.count; i++)
        profile_free(&fleet->workloads.items[i].profile);
    profile_free(&fleet->model);
    bundle_free(&fleet->maps);
    owners_free(&fleet->owners);
    arena_free(&fleet->arena);
}
