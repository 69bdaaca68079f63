#include "profile/program_map.h"

const char *left_reason_text(LeftReason reason)
{
    switch (reason) {
    case LEFT_ASSEMBLY:
        return "has or inlines assembly that must appear only once";
    case LEFT_NEEDS_CONSTANTS:
        return "compiles only where values turn out constant";
    case LEFT_COROUTINE:
        return "is a coroutine";
    case LEFT_CONVENTION:
        return "has a calling convention that cannot be passed on";
    case LEFT_LABELS:
        return "has a computed goto of an unusual form";
    case LEFT_FLOATS:
        return "has or inlines floating-point arithmetic that the optimizer may change";
    case LEFT_TAIL_CALL:
        return "would lose a tail call that has arguments on the stack";
    default:
        return "must not be copied";
    }
}

bool program_map_name_functions(const ProgramMap *map, Profile *profile, size_t unit, Error *error)
{
    for (size_t i = 0; i < map->functions.count; i++) {
        const MappedFunction *mapped = &map->functions.items[i];
        Function *function = profile_find(profile, unit, mapped->id, mapped->hash);

        if (function) {
            function->name = arena_text(&profile->arena, mapped->name);
            function->file = arena_text(&profile->arena, mapped->file);
            function->line = mapped->line;
        }
    }
    return arena_check(&profile->arena, error);
}

const MappedSite *mapped_sites(const MappedFunction *mapped, const Function *function,
                               ValueKind kind)
{
    size_t first = 0, count = function->sites[kind].count;

    for (int earlier = 0; mapped && earlier < (int)kind; earlier++)
        first += mapped->site_counts[earlier];
    return mapped && count && mapped->site_counts[kind] == count &&
                   first + count <= mapped->sites.count
               ? mapped->sites.items + first
               : NULL;
}

void program_map_free(ProgramMap *map)
{
    arena_free(&map->arena);
    *map = (ProgramMap){0};
}
