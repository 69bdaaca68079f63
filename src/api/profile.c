#include "api/handles.h"

#include "analysis/respell.h"
#include "analysis/symbols.h"
#include "format/llvm.h"
#include "format/profile_files.h"
#include "profile/namesakes.h"

#include <stdlib.h>
#include <string.h>

#define SAME(public, own) ((int)HONE_##public == (int)(own))

_Static_assert(SAME(KIND_GCC, PROFILE_GCC) && SAME(TRAIT_TEMPORAL, TRAIT_TEMPORAL) &&
                   SAME(COUNTERS_PATHS, COUNTERS_PATHS) && SAME(VALUES_OPERAND, VALUES_OPERAND) &&
                   SAME(FORMAT_GCDA, FORMAT_GCDA),
               "these enumerations are passed as they are");

static const char *describe_formats(Arena *arena, const Profile *profile)
{
    Words formats = {0};

    for (unsigned version = 0; version < 32; version++)
        if (profile->formats.raw >> version & 1)
            words_add(arena, &formats, arena_format(arena, "raw %u", version));
    for (unsigned version = 0; version < 32; version++)
        if (profile->formats.indexed >> version & 1)
            words_add(arena, &formats, arena_format(arena, "indexed %u", version));
    if (profile->formats.text)
        words_add(arena, &formats, "text");
    if (profile->formats.spool)
        words_add(arena, &formats, "spool");
    if (profile->kind == PROFILE_GCC)
        words_add(arena, &formats, arena_format(arena, "gcda %d", profile_gcc_release(profile)));
    return words_join(arena, &formats, ", ");
}

bool api_adopt_profile(Profile *profile, hone_profile **handle, Error *error)
{
    hone_profile *made = profile_sort(profile, error) ? calloc(1, sizeof *made) : NULL;

    *handle = NULL;
    if (!made) {
        profile_free(profile);
        return FAIL_MEMORY(error);
    }
    made->profile = *profile;
    *profile = (Profile){0};

    Arena *arena = &made->profile.arena;
    made->formats = describe_formats(arena, &made->profile);
    for (size_t i = 0; i < made->profile.binary_ids.count; i++)
        words_add(arena, &made->binary_ids, bytes_as_hex(arena, made->profile.binary_ids.items[i]));
    if (!arena_check(arena, error)) {
        hone_profile_free(made);
        return false;
    }
    *handle = made;
    return true;
}

void hone_profile_free(hone_profile *profile)
{
    if (profile)
        profile_free(&profile->profile);
    free(profile);
}

static bool save_for_stock_tools(const Profile *profile, const char *path, ProfileTarget *target,
                                 Error *error)
{
    /* It is sorted already, so saving leaves it alone. */
    if (!profile_has_namesakes(profile))
        return profile_save((Profile *)profile, path, target, error);

    Profile copy = {0};
    bool ok = namesakes_add_sums(profile, &copy, error) && profile_save(&copy, path, target, error);
    profile_free(&copy);
    return ok;
}

static bool write_profile(const Profile *profile, const char *path, ProfileTarget *target,
                          Error *error)
{
    char separator = target->llvm_release >= LLVM_FIRST_WITH_SEMICOLON ? ';' : ':';

    if (!target->llvm_release || !llvm_needs_separator(profile, separator))
        return save_for_stock_tools(profile, path, target, error);

    Profile renamed = {0};
    bool ok = llvm_change_separator(profile, separator, target->progress, &renamed, error) &&
              save_for_stock_tools(&renamed, path, target, error);
    profile_free(&renamed);
    return ok;
}

hone_error *hone_profile_write(const hone_profile *profile, const char *path,
                               const hone_options *given, unsigned *indexed_version)
{
    hone_options options;
    Error error;
    bool ok = api_read_options(given, &options, &error);
    Progress progress = api_progress(&options);
    ProfileTarget target = {.format = (ProfileFormat)options.format,
                            .llvm_release = options.llvm_release,
                            .gcc_release = options.gcc_release,
                            .kept = true,
                            .progress = &progress};

    ok = ok && write_profile(&profile->profile, path, &target, &error);
    if (indexed_version)
        *indexed_version = ok ? target.indexed_version : 0;
    return api_result(ok, &error);
}

static void summarize_function(const Function *function, hone_summary *summary)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];

    summary->functions_run += function_weight(function) > 0;
    summary->counters += flow->count;
    for (size_t i = 0; !function_is_marked(function) && i < flow->count; i++) {
        summary->counters_run += flow->items[i] > 0;
        if (flow->items[i] > summary->largest)
            summary->largest = flow->items[i];
    }
}

void hone_profile_summary(const hone_profile *handle, hone_summary *summary)
{
    const Profile *profile = &handle->profile;
    const Sampling *sampling = &profile->sampling;
    hone_summary full = {.kind = (hone_kind)profile->kind,
                         .traits = profile->traits,
                         .formats = handle->formats,
                         .compiler = profile->provenance.compiler,
                         .optimization = profile->provenance.optimization,
                         .functions = profile->functions.count,
                         .total = profile_weight(profile),
                         .objects = profile->units.count,
                         .binary_ids = profile->binary_ids.count,
                         .traces = profile->traces.count,
                         .traces_seen = profile->traces_seen,
                         .sampled_files = sampling->files,
                         .bursts = sampling->bursts,
                         .least_rate = (double)sampling->least_rate / 1e9,
                         .most_rate = (double)sampling->most_rate / 1e9,
                         .sampled_seconds = (double)sampling->sampled_ns / 1e9,
                         .elapsed_seconds = (double)sampling->elapsed_ns / 1e9,
                         .functions_left = sampling->functions_left,
                         .values_dropped = sampling->values_dropped};

    for (size_t i = 0; i < profile->functions.count; i++)
        summarize_function(&profile->functions.items[i], &full);
    for (size_t i = 0; i < profile->units.count; i++)
        if (profile->units.items[i].runs > full.runs)
            full.runs = profile->units.items[i].runs;
    api_fill(summary, &full, sizeof full);
}

static const Function *function_at(const hone_profile *handle, size_t index)
{
    return index < handle->profile.functions.count ? &handle->profile.functions.items[index] : NULL;
}

bool hone_profile_function(const hone_profile *handle, size_t index, hone_function *given)
{
    const Profile *profile = &handle->profile;
    const Function *function = function_at(handle, index);

    if (!function)
        return false;

    hone_function full = {
        .name = function->name,
        .object = profile->units.count ? profile->units.items[function->unit].name : NULL,
        .file = function->file,
        .line = function->line,
        .id = function->id,
        .hash = function->hash,
        .total = function_weight(function),
        .context_sensitive = function_is_context_sensitive(profile, function),
        .marked = function_is_marked(function),
    };
    api_fill(given, &full, sizeof full);
    return true;
}

size_t hone_profile_counters(const hone_profile *profile, size_t index, hone_counter_kind kind,
                             const uint64_t **counters)
{
    const Function *function = function_at(profile, index);
    Counters found =
        function && (unsigned)kind < COUNTER_KIND_COUNT ? function->counters[kind] : (Counters){0};

    *counters = found.count ? found.items : NULL;
    return found.count;
}

bool hone_profile_site(const hone_profile *profile, size_t function_index, hone_value_kind kind,
                       size_t index, hone_site *given)
{
    const Function *function = function_at(profile, function_index);

    if (!function || (unsigned)kind >= VALUE_KIND_COUNT || index >= function->sites[kind].count)
        return false;

    const ValueSite *site = &function->sites[kind].items[index];
    hone_site full = {.values = site->items, .count = site->count};
    for (size_t i = 0; i < site->count; i++)
        full.executions = count_add(full.executions, site->items[i].count);
    if (site->executions > full.executions)
        full.executions = site->executions;
    api_fill(given, &full, sizeof full);
    return true;
}

const char *hone_profile_name(const hone_profile *profile, uint64_t id)
{
    return profile_name_of(&profile->profile, id);
}

const char *hone_profile_binary_id(const hone_profile *profile, size_t index)
{
    return index < profile->binary_ids.count ? profile->binary_ids.items[index] : NULL;
}

size_t hone_profile_trace(const hone_profile *handle, size_t index, const uint64_t **ids,
                          uint64_t *weight)
{
    const Profile *profile = &handle->profile;
    Trace trace = index < profile->traces.count ? profile->traces.items[index] : (Trace){0};

    *ids = trace.ids.items;
    *weight = trace.weight;
    return trace.ids.count;
}

char *hone_demangle(const char *name)
{
    Arena arena = {0};
    const char *readable = readable_name(&arena, name);
    char *copy = arena.exhausted ? NULL : strdup(readable);

    arena_free(&arena);
    return copy;
}
