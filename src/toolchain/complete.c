#include "toolchain/complete.h"

#include "format/gcc.h"
#include "profile/flow.h"
#include "profile/sum.h"
#include "store/binaries.h"
#include "store/builds.h"

#include <inttypes.h>

static bool restore_flow(const ProgramMap *map, Profile *profile, size_t unit, size_t *restored,
                         Error *error)
{
    for (size_t i = 0; profile->raced && i < map->functions.count; i++) {
        const MappedFunction *mapped = &map->functions.items[i];
        Function *function = profile_find(profile, unit, mapped->id, mapped->hash);
        Arena scratch = {0};
        bool changed = false;

        if (!function || function->counters[COUNTERS_FLOW].count != mapped->counter_count ||
            !function_weight(function))
            continue;

        bool ok = flow_restore(&scratch, mapped, function->counters[COUNTERS_FLOW].items, &changed);
        arena_free(&scratch);
        if (!ok)
            return FAIL_MEMORY(error);
        *restored += changed;
    }
    return true;
}

static bool complete_binary(Store *store, Bytes id, Profile *profile, size_t *restored,
                            Error *error)
{
    ProgramMap map = {0};
    bool ok =
        store_get_map(store, id, &map, error) && restore_flow(&map, profile, 0, restored, error);

    program_map_free(&map);
    return ok;
}

/* The warning of a wild count could give only the function's id. */
static void name_wild_function(const ProgramMap *map, const Unit *unit, const Progress *progress)
{
    for (size_t i = 0; unit->wild_id && i < map->functions.count; i++)
        if (map->functions.items[i].id == unit->wild_id)
            progress_tell(progress, PROGRESS_WARNING, "function %" PRIu64 " is %s, of %s",
                          unit->wild_id, map->functions.items[i].name,
                          map->functions.items[i].file);
}

static bool complete_object(Store *store, const Progress *progress, Profile *profile, size_t index,
                            size_t *restored, Error *error)
{
    Unit *unit = &profile->units.items[index];
    ProgramMap map = {0};
    UnitPaths paths;
    bool ok = store_get_notes(store, unit->counts_path, unit->stamp, &paths, &map, error) &&
              program_map_name_functions(&map, profile, index, error) &&
              restore_flow(&map, profile, index, restored, error);

    if (ok) {
        name_wild_function(&map, unit, progress);
        unit->name = gcc_stock_name(&profile->arena, &paths, unit->counts_path);
        unit->paths = unit_paths_copy(&profile->arena, &paths);
        unit->counts_path = NULL;
    }
    program_map_free(&map);
    return ok && arena_check(&profile->arena, error);
}

/* Under their new names, the objects need a new order and index. */
static bool rebuild(Profile *profile, const Progress *progress, Error *error)
{
    Sum sum = {0};
    bool ok = sum_add_profile(&sum, profile, "the counts", WEIGHT_ONE, error);

    profile_free(profile);
    ok = ok && sum_finish(&sum, progress, profile, error);
    sum_free(&sum);
    return ok;
}

bool complete_counts(Store *store, const Progress *progress, Profile *profile, Error *error)
{
    size_t restored = 0;
    bool ok = true, renamed = false;

    for (size_t i = 0; ok && i < profile->units.count; i++) {
        if (profile->units.items[i].counts_path) {
            ok = complete_object(store, progress, profile, i, &restored, error);
            renamed = true;
        }
    }
    for (size_t i = 0;
         ok && profile->raced && profile->kind == PROFILE_LLVM_IR && i < profile->binary_ids.count;
         i++)
        ok = complete_binary(store, profile->binary_ids.items[i], profile, &restored, error);
    profile->raced = false;
    if (ok && restored)
        progress_tell(progress, PROGRESS_NOTE,
                      "Restored the flow of %zu function%s whose counts disagreed, as when threads "
                      "race.",
                      restored, plural(restored));
    return ok && (!renamed || rebuild(profile, progress, error));
}
