/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
#include "report/views.h"

#include "analysis/symbols.h"
#include "base/file.h"
#include "report/call_views.h"
#include "report/figures.h"
#include "report/loss_views.h"
#include "report/workload_views.h"

#include <math.h>

static json_t *json_id(int64_t id)
{
    return id ? json_integer(id) : json_null();
}

json_t *json_of_applied(const Build *build)
{
    json_t *misses = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < build->applied.hottest_count; i++) {
        const Miss *miss = &build->applied.hottest[i];

        json_array_append_new(misses,
                              json_pack("{so so sf ss}", "function",
                                        json_text(readable_name(&arena, miss->function)), "symbol",
                                        json_text(miss->function), "share", miss->share, "reason",
                                        miss->fate == FATE_CHANGED ? "changed" : "unmatched"));
    }
    arena_free(&arena);
    return json_pack("{sf so so so so so so so}", "profile_applied", build->applied.share,
                     "functions_applied", json_count(build->applied.functions_applied),
                     "functions_missed", json_count(build->applied.functions_missed),
                     "functions_unknown", json_count(build->unknown.functions.count),
                     "unknown_files", json_words(&build->unknown.files), "foreign_objects",
                     json_words(&build->unknown.objects), "unprofiled_files",
                     json_count(build->unprofiled), "misses", misses);
}

static json_t *json_earlier_share(const SampledCode *sampling, double weight)
{
    return sampling->earlier_weight > 0 ? json_real(weight / sampling->earlier_weight)
                                        : json_null();
}

static json_t *json_of_sampling(const SampledCode *sampling)
{
    json_t *list = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < sampling->left.count; i++) {
        const LeftFunction *left = &sampling->left.items[i];

        json_array_append_new(list, json_pack("{so so so ss}", "function",
                                              json_text(readable_name(&arena, left->name)),
                                              "symbol", json_text(left->name), "share",
                                              json_earlier_share(sampling, left->earlier_weight),
                                              "reason", left_reason_text(left->reason)));
    }
    arena_free(&arena);
    return json_pack("{so so so so}", "functions_sampled", json_count(sampling->sampled),
                     "functions_left", json_count(sampling->left.count), "left_share",
                     json_earlier_share(sampling, sampling->left_weight), "left", list);
}

static json_t *json_of_layouts(const LayoutOutcomes *layouts)
{
    static const char *const fates[] = {"left", "carried", "exact"};
    json_t *list = json_array();

    for (size_t i = 0; i < layouts->count; i++) {
        const LayoutOutcome *layout = &layouts->items[i];

        json_array_append_new(list, json_pack("{so ss so}", "path", json_text(layout->path),
                                              "outcome", fates[layout->fate % COUNT_OF(fates)],
                                              "reason", json_text(layout->reason)));
    }
    return list;
}

json_t *json_of_build(const BuildRequest *request, const Build *build)
{
    json_t *linked = json_array();

    for (size_t i = 0; i < build->outputs.count; i++)
        if (build->outputs.items[i].linked && file_exists(build->outputs.items[i].path))
            json_array_append_new(linked, json_text(build->outputs.items[i].path));

    json_t *json =
        json_pack("{so ss si so so so so so sb}", "build", json_id(build->id), "mode",
                  build_mode_name(request->mode, request->sample, request->coverage), "status",
                  build->ended.status, "compiled", json_count(build->compiled), "files",
                  json_count(build->files), "linked", linked, "compiler",
                  json_text(build->provenance.compiler), "optimization",
                  json_text(build->provenance.optimization), "lto", build->provenance.lto);
    if (request->mode == MODE_USE) {
        json_object_update_new(json, json_of_applied(build));
        json_object_update_new(
            json,
            json_pack("{sf sf sf so sb so}", "exact", build->applied.share - build->applied.carried,
                      "carried", build->applied.carried, "lost", 1 - build->applied.share,
                      "functions_carried", json_count(build->applied.functions_carried), "has_map",
                      build->has_map, "profile_digest", json_text(build->profile_digest)));
        json_object_set_new(json, "calls", json_of_call_outcomes(build));
        json_object_set_new(json, "layouts", json_of_layouts(&build->layouts));
    }
    if (request->prune)
        json_object_set_new(
            json, "pruning",
            json_pack("{so so so so}", "updates", json_count(build->pruning.before), "removed",
                      json_count(build->pruning.before - build->pruning.after), "bytes_saved",
                      json_count(BYTES_PER_UPDATE * (build->pruning.before - build->pruning.after)),
                      "table_bytes", json_count(build->pruning.table_bytes)));
    if (request->versions)
        json_object_set_new(json, "versions", json_of_versions(request->versions, build->versions));
    if (request->sample)
        json_object_update_new(json, json_of_sampling(&build->sampling));
    return json;
}

json_t *json_of_profile(const ProfileOutcome *outcome)
{
    const Run *run = outcome->run;
    hone_summary summary = {.size = sizeof summary};

    hone_profile_summary(outcome->profile, &summary);

    json_t *json = json_pack(
        "{ss so so so so}", "kind", profile_kind_name((ProfileKind)summary.kind), "functions",
        json_count(summary.functions), "counts", json_count(summary.total), "output",
        json_text(outcome->output), "indexed_version", json_id(outcome->indexed_version));
    json_object_update_new(json, run ? json_pack("{so so so si}", "run", json_id(run->id), "build",
                                                 json_id(run->build), "label",
                                                 json_text(run->label), "status", run->status)
                                     : json_pack("{so so}", "inputs", json_count(outcome->inputs),
                                                 "skipped", json_count(outcome->skipped)));
    return json;
}

json_t *json_of_addition(const Addition *addition)
{
    json_t *files = json_array();

    for (size_t i = 0; i < addition->skipped.count; i++)
        json_array_append_new(files, json_pack("{so so}", "path",
                                               json_text(addition->skipped.items[i].path), "reason",
                                               json_text(addition->skipped.items[i].reason)));
    return json_pack("{so so so so so so so}", "added", json_count(addition->added), "builds",
                     json_count(addition->builds), "updated", json_count(addition->updated),
                     "unchanged", json_count(addition->unchanged), "skipped",
                     json_count(addition->skipped.count), "skipped_files", files, "losses",
                     json_of_losses(&addition->losses));
}

json_t *json_of_set_aside(const SetAsideFiles *bad)
{
    json_t *files = json_array();

    for (size_t i = 0; i < bad->count; i++)
        json_array_append_new(files, json_pack("{so so sI}", "path", json_text(bad->items[i].path),
                                               "reason", json_text(bad->items[i].reason), "time",
                                               (json_int_t)bad->items[i].time));
    return files;
}

json_t *json_of_runs(const Runs *runs, const SetAsideFiles *bad)
{
    json_t *list = json_array();

    for (size_t i = 0; i < runs->count; i++) {
        const Run *run = &runs->items[i];

        json_array_append_new(
            list,
            json_pack("{so so so so so sI sf si so so so so so so sb}", "run", json_id(run->id),
                      "build", json_id(run->build), "label", json_text(run->label), "command",
                      json_text(run->command), "host", json_text(run->host), "time",
                      (json_int_t)run->time, "seconds", run->seconds, "status", run->status, "kind",
                      json_text(run->kind), "functions", json_count(run->functions), "counts",
                      json_count((uint64_t)fmin(run->weight, 0x1p63)), "build_id",
                      json_text(run->build_id), "rate",
                      run->sampled ? json_real(run->rate) : json_null(), "bursts",
                      run->sampled ? json_integer(run->bursts) : json_null(), "live", run->live));
    }
    return json_pack("{so so}", "runs", list, "set_aside", json_of_set_aside(bad));
}

json_t *json_of_inventory(const Inventory *inventory)
{
    json_t *compilers = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < inventory->compilers.count; i++) {
        const InstalledCompiler *found = &inventory->compilers.items[i];

        json_array_append_new(
            compilers,
            json_pack("{so so sb sb sb sb so so}", "compiler",
                      json_text(compiler_label(&arena, &found->compiler)), "path",
                      json_text(found->compiler.program), "supported", found->supported, "runtime",
                      found->has_runtime, "lto", found->lto != LTO_NONE, "sampling",
                      found->plugin == PLUGIN_WORKS, "sampling_problem",
                      json_text(found->plugin == PLUGIN_WORKS
                                    ? NULL
                                    : plugin_explain(&arena, found->plugin, &found->compiler)),
                      "missing", json_words(&found->missing)));
    }
    arena_free(&arena);
    return json_pack("{sb so so so so so}", "ready", inventory->ready, "bolt",
                     json_text(inventory->bolt.program), "compilers", compilers, "linkers",
                     json_words(&inventory->linkers), "missing", json_words(&inventory->missing),
                     "problem", json_text(inventory->problem));
}
