#include "workflow/workloads.h"

#include "analysis/compare.h"
#include "analysis/respell.h"
#include "analysis/symbols.h"
#include "base/digest.h"
#include "store/builds.h"

/* A smaller lead over the other workloads sets nothing apart. */
static const double least_lead = 0.005;

static double lead_of(const Mark *mark)
{
    return mark->share - mark->share_elsewhere;
}

static void rank_mark(Portrait *portrait, Mark mark)
{
    size_t place = portrait->mark_count;

    if (lead_of(&mark) < least_lead)
        return;
    portrait->mark_count += place < MARKS_NAMED;
    for (; place && lead_of(&portrait->marks[place - 1]) < lead_of(&mark); place--)
        if (place < MARKS_NAMED)
            portrait->marks[place] = portrait->marks[place - 1];
    if (place < MARKS_NAMED)
        portrait->marks[place] = mark;
}

static bool find_marks(Survey *survey)
{
    Fleet *fleet = &survey->fleet;
    double *weights = arena_alloc(&fleet->arena, survey->count, sizeof *weights);
    double *shares = arena_alloc(&fleet->arena, survey->count, sizeof *shares);

    if (!weights || !shares)
        return false;
    for (size_t i = 0; i < survey->count; i++)
        weights[i] = (double)profile_weight(fleet->voters[i].profile);
    for (size_t f = 0; f < survey->blend.functions.count; f++) {
        const Function *function = &survey->blend.functions.items[f];
        double mean = 0;

        for (size_t i = 0; i < survey->count; i++) {
            const Function *own = voter_function(&fleet->voters[i], &survey->blend, function);

            shares[i] = own && weights[i] > 0 ? (double)function_weight(own) / weights[i] : 0;
            mean += survey->portraits[i].share * shares[i];
        }
        for (size_t i = 0; i < survey->count; i++) {
            double own = survey->portraits[i].share;

            rank_mark(
                &survey->portraits[i],
                (Mark){function, shares[i], own < 1 ? (mean - own * shares[i]) / (1 - own) : 0});
        }
    }
    return true;
}

/* By the stakes of its runs. */
static const char *commonest_label(Fleet *fleet, const Cluster *workload)
{
    double *counts = arena_alloc(&fleet->arena, workload->members.count, sizeof *counts), most = 0;
    const char *commonest = NULL;
    Table firsts = {0};

    for (size_t i = 0, first; counts && i < workload->members.count; i++) {
        const char *label = fleet->members[workload->members.items[i]].label;

        if (!label || !table_add_once(&fleet->arena, &firsts, digest_name(label), i) ||
            !table_find(&firsts, digest_name(label), &first))
            continue;
        counts[first] += fleet->sittings[workload->members.items[i]].stake;
        if (counts[first] > most || (counts[first] == most && text_compare(label, commonest) < 0)) {
            most = counts[first];
            commonest = label;
        }
    }
    return commonest;
}

/* By a label, or else by what it does, so that a name outlasts new runs. */
static void name_workloads(Survey *survey)
{
    Arena *arena = &survey->fleet.arena;
    Words taken = {0};

    for (size_t i = 0; i < survey->count; i++) {
        Portrait *portrait = &survey->portraits[i];
        const char *name = commonest_label(&survey->fleet, &survey->fleet.workloads.items[i]);
        const char *symbol = portrait->mark_count ? portrait->marks[0].function->name : NULL;
        const char *path = symbol ? llvm_name_path(arena, symbol) : NULL;

        if (!name)
            name = symbol ? symbol_stem(arena, symbol + (path ? strlen(path) + 1 : 0)) : "workload";
        name = arena_text_n(arena, name, strcspn(name, "\n"));
        name = *name ? name : "workload";
        portrait->name = name;
        for (int number = 2; words_contain(&taken, portrait->name); number++)
            portrait->name = arena_format(arena, "%s-%d", name, number);
        words_add(arena, &taken, portrait->name);
    }
}

bool profile_distance(const Profile *reference, const Profile *other, double *distance,
                      Error *error)
{
    ProfileDifference difference = {0};
    bool ok = profiles_compare(reference, other, &difference, error);

    *distance = difference.other_code + difference.same_code;
    profile_difference_free(&difference);
    return ok;
}

static bool carry_to_fleet(Store *store, Fleet *fleet, ReadProfile other, Error *error)
{
    Bundle maps = {0};
    bool ok = maps_of_profile(store, other.path, other.profile, &maps, error) &&
              carry_onto_maps(other.profile, &maps, &fleet->model, &fleet->maps, false,
                              &(CarryShares){0}, error);

    bundle_free(&maps);
    return ok;
}

bool survey_find_drift(Store *store, Survey *survey, Error *error)
{
    Fleet *fleet = &survey->fleet;
    Profile applied = {0};
    StoredBuild build;

    if (!store_find_newest_optimized(store, &fleet->arena, &build, error))
        return false;

    bool ok = !build.id || store_get_profile(store, build.profile, &applied, error);
    if (ok && build.id && profile_compatible(&applied, "", &survey->blend, "", &(Error){0})) {
        survey->built = build.id;
        ok = carry_to_fleet(store, fleet, (ReadProfile){&applied, NULL}, error) &&
             profile_distance(&survey->blend, &applied, &survey->drift, error);
    }
    for (size_t i = 0; i < fleet->count; i++)
        survey->runs_since += fleet->sittings[i].runs->time >= build.time;
    profile_free(&applied);
    return ok;
}

static bool blend_and_portray(Survey *survey, Error *error)
{
    Fleet *fleet = &survey->fleet;
    double stakes = 0;

    if (!fleet_blend(fleet, &survey->blend, error))
        return false;
    for (; survey->count < fleet->workloads.count &&
           !fleet->workloads.items[survey->count].is_outliers;
         survey->count++)
        stakes += fleet->workloads.items[survey->count].stake;
    survey->portraits = arena_alloc(&fleet->arena, survey->count, sizeof(Portrait));
    if (!survey->portraits)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < survey->count; i++)
        survey->portraits[i].share = stakes > 0 ? fleet->workloads.items[i].stake / stakes : 1;
    return find_marks(survey) || FAIL_MEMORY(error);
}

bool survey_make(Store *store, const MergeRequest *request, Survey *survey, Error *error)
{
    if (!fleet_gather(store, request, &survey->fleet, error) || !blend_and_portray(survey, error))
        return false;
    name_workloads(survey);
    return arena_check(&survey->fleet.arena, error);
}

bool survey_of_profiles(Store *store, const ReadProfile *profiles, size_t count, Survey *survey,
                        Error *error)
{
    Fleet *fleet = &survey->fleet;

    if (!sum_copy_profile(profiles->profile, &fleet->model, error) ||
        !maps_of_profile(store, profiles->path, &fleet->model, &fleet->maps, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Cluster *workload = ARRAY_ADD(&fleet->arena, &fleet->workloads);

        if (!workload)
            return FAIL_MEMORY(error);
        *workload = (Cluster){
            .stake = 1, .counts = (double)profile_weight(profiles[i].profile), .has_own_build = !i};
        if (!sum_copy_profile(profiles[i].profile, &workload->profile, error) ||
            !carry_to_fleet(store, fleet, (ReadProfile){&workload->profile, profiles[i].path},
                            error))
            return false;
    }
    if (!blend_and_portray(survey, error))
        return false;
    for (size_t i = 0; i < count; i++)
        survey->portraits[i].name = profiles[i].path;
    return true;
}

bool survey_place(Store *store, Survey *survey, ReadProfile other, Error *error)
{
    Portrait *portraits = survey->portraits;
    bool ok = carry_to_fleet(store, &survey->fleet, other, error);

    for (size_t i = 0; ok && i < survey->count; i++) {
        ok = profile_distance(&survey->fleet.workloads.items[i].profile, other.profile,
                              &portraits[i].distance, error);
        if (portraits[i].distance < portraits[survey->nearest].distance)
            survey->nearest = i;
    }
    return ok || FAIL_IN(error, "the store's runs and %s", other.path);
}

void survey_free(Survey *survey)
{
    profile_free(&survey->blend);
    fleet_free(&survey->fleet);
}
