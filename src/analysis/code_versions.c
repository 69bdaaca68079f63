#include "analysis/code_versions.h"

#include "abi/versions.h"
#include "base/digest.h"
#include "base/path.h"
#include "profile/flow.h"
#include "profile/sum.h"

#include <math.h>
#include <stdlib.h>

/* Lua has 4%, and there even a whole profile for each workload gains only a few points. */
static const double least_against = 0.1;
/* Of a version's counts: what comes from all workloads, so that a wrong choice meets no cold code.
 */
static const double share_of_all = 0.01;

typedef struct {
    const Function *function;
    const MappedFunction *mapped;
    double against, size;
} Candidate;

typedef struct {
    Arena arena;
    const Profile *profile;
    const VersionSource *sources;
    size_t source_count;
    double weight;
} Planner;

static const Function *record_of(const VersionSource *source, const Function *function)
{
    const Function *own = profile_find(source->conflicting, 0, function->id, function->hash);

    return own && function_same_shape(own, function) && function_weight(own) ? own : NULL;
}

static double share_against(const VersionSource *source, const Function *function)
{
    const Function *own = record_of(source, function);
    const Counters *counters = &function->counters[COUNTERS_FLOW];
    double scale = own ? (double)function_weight(own) / (double)function_weight(function) : 0;
    double apart = 0;

    for (size_t i = 0; own && i < counters->count; i++)
        apart += fabs((double)own->counters[COUNTERS_FLOW].items[i] -
                      scale * (double)counters->items[i]);

    /* A call that goes elsewhere changes no counter. */
    const ValueSites *sites = &function->sites[VALUES_CALL_TARGET];
    for (size_t i = 0; own && i < sites->count; i++) {
        const ValueSite *site = &own->sites[VALUES_CALL_TARGET].items[i];

        if (site->count && sites->items[i].count &&
            site->items[0].value != sites->items[i].items[0].value)
            apart += 2 * (double)site->items[0].count;
    }
    return apart / 2 / source->weight;
}

static double size_of(const MappedFunction *mapped)
{
    double size = 0;

    for (size_t i = 0; mapped && i < mapped->blocks.count; i++)
        size += mapped->blocks.items[i].size;
    return size;
}

/* An inline function is in the map once for each file. */
static double size_of_program(Arena *arena, const ProgramMap *map)
{
    Table seen = {0};
    double size = 0;

    for (size_t i = 0; i < map->functions.count; i++) {
        size +=
            table_has(&seen, map->functions.items[i].id) ? 0 : size_of(&map->functions.items[i]);
        table_add_once(arena, &seen, map->functions.items[i].id, i);
    }
    return size;
}

static int compare_best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    int order = COMPARE(b->against * a->size, a->against * b->size);

    return order ? order : COMPARE(a->function, b->function);
}

static Candidate *list_candidates(Planner *planner, const MapIndex *index, size_t *count)
{
    const Profile *profile = planner->profile;
    Candidate *candidates =
        arena_alloc(&planner->arena, profile->functions.count, sizeof *candidates);

    *count = 0;
    for (size_t i = 0; candidates && i < profile->functions.count; i++) {
        Candidate candidate = {.function = &profile->functions.items[i]};

        if (function_weight(candidate.function))
            candidate.mapped = map_index_find(index, profile, candidate.function);
        if (!candidate.mapped)
            continue;
        for (size_t j = 0; j < planner->source_count; j++) {
            candidate.against += share_against(&planner->sources[j], candidate.function);
            candidate.size +=
                record_of(&planner->sources[j], candidate.function) ? size_of(candidate.mapped) : 0;
        }
        if (candidate.against > 0)
            candidates[(*count)++] = candidate;
    }
    if (candidates)
        qsort(candidates, *count, sizeof *candidates, compare_best_first);
    return candidates;
}

static bool add_scaled(Sum *sum, const Profile *like, Function function, const char *name,
                       double factor, Error *error)
{
    Profile one = {.kind = like->kind, .traits = like->traits};
    Weight weight;

    function.name = name;
    function.id = digest_name(name);

    bool ok = weight_of(fmax(1e-9, fmin(1e15, factor)), &weight, error) &&
              profile_add_function(&one, &function, error) &&
              sum_add_profile(sum, &one, "a version", weight, error);
    profile_free(&one);
    return ok;
}

/* Each is scaled as if its workload were the whole profile, so that hot means the same. */
static bool add_versions(Planner *planner, const Function *function, Sum *sum, Error *error)
{
    const char *bare = path_name(function->name);
    bool ok = true;

    for (size_t i = 0; ok && i < planner->source_count; i++) {
        const Function *own = record_of(&planner->sources[i], function);
        const char *name = arena_format(&planner->arena, VERSION_FORMAT, i + 1,
                                        strchr(bare, ';') ? "" : ";", bare);
        double scale = planner->weight / planner->sources[i].weight;

        ok = !own ||
             (add_scaled(sum, planner->profile, *own, name, (1 - share_of_all) * scale, error) &&
              add_scaled(sum, planner->profile, *function, name,
                         share_of_all * scale * (double)function_weight(own) /
                             (double)function_weight(function),
                         error));
    }
    return ok;
}

static double most_against(const Planner *planner, const Candidate *candidates, size_t count)
{
    double most = 0;

    for (size_t i = 0; i < planner->source_count; i++) {
        double against = 0;

        for (size_t j = 0; j < count; j++)
            against += share_against(&planner->sources[i], candidates[j].function);
        most = fmax(most, against);
    }
    return fmin(1, most);
}

static bool write_plan(Planner *planner, const MapIndex *index, const Candidate *chosen,
                       size_t count, VersionPlan *plan, Error *error)
{
    Arena *arena = &plan->records.arena;
    Sum sum = {0};
    bool ok = true, changed;

    for (size_t i = 0; ok && i < count; i++)
        ok = add_versions(planner, chosen[i].function, &sum, error);
    ok = ok && sum_finish(&sum, NULL, &plan->records, error);
    sum_free(&sum);
    for (size_t i = 0; ok && i < plan->records.functions.count; i++) {
        Function *record = &plan->records.functions.items[i];
        const MappedFunction *mapped = map_index_find(index, &plan->records, record);

        if (mapped)
            flow_restore(&planner->arena, mapped, record->counters[COUNTERS_FLOW].items, &changed);
    }
    for (size_t i = 0; ok && i < count; i++)
        words_add(arena, &plan->functions, arena_text(arena, chosen[i].function->name));
    for (size_t i = 0; ok && i < planner->source_count; i++)
        words_add(arena, &plan->workloads, arena_text(arena, planner->sources[i].name));
    return ok && arena_check(arena, error) && arena_check(&planner->arena, error);
}

bool versions_plan(const Profile *profile, const ProgramMap *map, const VersionSource *sources,
                   size_t count, VersionBudget budget, VersionPlan *plan, Error *error)
{
    Planner planner = {.profile = profile,
                       .sources = sources,
                       .source_count = count,
                       .weight = (double)profile_weight(profile)};
    double whole = size_of_program(&planner.arena, map), spent = 0;
    size_t listed = 0, chosen = 0;
    MapIndex index;
    Candidate *candidates = map_index_make(&planner.arena, map, &index)
                                ? list_candidates(&planner, &index, &listed)
                                : NULL;

    plan->against_in_all = most_against(&planner, candidates, listed);
    for (size_t i = 0; i < listed; i++) {
        if (spent + candidates[i].size <= fmax(budget.instructions, budget.share * whole)) {
            spent += candidates[i].size;
            candidates[chosen++] = candidates[i];
        }
    }
    plan->over_budget = listed - chosen;
    plan->growth = whole > 0 ? spent / whole : 0;
    plan->against = most_against(&planner, candidates, chosen);

    bool ok = candidates ? plan->against < least_against ||
                               write_plan(&planner, &index, candidates, chosen, plan, error)
                         : FAIL_MEMORY(error);
    arena_free(&planner.arena);
    return ok;
}
