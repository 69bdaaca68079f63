#include "report/views.h"

#include "analysis/symbols.h"
#include "api/handles.h"
#include "base/characters.h"
#include "base/clock.h"
#include "base/path.h"
#include "report/call_views.h"
#include "report/figures.h"
#include "report/workload_views.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { PROGRAMS_NAMED = 3, FILES_NAMED = 3, LEFT_NAMED = 5 };

/* Rounds down, so that 100% means all; a share above zero never shows as zero. */
static void add_share(Buffer *out, double share)
{
    if (share > 0 && share < 0.001)
        buffer_text(out, "<0.1%");
    else
        buffer_format(out, "%.*f%%", share >= 1 || share <= 0 ? 0 : 1,
                      floor(share * 1000 + 1e-9) / 10);
}

static const char *name_some(Arena *arena, Words names)
{
    size_t all = names.count;

    if (all > FILES_NAMED)
        names.count = FILES_NAMED;
    return text_on_one_line(arena, arena_format(arena, "%s%s", words_join(arena, &names, ", "),
                                                all > names.count ? ", ..." : ""));
}

static void add_unknown(Buffer *out, Arena *arena, const UnknownCode *unknown)
{
    if (unknown->functions.count)
        buffer_format(
            out,
            "Unknown to the profile: %zu function%s in %zu file%s (%s), for which training "
            "had no counters.\n",
            unknown->functions.count, plural(unknown->functions.count), unknown->files.count,
            plural(unknown->files.count), name_some(arena, unknown->files));
    if (unknown->objects.count)
        buffer_format(out, "Linked without the profile: %zu object%s (%s), not compiled by Hone.\n",
                      unknown->objects.count, plural(unknown->objects.count),
                      name_some(arena, unknown->objects));
}

void text_of_applied(Buffer *out, Arena *arena, const Build *build)
{
    const Applied *applied = &build->applied;

    buffer_text(out, "Profile applied: ");
    add_share(out, applied->share);
    buffer_format(out, " of its counts, in %zu of %zu functions.\n", applied->functions_applied,
                  applied->functions_applied + applied->functions_missed);
    if (applied->functions_carried || applied->lost_to_changes > 0) {
        buffer_text(out, "Exact ");
        add_share(out, applied->share - applied->carried);
        buffer_text(out, ", carried ");
        add_share(out, applied->carried);
        buffer_format(out, " (%zu edited function%s), lost ", applied->functions_carried,
                      plural(applied->functions_carried));
        add_share(out, 1 - applied->share);
        buffer_text(out, ".\n");
    }
    add_unknown(out, arena, &build->unknown);
    if (build->unprofiled)
        buffer_format(
            out, "%zu of %zu files unprofiled (new, changed or never run), compiled as usual.\n",
            build->unprofiled, build->files);
    if (applied->hottest_count)
        buffer_text(out, "Hottest misses:\n");
    for (size_t i = 0; i < applied->hottest_count; i++) {
        const Miss *miss = &applied->hottest[i];

        buffer_format(out, "  %5.1f%%  %s: %s\n", 100 * miss->share,
                      readable_name(arena, miss->function),
                      miss->fate == FATE_CHANGED ? "its control flow has changed"
                                                 : "no function of this build matches it");
    }
}

static Words linked_files(Arena *arena, const Build *build)
{
    Words names = {0};

    for (size_t i = 0; i < build->outputs.count; i++)
        if (build->outputs.items[i].linked)
            words_add(arena, &names, path_shorten(build->directory, build->outputs.items[i].path));
    return names;
}

static void add_sampling(Buffer *out, Arena *arena, const SampledCode *sampling)
{
    size_t all = sampling->sampled + sampling->left.count;
    bool weighed = sampling->earlier_weight > 0;

    if (!all)
        return;
    buffer_format(out, "Sampling %zu of %zu function%s", sampling->sampled, all, plural(all));
    if (sampling->left.count && weighed) {
        buffer_text(out, "; the rest hold ");
        add_share(out, sampling->left_weight / sampling->earlier_weight);
        buffer_text(out, " of the profile, and keep their counts from it");
    }
    buffer_text(out, sampling->left.count ? ".\nNot sampled:\n" : ".\n");
    for (size_t i = 0; i < sampling->left.count && i < LEFT_NAMED; i++) {
        const LeftFunction *left = &sampling->left.items[i];

        if (weighed)
            buffer_format(out, "  %5.1f%%", 100 * left->earlier_weight / sampling->earlier_weight);
        buffer_format(out, "  %s: it %s\n", readable_name(arena, left->name),
                      left_reason_text(left->reason));
    }
    if (sampling->left.count > LEFT_NAMED)
        buffer_format(out, "  and %zu more, which --json lists\n",
                      sampling->left.count - LEFT_NAMED);
}

static void add_pruning(Buffer *out, Arena *arena, const PrunedUpdates *pruning)
{
    if (pruning->before)
        buffer_format(out,
                      "Pruned %s of %s counter updates (%.0f%%): about %s bytes less code, for %s "
                      "of tables.\n",
                      grouped(arena, pruning->before - pruning->after),
                      grouped(arena, pruning->before),
                      100 * share_of(pruning->before - pruning->after, pruning->before),
                      grouped(arena, BYTES_PER_UPDATE * (pruning->before - pruning->after)),
                      grouped(arena, pruning->table_bytes));
}

static void add_layouts(Buffer *out, const LayoutOutcomes *layouts)
{
    for (size_t i = 0; i < layouts->count; i++)
        if (layouts->items[i].fate != LAYOUT_LEFT)
            buffer_format(
                out, "Laid out %s with BOLT%s.\n", layouts->items[i].path,
                layouts->items[i].fate == LAYOUT_CARRIED
                    ? ", from counts of other code; `hone optimize` renews and checks them"
                    : "");
}

static const char *describe_manner(const BuildRequest *request)
{
    static const char *const manners[] = {"as usual", "with instrumentation", "with the profile"};

    if (request->coverage)
        return "for coverage";
    if (!request->sample)
        return manners[request->mode];
    if (request->mode != MODE_USE)
        return "with sampling";
    return request->recipe.lto ? "with the profile, sampling" : "with the profile and sampling";
}

static const char *step_after_build(const BuildRequest *request)
{
    static const char *const steps[] = {"hone build --instrument -- CMD",
                                        "hone run -- PROGRAM ARGS...",
                                        "hone bench 'OLD_PROGRAM ARGS' 'NEW_PROGRAM ARGS'"};

    if (request->coverage)
        return "hone run -o PROFILE -- PROGRAM ARGS..., and llvm-cov report -instr-profile PROFILE "
               "PROGRAM";
    return request->sample
               ? "run it with HONE_PROFILE_DIR=FOLDER; then hone add FOLDER, hone merge "
                 "-o PROFILE,\n      and hone build --sample --use PROFILE -- CMD"
               : steps[request->mode];
}

void text_of_build(Buffer *out, const BuildRequest *request, const Build *build)
{
    Arena arena = {0};
    Words linked = linked_files(&arena, build);
    size_t all_linked = linked.count;

    if (build->compiled)
        buffer_format(out, "Compiled %zu file%s %s%s (%s, %s)", build->compiled,
                      plural(build->compiled), describe_manner(request),
                      request->recipe.lto ? " and LTO" : "", build->provenance.compiler,
                      build->provenance.optimization);
    if (build->files > build->compiled)
        buffer_format(out, "%s%zu file%s up to date", build->compiled ? "; " : "",
                      build->files - build->compiled,
                      build->files - build->compiled == 1 ? " was" : "s were");
    buffer_text(out, ".\n");
    if (linked.count > PROGRAMS_NAMED)
        linked.count = PROGRAMS_NAMED;
    if (linked.count)
        buffer_format(out, "Built %s%s.\n", words_join(&arena, &linked, ", "),
                      all_linked > linked.count
                          ? arena_format(&arena, " and %zu more", all_linked - linked.count)
                          : "");
    if (request->mode == MODE_USE)
        text_of_applied(out, &arena, build);
    text_of_call_outcomes(out, build);
    add_layouts(out, &build->layouts);
    add_pruning(out, &arena, &build->pruning);
    if (request->versions)
        text_of_versions(out, request->versions, build->versions);
    add_sampling(out, &arena, &build->sampling);
    buffer_format(out, "Next: %s\n", step_after_build(request));
    arena_free(&arena);
}

void text_of_profile(Buffer *out, const ProfileOutcome *outcome)
{
    hone_summary summary = {.size = sizeof summary};
    Arena arena = {0};

    hone_profile_summary(outcome->profile, &summary);

    bool usable =
        summary.kind != HONE_KIND_LLVM_FRONT_END && !(summary.traits & HONE_TRAIT_BYTE_COVERAGE);
    const char *use =
        outcome->profile->profile.sampling.files ? "build --sample --use" : "build --use";
    if (outcome->run)
        buffer_format(out, "Stored run %" PRId64, outcome->run->id);
    else
        buffer_format(out, "Merged %zu %s%s", outcome->inputs, outcome->from_store ? "run" : "file",
                      plural(outcome->inputs));
    if (outcome->skipped)
        buffer_format(out, " and skipped %zu", outcome->skipped);
    buffer_format(out, ": %zu function%s, %" PRIu64 " counts (%s).\n", summary.functions,
                  plural(summary.functions), summary.total,
                  profile_describe_kind(&arena, (ProfileKind)summary.kind, summary.traits));
    if (outcome->output)
        buffer_format(out, "Wrote %s%s.\nNext: hone %s %s%s\n", outcome->output,
                      outcome->indexed_version
                          ? arena_format(&arena, " (indexed version %u)", outcome->indexed_version)
                          : "",
                      usable ? use : "show", shell_quote(&arena, outcome->output),
                      usable ? " -- CMD" : "");
    else
        buffer_text(out, "Next: more runs, or hone merge -o PROFILE\n");
    arena_free(&arena);
}

void text_of_addition(Buffer *out, const Addition *addition)
{
    buffer_format(out, "Added %zu run%s", addition->added, plural(addition->added));
    if (addition->builds)
        buffer_format(out, " with the maps of %zu build%s", addition->builds,
                      plural(addition->builds));
    if (addition->updated)
        buffer_format(out, " and updated %zu", addition->updated);
    if (addition->unchanged)
        buffer_format(out, "; %zu file%s in the store already", addition->unchanged,
                      addition->unchanged == 1 ? " was" : "s were");
    if (addition->skipped.count)
        buffer_format(out, "; skipped %zu", addition->skipped.count);
    buffer_text(out, ".\nNext: hone merge -o PROFILE\n");
}

/* A build that another store made is known only by its binary's id. */
static const char *describe_build(Arena *arena, const Run *run)
{
    return run->build ? arena_format(arena, "%" PRId64, run->build)
                      : arena_format(arena, "%.8s", run->build_id ? run->build_id : "-");
}

void text_of_runs(Buffer *out, const Runs *runs, const SetAsideFiles *bad)
{
    Arena arena = {0};

    for (size_t i = 0; i < bad->count; i++)
        buffer_format(out, "Set aside: %s\n", bad->items[i].reason);
    if (!runs->count) {
        buffer_text(out, "No runs.\nNext: hone run -- PROGRAM ARGS..., or hone add PATH\n");
        return;
    }
    buffer_format(out, "%4s %8s  %-16s  %-12s %9s %6s %7s  %s\n", "run", "build", "time", "label",
                  "counts", "rate", "bursts", "command or file");
    for (size_t i = 0; i < runs->count; i++) {
        const Run *run = &runs->items[i];

        buffer_format(out, "%4" PRId64 " %8s  %-16s  %-12s %9.3g %6s %7s  %s\n", run->id,
                      describe_build(&arena, run), local_time_text(&arena, run->time),
                      run->label ? text_on_one_line(&arena, run->label) : "-", run->weight,
                      run->sampled ? arena_format(&arena, "%.3g%%", 100 * run->rate) : "-",
                      run->sampled ? arena_format(&arena, "%" PRId64, run->bursts) : "-",
                      text_on_one_line(&arena, run->command));
    }
    buffer_text(out, "Next: hone merge -o PROFILE\n");
    arena_free(&arena);
}

static void add_sampling_problems(Buffer *out, Arena *arena, const Inventory *inventory)
{
    bool has_candidate = false;

    for (size_t i = 0; i < inventory->compilers.count; i++) {
        const InstalledCompiler *found = &inventory->compilers.items[i];

        if (found->plugin == PLUGIN_WRONG_COMPILER)
            continue;
        has_candidate = true;
        if (found->plugin != PLUGIN_WORKS)
            buffer_format(out, "%s.\n", plugin_explain(arena, found->plugin, &found->compiler));
    }
    if (!has_candidate)
        buffer_text(out, "--sample needs Clang " PLUGIN_RELEASES
                         ". Install clang-19 and llvm-19-dev, and build Hone again.\n");
}

void text_of_inventory(Buffer *out, const Inventory *inventory)
{
    static const char *const routes[] = {"missing", "yes", "yes, by lld"};
    static const char *const sampling[] = {[PLUGIN_WORKS] = "yes",
                                           [PLUGIN_WRONG_COMPILER] = "-",
                                           [PLUGIN_WRONG_TARGET] = "-",
                                           [PLUGIN_MISSING] = "no plugin",
                                           [PLUGIN_DOES_NOT_LOAD] = "cannot load"};
    Arena arena = {0};

    buffer_format(out, "%-14s %-16s %-12s %-12s %s\n", "Compiler", "Profile runtime", "LTO",
                  "Sampling", "Path");
    for (size_t i = 0; i < inventory->compilers.count; i++) {
        const InstalledCompiler *found = &inventory->compilers.items[i];

        buffer_format(out, "%-14s %-16s %-12s %-12s %s\n", compiler_label(&arena, &found->compiler),
                      !found->supported    ? "not supported"
                      : found->has_runtime ? "yes"
                                           : "missing",
                      found->supported ? routes[found->lto] : "-", sampling[found->plugin],
                      found->compiler.program);
    }
    if (!inventory->compilers.count)
        buffer_text(out, "none found\n");
    buffer_format(out, "\nLinkers: %s\n",
                  inventory->linkers.count ? words_join(&arena, &inventory->linkers, ", ")
                                           : "none found");
    if (inventory->bolt.program)
        buffer_format(out, "BOLT %d: %s\n", inventory->bolt.release, inventory->bolt.program);
    else
        buffer_text(out, "BOLT: none found; for --effort full, install bolt-22 or bolt-19.\n");
    add_sampling_problems(out, &arena, inventory);
    if (inventory->problem)
        buffer_format(out, "Hone's own files: %s\n", inventory->problem);
    if (inventory->missing.count)
        buffer_format(out, "To add what is missing, on Debian or Ubuntu: sudo apt install %s\n",
                      words_join(&arena, &inventory->missing, " "));
    if (inventory->ready)
        buffer_text(out, "Next: hone optimize --build CMD --run CMD\n");
    arena_free(&arena);
}
