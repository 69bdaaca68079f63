#include "report/diff_views.h"

#include "analysis/symbols.h"

#include <math.h>

typedef enum { OTHER_CODE, SAME_CODE } Cause;

static double distance_of(const hone_difference *difference)
{
    return difference->other_code + difference->same_code;
}

/* Yields the functions whose distance has mainly this cause. Start with *rank = 0. */
static bool next_difference(const DiffView *view, Cause cause, size_t *rank,
                            hone_difference *difference)
{
    *difference = (hone_difference){.size = sizeof *difference};
    while (hone_diff_function(view->diff, (*rank)++, difference))
        if ((difference->other_code >= difference->same_code) == (cause == OTHER_CODE))
            return true;
    return false;
}

static hone_measures measures_of(const DiffView *view)
{
    hone_measures measures = {.size = sizeof measures};

    hone_diff_measures(view->diff, &measures);
    return measures;
}

static void add_list(Buffer *out, const DiffView *view, Cause cause, double distance)
{
    static const char *const titles[] = {"Other code ran", "The same code ran differently"};
    hone_difference difference;
    Arena arena = {0};
    size_t rank = 0;

    buffer_format(out, "\n%s: %.4f of the distance\n", titles[cause], distance);
    for (size_t i = 0; i < view->most && next_difference(view, cause, &rank, &difference); i++) {
        if (!i)
            buffer_format(out, "  %8s %9s %7s  %s\n", "distance", "reference", "other", "function");
        buffer_format(out, "  %8.4f %8.2f%% %6.2f%%  %s%s\n", distance_of(&difference),
                      100 * difference.reference_share, 100 * difference.other_share,
                      brief_name(&arena, readable_name(&arena, difference.name)),
                      difference.context_sensitive ? ", after inlining" : "");
    }
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

void text_of_diff(Buffer *out, const DiffView *view)
{
    hone_measures measures = measures_of(view);

    buffer_format(out,
                  "Overlap              %.4f\n"
                  "Manhattan distance   %.4f of at most 2\n"
                  "Weighted accuracy    %.4f\n"
                  "Unweighted accuracy  %.4f\n"
                  "Coverage             %.4f\n"
                  "Consistency          %.4f\n",
                  measures.overlap, measures.manhattan, measures.weighted_accuracy,
                  measures.unweighted_accuracy, measures.coverage, measures.consistency);
    if (!isnan(measures.spearman))
        buffer_format(out, "Rank correlation     %.4f\n", measures.spearman);
    buffer_format(out, "Functions            %zu in both", measures.functions_shared);
    if (measures.only_in_reference)
        buffer_format(out, ", %zu only in %s", measures.only_in_reference, view->paths[0]);
    if (measures.only_in_other)
        buffer_format(out, ", %zu only in %s", measures.only_in_other, view->paths[1]);
    if (measures.functions_changed)
        buffer_format(out, " (%zu with changed control flow)", measures.functions_changed);
    buffer_text(out, "\n");
    if (view->carried > 0)
        buffer_format(out, "Carried              %.1f%% of %s, in edited functions\n",
                      100 * view->carried, view->paths[1]);
    if (measures.manhattan == 0) {
        buffer_text(out, "\nThe counts are in the same proportions.\n");
        return;
    }
    add_list(out, view, OTHER_CODE, measures.other_code);
    add_list(out, view, SAME_CODE, measures.same_code);
    buffer_text(out, "Next: hone show --function NAME PROFILE\n");
}

/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
static json_t *json_of_list(const DiffView *view, Cause cause, double distance)
{
    json_t *functions = json_array();
    hone_difference difference;
    Arena arena = {0};
    size_t rank = 0;

    for (size_t i = 0; i < view->most && next_difference(view, cause, &rank, &difference); i++)
        json_array_append_new(
            functions,
            json_pack("{so so sf sf sf sf sf sb}", "function",
                      json_text(readable_name(&arena, difference.name)), "symbol",
                      json_text(difference.name), "distance", distance_of(&difference),
                      "other_code", difference.other_code, "same_code", difference.same_code,
                      "reference_share", difference.reference_share, "other_share",
                      difference.other_share, "context_sensitive", difference.context_sensitive));
    arena_free(&arena);
    return json_pack("{sf so}", "distance", distance, "functions", functions);
}

json_t *json_of_diff(const DiffView *view)
{
    hone_measures measures = measures_of(view);

    return json_pack(
        "{sf sf sf sf sf sf sf so so so so so so so}", "carried", view->carried,
        "weighted_accuracy", measures.weighted_accuracy, "unweighted_accuracy",
        measures.unweighted_accuracy, "coverage", measures.coverage, "consistency",
        measures.consistency, "manhattan", measures.manhattan, "overlap", measures.overlap,
        "spearman", isnan(measures.spearman) ? json_null() : json_real(measures.spearman),
        "functions_shared", json_count(measures.functions_shared), "only_in_reference",
        json_count(measures.only_in_reference), "only_in_other", json_count(measures.only_in_other),
        "functions_changed", json_count(measures.functions_changed), "other_code",
        json_of_list(view, OTHER_CODE, measures.other_code), "same_code",
        json_of_list(view, SAME_CODE, measures.same_code));
}
