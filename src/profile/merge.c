#include "profile/merge.h"

#include "base/text.h"

#include <string.h>

/* The top half of GCC's version word holds the major release. */
static uint32_t gcc_release(const Profile *profile)
{
    return profile->units.count ? profile->units.items[0].version >> 16 : 0;
}

bool profile_compatible(const Profile *total, const Profile *more, Error *error)
{
    if (total->kind == PROFILE_EMPTY || more->kind == PROFILE_EMPTY)
        return true;
    if (total->kind != more->kind)
        return FAIL(error, "%s counts cannot be added to %s counts; keep the two kinds apart",
                    profile_kind_name(more->kind), profile_kind_name(total->kind));
    if (total->entry_first != more->entry_first)
        return FAIL(error, "only one of the profiles was built with -pgo-instrument-entry, "
                           "so their counters mean different things; keep them apart");
    if (gcc_release(total) != gcc_release(more))
        return FAIL(error, "the profiles come from different major releases of GCC, which place "
                           "counters differently; keep them apart");
    return true;
}

typedef enum { FITS, OTHER_HASH, OTHER_SHAPE } Fit;

static Fit fit_of(const Profile *total, const Profile *more, const Function *function)
{
    size_t unit = 0, probe = 0;

    if (more->units.count &&
        !profile_find_unit(total, more->units.items[function->unit].name, &unit))
        return FITS;

    const Function *same = profile_find(total, unit, function->id, function->hash);
    if (same)
        return function_same_shape(same, function) ? FITS : OTHER_SHAPE;
    return profile_next_version(total, unit, function->id, &probe) ? OTHER_HASH : FITS;
}

/* An arbitrary but fixed preference, so that the order of the inputs does not matter. */
static bool provenance_wins(const Provenance *a, const Provenance *b)
{
    if (!a->compiler || !b->compiler)
        return a->compiler;

    int order = strcmp(a->compiler, b->compiler);
    if (!order)
        order = strcmp(a->optimization, b->optimization);
    return order ? order > 0 : a->lto > b->lto;
}

static bool merge(Profile *total, const Profile *more, size_t *superseded, Arena *scratch,
                  Error *error)
{
    bool *skipped = arena_alloc(scratch, more->functions.count, sizeof *skipped);
    size_t *units = arena_alloc(scratch, more->units.count + 1, sizeof *units);

    if (!skipped || !units)
        return FAIL_MEMORY(error);
    if (!profile_compatible(total, more, error))
        return false;
    for (size_t i = 0; i < more->functions.count; i++) {
        const Function *function = &more->functions.items[i];
        Fit fit = fit_of(total, more, function);

        /* LLVM keeps several versions of a function side by side; GCC cannot. */
        if (fit == FITS || (fit == OTHER_HASH && more->kind != PROFILE_GCC && !superseded))
            continue;
        if (!superseded)
            return FAIL(error,
                        "%s has other counters here than in the earlier profiles; "
                        "merge only runs of one build",
                        function_label(scratch, more, function));
        skipped[i] = true;
        *superseded += function_weight(function) > 0;
    }

    if (total->kind == PROFILE_EMPTY) {
        total->kind = more->kind;
        total->entry_first = more->entry_first;
    }
    if (superseded ? !total->provenance.compiler
                   : provenance_wins(&more->provenance, &total->provenance))
        profile_set_provenance(total, &more->provenance);
    for (size_t i = 0; i < more->units.count; i++)
        if (!profile_add_unit(total, &more->units.items[i], &units[i], error))
            return false;
    for (size_t i = 0; i < more->functions.count; i++) {
        Function function = more->functions.items[i];

        function.unit = units[function.unit];
        if (!skipped[i] && !profile_add_function(total, &function, error))
            return false;
    }
    return true;
}

bool profile_merge_older(Profile *total, const Profile *older, size_t *superseded, Error *error)
{
    Arena scratch = {0};
    bool ok = merge(total, older, superseded, &scratch, error);

    arena_free(&scratch);
    return ok;
}

bool profile_merge(Profile *total, const Profile *more, Error *error)
{
    return profile_merge_older(total, more, NULL, error);
}
