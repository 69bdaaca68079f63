#include "report/profile_views.h"

#include "analysis/respell.h"
#include "analysis/symbols.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Likeness name_likeness(const char *name, const char *wanted)
{
    Arena arena = {0};
    const char *path = llvm_name_path(&arena, name), *readable = readable_name(&arena, name);
    const char *rest = text_starts_with(readable, wanted) ? readable + strlen(wanted) : NULL;
    Likeness likeness = strstr(name, wanted) || strstr(readable, wanted) ? HAS_PART : UNLIKE;

    if (text_equal(name, wanted) || (path && text_equal(name + strlen(path) + 1, wanted)) ||
        (rest && (!*rest || *rest == '(' || text_starts_with(rest, " ("))))
        likeness = SAME_NAME;
    arena_free(&arena);
    return likeness;
}

const char *shown_label(Arena *arena, const hone_function *function)
{
    if (!function->name)
        return arena_format(arena, "function %" PRIu64 " of %s", function->id, function->object);

    const char *readable = readable_name(arena, function->name);
    if (function->file)
        return function->line
                   ? arena_format(arena, "%s (%s:%u)", readable, function->file, function->line)
                   : arena_format(arena, "%s (%s)", readable, function->file);
    return function->context_sensitive ? arena_format(arena, "%s, after inlining", readable)
                                       : readable;
}

const char *value_symbol(const hone_profile *profile, hone_value_kind kind, uint64_t value)
{
    return kind == HONE_VALUES_CALL_TARGET || kind == HONE_VALUES_VTABLE
               ? hone_profile_name(profile, value)
               : NULL;
}

static Likeness likeness_of(const hone_function *function, const char *name)
{
    char *end;

    if (!name)
        return function->total ? SAME_NAME : UNLIKE;
    if (function->name)
        return name_likeness(function->name, name);
    return strtoull(name, &end, 10) == function->id && !*end ? SAME_NAME : UNLIKE;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const Shown *a = left, *b = right;

    return a->function.total != b->function.total ? COMPARE(b->function.total, a->function.total)
                                                  : COMPARE(a->index, b->index);
}

static void count_extras(Showing *showing, size_t index)
{
    hone_site site = {.size = sizeof site};
    const uint64_t *bitmap;

    for (size_t kind = 0; kind < COUNT_OF(showing->sites); kind++)
        for (size_t i = 0; hone_profile_site(showing->profile, index, kind, i, &site); i++)
            showing->sites[kind]++;
    showing->bitmaps +=
        hone_profile_counters(showing->profile, index, HONE_COUNTERS_CONDITIONS, &bitmap) > 0;
}

bool showing_choose(Arena *arena, const hone_profile *profile, const char *name, size_t most,
                    Showing *showing, Error *error)
{
    hone_function function = {.size = sizeof function};
    Likeness best = HAS_PART;

    showing->profile = profile;
    showing->summary.size = sizeof showing->summary;
    hone_profile_summary(profile, &showing->summary);
    for (size_t i = 0; hone_profile_function(profile, i, &function); i++) {
        Likeness likeness = likeness_of(&function, name);

        count_extras(showing, i);
        if (likeness < best)
            continue;
        if (likeness > best)
            showing->shown.count = 0;
        best = likeness;

        Shown *added = ARRAY_ADD(arena, &showing->shown);
        if (!added)
            return FAIL_MEMORY(error);
        *added = (Shown){i, function};
    }
    showing->matches = showing->shown.count;
    if (showing->matches)
        qsort(showing->shown.items, showing->matches, sizeof(Shown), compare_hottest_first);
    if (showing->matches > most)
        showing->shown.count = most;
    return true;
}
