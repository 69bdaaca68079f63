#include "report/carry_views.h"

#include "report/rectify_views.h"

#include <inttypes.h>

static double total_of(const CarryShares *shares)
{
    return shares->exact + shares->carried + shares->lost;
}

void text_of_merging(Buffer *out, const Merging *merging)
{
    const CarryShares *shares = &merging->shares;
    double total = total_of(shares);

    if (total > 0)
        buffer_format(out,
                      "Took the runs of %zu other build%s onto build %" PRId64
                      ": exact %.1f%%, carried %.1f%%, lost %.1f%%.\n",
                      merging->other_builds, plural(merging->other_builds), merging->onto,
                      100 * shares->exact / total, 100 * shares->carried / total,
                      100 * shares->lost / total);
    if (merging->idle)
        buffer_format(out, "Passed over %zu run%s without counts.\n", merging->idle,
                      plural(merging->idle));
    if (merging->workloads > 1 || merging->outliers)
        buffer_format(out,
                      "Found %zu workload%s, %zu outlier%s and %zu conflict%s; `hone workloads` "
                      "shows them.\n",
                      merging->workloads, plural(merging->workloads), merging->outliers,
                      plural(merging->outliers), merging->conflicts, plural(merging->conflicts));
    if (merging->repair.prior_name)
        text_of_repair(out, &merging->repair);
}

json_t *json_of_merging(const Merging *merging)
{
    const CarryShares *shares = &merging->shares;
    double total = total_of(shares);

    return json_pack(
        "{ss sI sI sI sI so so so}", "method", merge_method_name(merging->method), "idle_runs",
        (json_int_t)merging->idle, "workloads", (json_int_t)merging->workloads, "outliers",
        (json_int_t)merging->outliers, "conflicts", (json_int_t)merging->conflicts, "onto",
        merging->onto ? json_integer(merging->onto) : json_null(), "other_builds",
        total > 0 ? json_pack("{sI sf sf sf}", "count", (json_int_t)merging->other_builds, "exact",
                              shares->exact / total, "carried", shares->carried / total, "lost",
                              shares->lost / total)
                  : json_null(),
        "rectified", merging->repair.prior_name ? json_of_repair(&merging->repair) : json_null());
}

void text_of_export(Buffer *out, const Export *result, const char *output)
{
    size_t runs = result->merging.runs, functions = result->profile.functions.count;
    Arena arena = {0};

    text_of_merging(out, &result->merging);
    if (runs)
        buffer_format(out,
                      "Merged %zu run%s: %zu function%s, %" PRIu64 " counts%s.\nWrote %s.\n"
                      "Next: hone build %s--use %s -- CMD\n",
                      runs, plural(runs), functions, plural(functions),
                      profile_weight(&result->profile), result->mapped > 0 ? ", with maps" : "",
                      output, result->profile.sampling.files ? "--sample " : "",
                      shell_quote(&arena, output));
    else
        buffer_format(out,
                      "Wrote %s with the maps of build %" PRId64
                      ", and no counts: it has no runs.\n"
                      "Next: hone add %s FOLDER, wherever its runs are gathered\n",
                      output, result->merging.onto, shell_quote(&arena, output));
    arena_free(&arena);
}

json_t *json_of_export(const Export *result, const char *output)
{
    json_t *json = json_pack("{so sI sI sf sf sb}", "output", json_text(output), "runs",
                             (json_int_t)result->merging.runs, "functions",
                             (json_int_t)result->profile.functions.count, "counts",
                             (double)profile_weight(&result->profile), "mapped", result->mapped,
                             "thin", sampling_is_thin(&result->profile.sampling));

    json_object_update_new(json, json_of_merging(&result->merging));
    return json;
}
