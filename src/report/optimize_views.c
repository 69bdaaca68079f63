/* The results of `optimize` and `bench`. The JSON keys are a contract (docs/commands.md). */
#include "report/views.h"

#include "base/path.h"
#include "report/figures.h"
#include "report/scope_views.h"

static void add_speedup(Buffer *out, const Comparison *comparison)
{
    buffer_format(out, "%.3fx (95%% interval %.3f to %.3f, %zu rounds)", comparison->speedup.value,
                  comparison->speedup.low, comparison->speedup.high, comparison->rounds);
}

void text_of_bench(Buffer *out, const BenchRequest *request, const Comparison *comparison)
{
    static const char *const verdicts[] = {
        [VERDICT_UNCLEAR] = "No significant difference; a larger --budget narrows the interval.",
        [VERDICT_SAME] = "No significant difference: A and B are within 1.5% of each other.",
        [VERDICT_FASTER] = "B is faster than A.",
        [VERDICT_SLOWER] = "B is slower than A.",
    };

    for (int side = 0; side < 2; side++) {
        const char *server = request->servers[side].command;
        const char *name = server && text_equal(request->commands[0], request->commands[1])
                               ? server
                               : request->commands[side];

        if (request->metric.pattern)
            buffer_format(out, "%c  %10.6g  %s\n", 'A' + side, comparison->figures[side], name);
        else
            buffer_format(out, "%c  %8.4f s  %s\n", 'A' + side, comparison->seconds[side], name);
    }
    buffer_text(out, "Speedup of B over A: ");
    add_speedup(out, comparison);
    buffer_format(out, "\n%s\n", verdicts[comparison->verdict]);
}

static void add_variant(Buffer *out, const Variant *variant, int width)
{
    buffer_format(out, "%-*s  ", width, variant->name);
    if (variant->timed)
        add_speedup(out, &variant->comparison);
    if (variant->timed && variant->dropped)
        buffer_format(out, "\n%*s  ", width, "");
    buffer_format(out, "%s\n", variant->dropped ? variant->dropped : "");
    if (variant->rival) {
        buffer_format(out, "%*s  over %s: ", width, "", variant->rival);
        add_speedup(out, &variant->trial);
        buffer_text(out, "\n");
    }
    for (size_t i = 0; i < variant->checks.count; i++) {
        const Comparison *comparison = &variant->checks.items[i].comparison;

        buffer_format(out, "%*s  check `%s`: ", width, "", variant->checks.items[i].command);
        add_speedup(out, comparison);
        buffer_text(out, comparison->verdict == VERDICT_UNCLEAR && !comparison_no_slower(comparison)
                             ? "; a small slowdown is not ruled out\n"
                             : "\n");
    }
}

static void add_build_command(Buffer *out, Arena *arena, const OptimizeRequest *request,
                              const Variant *variant, const char *recipe_path)
{
    bool simple = !strpbrk(request->build, "&|;<>()$`\n") &&
                  !memchr(request->build, '=', strcspn(request->build, " "));

    buffer_format(out, "hone build --use %s -- %s%s\n",
                  shell_quote(arena, path_shorten(variant->build.directory, recipe_path)),
                  simple ? "" : "sh -c ",
                  simple ? request->build : shell_quote(arena, request->build));
}

static void add_kept(Buffer *out, Arena *arena, const OptimizeRequest *request,
                     const Optimization *result)
{
    const Variant *kept = &result->variants[result->kept];
    const Comparison *gain = &kept->comparison;

    buffer_format(out, "\nKept %s: %.2fx as fast as the plain build (%s).\n", kept->name,
                  gain->speedup.value,
                  request->metric.pattern ? arena_format(arena, "the figure goes from %.6g to %.6g",
                                                         gain->figures[0], gain->figures[1])
                                          : arena_format(arena, "%.3g s to %.3g s",
                                                         gain->seconds[0], gain->seconds[1]));
    text_of_scopes(out, "It", result);
    buffer_text(out, "To build it again: ");
    add_build_command(out, arena, request, kept, result->recipe_path);
}

static void add_undecided(Buffer *out, Arena *arena, const OptimizeRequest *request,
                          const Optimization *result)
{
    const Variant *best = &result->variants[result->measured];

    buffer_format(out, "\nKept the plain build: it is unclear whether %s is faster.\n", best->name);
    text_of_scopes(out, best->name, result);
    buffer_format(out, "To time it longer, with no rebuild: hone optimize --resume --budget %g\n",
                  RESUME_BUDGET_FACTOR * request->budget);
    buffer_format(out, "To take it anyway%s: ",
                  request->checks.count ? ", though the checks were not timed" : "");
    add_build_command(out, arena, request, best, best->recipe_path);
}

/* The candidate whose share of the profile is reported. One at least was built. */
static VariantKind foremost(const Optimization *result)
{
    return result->measured                      ? result->measured
           : result->variants[VARIANT_PGO].built ? VARIANT_PGO
                                                 : VARIANT_PGO_LTO;
}

void text_of_optimization(Buffer *out, const OptimizeRequest *request, const Optimization *result)
{
    Arena arena = {0};
    int width = (int)strlen(result->variants[result->variant_count - 1].name);

    for (size_t kind = VARIANT_PGO; kind < result->variant_count; kind++)
        add_variant(out, &result->variants[kind], width);
    if (!request->resume)
        text_of_applied(out, &arena, &result->variants[foremost(result)].build);
    if (result->resumable)
        add_undecided(out, &arena, request, result);
    else if (result->kept == VARIANT_PLAIN)
        buffer_format(out,
                      "\nKept the plain build: no candidate was both faster and sound.\nThe logs "
                      "are in %s.\n",
                      path_shorten(result->variants[VARIANT_PLAIN].build.directory, result->logs));
    else
        add_kept(out, &arena, request, result);
    arena_free(&arena);
}

static json_t *json_of_metric(const Metric *metric)
{
    return metric->pattern ? json_pack("{so ss}", "pattern", json_text(metric->pattern), "better",
                                       metric->higher_is_better ? "higher" : "lower")
                           : json_null();
}

static json_t *json_of_comparison(const Comparison *comparison)
{
    const Estimate *speedup = &comparison->speedup;

    return json_pack("{sf s[ff] ss sb so s[ff] so}", "speedup", speedup->value, "interval",
                     speedup->low, speedup->high, "verdict", verdict_name(comparison->verdict),
                     "significant",
                     comparison->verdict == VERDICT_FASTER || comparison->verdict == VERDICT_SLOWER,
                     "rounds", json_count(comparison->rounds), "seconds", comparison->seconds[0],
                     comparison->seconds[1], "figures",
                     comparison->figures[0] > 0
                         ? json_pack("[ff]", comparison->figures[0], comparison->figures[1])
                         : json_null());
}

json_t *json_of_bench(const BenchRequest *request, const Comparison *comparison)
{
    json_t *json = json_of_comparison(comparison);

    json_object_set_new(json, "metric", json_of_metric(&request->metric));
    return json;
}

/* A resumed run has no build to ask. It is NULL if the earlier verdict is gone too. */
static json_t *json_of_share(const OptimizeRequest *request, const Optimization *result,
                             size_t kind)
{
    const json_t *earlier = json_object_get(result->earlier_verdict, "candidates");

    return request->resume ? json_incref(json_object_get(
                                 json_array_get(earlier, kind - VARIANT_PGO), "applied"))
                           : json_of_applied(&result->variants[kind].build);
}

static json_t *json_of_variant(const OptimizeRequest *request, const Optimization *result,
                               size_t kind)
{
    const Variant *variant = &result->variants[kind];
    json_t *applied = variant->built ? json_of_share(request, result, kind) : NULL;
    json_t *checks = json_array();

    for (size_t i = 0; i < variant->checks.count; i++) {
        json_t *check = json_of_comparison(&variant->checks.items[i].comparison);

        json_object_set_new(check, "command", json_text(variant->checks.items[i].command));
        json_array_append_new(checks, check);
    }

    json_t *json =
        json_pack("{ss sb sb so so}", "name", variant->name, "built", variant->built, "rejected",
                  variant->rejected, "reason", json_text(variant->dropped), "checks", checks);
    if (applied) {
        json_object_set(json, "profile_applied", json_object_get(applied, "profile_applied"));
        json_object_set_new(json, "applied", applied);
    }
    if (variant->undecided)
        json_object_set_new(json, "recipe", json_text(variant->recipe_path));
    if (variant->rival) {
        json_t *trial = json_of_comparison(&variant->trial);

        json_object_set_new(trial, "against", json_text(variant->rival));
        json_object_set_new(json, "trial", trial);
    }
    if (variant->timed)
        json_object_update_new(json, json_of_comparison(&variant->comparison));
    return json;
}

json_t *json_of_optimization(const OptimizeRequest *request, const Optimization *result)
{
    const Variant *measured = &result->variants[result->measured];
    /* With no candidate to time, what is left is the plain build against itself. */
    const Comparison itself = {.speedup = {1, 1, 1}, .verdict = VERDICT_SAME};
    json_t *candidates = json_array();

    for (size_t kind = VARIANT_PGO; kind < result->variant_count; kind++)
        json_array_append_new(candidates, json_of_variant(request, result, kind));

    json_t *json = json_pack("{ss ss so so}", "kept", result->variants[result->kept].name,
                             "measured", measured->name, "build_command", json_text(request->build),
                             "run_commands", json_words(&request->runs));
    json_object_update_new(json,
                           json_of_comparison(measured->timed ? &measured->comparison : &itself));
    json_object_update_new(json, json_of_share(request, result, foremost(result)));
    json_object_set_new(json, "compared", json_of_scopes(result));
    json_object_set_new(json, "resumable", json_boolean(result->resumable));
    json_object_update_new(
        json, json_pack("{sb so so so so so}", "output_compared", result->output_compared, "metric",
                        json_of_metric(&request->metric), "recipe", json_text(result->recipe_path),
                        "candidates", candidates, "profile", json_text(result->profile_path),
                        "logs", json_text(result->logs)));
    return json;
}
