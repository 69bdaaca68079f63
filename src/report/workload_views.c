#include "report/workload_views.h"

#include "analysis/symbols.h"
#include "base/characters.h"
#include "report/figures.h"

#include <inttypes.h>

bool survey_advises_rebuild(const SurveyView *view)
{
    return view->survey->built && view->survey->runs_since &&
           view->survey->drift > view->most_drift;
}

static const char *name_of(Arena *arena, const Survey *survey, const Function *function)
{
    return readable_name(arena, function_label(arena, &survey->blend, function));
}

/* NULL if there are none. */
static const Cluster *outliers_of(const Survey *survey)
{
    return survey->count < survey->fleet.workloads.count
               ? &survey->fleet.workloads.items[survey->count]
               : NULL;
}

static void add_workloads(Buffer *out, Arena *arena, const Survey *survey)
{
    buffer_format(out, "%6s %6s  %-20s %s\n", "runs", "share", "workload",
                  survey->count > 1 ? "set apart by (its share of the counts, and the others')"
                                    : "hottest");
    for (size_t i = 0; i < survey->count; i++) {
        const Portrait *portrait = &survey->portraits[i];

        buffer_format(out, "%6zu %5.1f%%  %-20s", survey->fleet.workloads.items[i].members.count,
                      100 * portrait->share, portrait->name);
        for (size_t j = 0; j < portrait->mark_count; j++) {
            const Mark *mark = &portrait->marks[j];

            buffer_format(out, "%*s %s %.0f%%", j ? 35 : 0, "",
                          brief_name(arena, name_of(arena, survey, mark->function)),
                          100 * mark->share);
            if (survey->count > 1)
                buffer_format(out, ", %.0f%%", 100 * mark->share_elsewhere);
            buffer_text(out, "\n");
        }
        buffer_text(out, portrait->mark_count ? "" : "\n");
    }
}

static void add_outliers(Buffer *out, Arena *arena, const SurveyView *view)
{
    const Fleet *fleet = &view->survey->fleet;
    const Cluster *outliers = outliers_of(view->survey);

    if (!outliers)
        return;
    buffer_format(out, "\n%zu outlier%s, too short to count:\n", outliers->members.count,
                  plural(outliers->members.count));
    for (size_t i = 0; i < outliers->members.count && i < view->most; i++) {
        size_t index = outliers->members.items[i];

        buffer_format(out, "  run %" PRId64 ", %.2g%% of the usual counts: %s\n",
                      fleet->sittings[index].runs->id,
                      100 * fleet->members[index].size / fleet->usual_size,
                      text_on_one_line(arena, fleet->sittings[index].runs->command));
    }
}

static const char *kind_name(ConflictKind kind)
{
    return LIST("branch", "call", "counters")[kind];
}

static void add_conflict(Buffer *out, Arena *arena, const Survey *survey, const Conflict *conflict)
{
    const Function *function = &survey->blend.functions.items[conflict->function];

    buffer_format(out, "  %5.1f%%  %s in %s", 100 * conflict->share, kind_name(conflict->kind),
                  brief_name(arena, name_of(arena, survey, function)));
    if (conflict->file && conflict->line)
        buffer_format(out, " at %s:%" PRIu32, conflict->file, conflict->line);
    buffer_text(out, "\n         ");
    for (size_t i = 0; i < conflict->sides.count; i++) {
        const Side *side = &conflict->sides.items[i];

        buffer_format(out, " %s %.0f%% way %zu;", survey->portraits[side->voter].name,
                      100 * side->bias, side->way + 1);
    }
    if (conflict->winner == NO_VOTER)
        buffer_text(out, " a tie\n");
    else
        buffer_format(out, " %s wins\n", survey->portraits[conflict->winner].name);
}

static void add_conflicts(Buffer *out, Arena *arena, const SurveyView *view)
{
    const Conflicts *conflicts = &view->survey->fleet.conflicts;
    bool unmapped = false, unplaced = false;

    if (view->survey->count > 1)
        buffer_format(out, "\n%zu conflict%s%s\n", conflicts->count, plural(conflicts->count),
                      conflicts->count ? ", by their share of the counts:" : ".");
    for (size_t i = 0; i < conflicts->count && i < view->most; i++) {
        add_conflict(out, arena, view->survey, &conflicts->items[i]);
        unmapped |= conflicts->items[i].kind == CONFLICT_COUNTERS;
        unplaced |= !conflicts->items[i].line;
    }
    if (unmapped)
        buffer_text(out,
                    "Without a program map, a function's counters stand in for its branches.\n");
    else if (unplaced)
        buffer_text(out, "For lines, build without -g0.\n");
}

void text_of_survey(Buffer *out, const SurveyView *view)
{
    const Survey *survey = view->survey;
    Arena arena = {0};

    add_workloads(out, &arena, survey);
    if (survey->fleet.sampled)
        buffer_text(out, "Sampled runs weigh by the CPU time that they stand for.\n");
    if (survey->fleet.idle)
        buffer_format(out, "Passed over %zu run%s without counts.\n", survey->fleet.idle,
                      plural(survey->fleet.idle));
    add_outliers(out, &arena, view);
    add_conflicts(out, &arena, view);
    if (view->placed && survey->count)
        buffer_format(out, "\n%s is nearest to %s, at %.2f of at most 2.\n", view->placed,
                      survey->portraits[survey->nearest].name,
                      survey->portraits[survey->nearest].distance);
    if (survey->built)
        buffer_format(out,
                      "\nDrift from the profile of build %" PRId64
                      ": %.2f of at most 2, with %zu run%s since. %s\n",
                      survey->built, survey->drift, survey->runs_since, plural(survey->runs_since),
                      survey_advises_rebuild(view) ? "Rebuild." : "No need to rebuild.");
    if (!survey->built || survey_advises_rebuild(view))
        buffer_text(out, "Next: hone export -o FILE.hone, and hone build --use FILE.hone -- CMD\n");
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

static json_t *json_of_workload(Arena *arena, const Survey *survey, size_t index)
{
    const Portrait *portrait = &survey->portraits[index];
    const Cluster *workload = &survey->fleet.workloads.items[index];
    json_t *marks = json_array(), *ids = json_array();

    for (size_t i = 0; i < portrait->mark_count; i++)
        json_array_append_new(
            marks, json_pack("{so sf sf}", "function",
                             json_text(name_of(arena, survey, portrait->marks[i].function)),
                             "share", portrait->marks[i].share, "share_elsewhere",
                             portrait->marks[i].share_elsewhere));
    for (size_t i = 0; i < workload->members.count; i++) {
        const Sitting *sitting = &survey->fleet.sittings[workload->members.items[i]];

        for (size_t j = 0; j < sitting->count; j++)
            json_array_append_new(ids, json_integer(sitting->runs[j].id));
    }
    return json_pack("{so so sf so so}", "name", json_text(portrait->name), "runs",
                     json_count(workload->members.count), "share", portrait->share, "functions",
                     marks, "run_ids", ids);
}

static json_t *json_of_outliers(const Survey *survey)
{
    const Cluster *outliers = outliers_of(survey);
    json_t *list = json_array();

    for (size_t i = 0; outliers && i < outliers->members.count; i++) {
        size_t index = outliers->members.items[i];
        const Run *run = survey->fleet.sittings[index].runs;

        json_array_append_new(
            list, json_pack("{sI so so sf}", "run", (json_int_t)run->id, "label",
                            json_text(run->label), "command", json_text(run->command), "share",
                            survey->fleet.members[index].size / survey->fleet.usual_size));
    }
    return list;
}

static json_t *json_of_conflict(Arena *arena, const Survey *survey, const Conflict *conflict)
{
    json_t *sides = json_array();

    for (size_t i = 0; i < conflict->sides.count; i++) {
        const Side *side = &conflict->sides.items[i];

        json_array_append_new(sides,
                              json_pack("{so so sf}", "workload",
                                        json_text(survey->portraits[side->voter].name), "way",
                                        json_count(side->way + 1), "bias", side->bias));
    }
    return json_pack(
        "{so ss so so sf so so}", "function",
        json_text(name_of(arena, survey, &survey->blend.functions.items[conflict->function])),
        "kind", kind_name(conflict->kind), "file", json_text(conflict->file), "line",
        conflict->line ? json_count(conflict->line) : json_null(), "share", conflict->share,
        "sides", sides, "winner",
        json_text(conflict->winner == NO_VOTER ? NULL : survey->portraits[conflict->winner].name));
}

json_t *json_of_survey(const SurveyView *view)
{
    const Survey *survey = view->survey;
    const Portrait *nearest =
        view->placed && survey->count ? &survey->portraits[survey->nearest] : NULL;
    json_t *workloads = json_array(), *conflicts = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < survey->count; i++)
        json_array_append_new(workloads, json_of_workload(&arena, survey, i));
    for (size_t i = 0; i < survey->fleet.conflicts.count; i++)
        json_array_append_new(conflicts,
                              json_of_conflict(&arena, survey, &survey->fleet.conflicts.items[i]));
    arena_free(&arena);
    return json_pack(
        "{so so sb so so so sb so}", "workloads", workloads, "idle_runs",
        json_count(survey->fleet.idle), "thin", sampling_is_thin(&survey->blend.sampling),
        "outliers", json_of_outliers(survey), "conflicts", conflicts, "drift",
        survey->built ? json_pack("{sI sf so}", "build", (json_int_t)survey->built, "distance",
                                  survey->drift, "runs_since", json_count(survey->runs_since))
                      : json_null(),
        "rebuild", survey_advises_rebuild(view), "nearest",
        nearest ? json_pack("{so sf}", "workload", json_text(nearest->name), "distance",
                            nearest->distance)
                : json_null());
}

void text_of_versions(Buffer *out, const VersionPlan *plan, size_t copies)
{
    Arena arena = {0};

    if (!plan->workloads.count)
        buffer_format(out,
                      "Versions are not worth it, and none were made: they would change the way of "
                      "%.1f%% of a workload's counts at most.\n",
                      100 * plan->against);
    else if (!copies)
        buffer_text(out, "No versions were made: the functions that conflict cannot be copied, or "
                         "this compiler cannot use Hone's plugin.\n");
    else
        buffer_format(out,
                      "Made %zu version%s of %zu function%s, for about %.0f%% more code. Set "
                      "HONE_WORKLOAD to %s.\n",
                      copies, plural(copies), plan->functions.count, plural(plan->functions.count),
                      100 * plan->growth, words_join(&arena, &plan->workloads, " or "));
    if (plan->over_budget)
        buffer_format(out,
                      "%zu more function%s, with %.1f%% of the counts, would exceed "
                      "--versions-budget.\n",
                      plan->over_budget, plural(plan->over_budget),
                      100 * (plan->against_in_all - plan->against));
    arena_free(&arena);
}

json_t *json_of_versions(const VersionPlan *plan, size_t copies)
{
    return json_pack("{sb so so so so sf sf}", "worthwhile", plan->workloads.count > 0, "workloads",
                     json_words(&plan->workloads), "functions", json_words(&plan->functions),
                     "copies", json_count(copies), "over_budget", json_count(plan->over_budget),
                     "growth", plan->workloads.count ? plan->growth : 0, "against", plan->against);
}
