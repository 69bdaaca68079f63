/* Carrying a whole profile onto another build, for a merge or a comparison. */
#include "analysis/carry_shared.h"

#include "base/digest.h"

#define NO_UNIT SIZE_MAX

typedef struct {
    Arena arena;
    const Profile *older, *onto;
    Profile *result;
    Versions sides[2];
    const Carried *carried;
    bool *claimed; /* for each older function */
    size_t *units; /* for each older unit, where its counts went */
    CarryShares *shares;
} Mover;

static void *resized(Arena *arena, const void *items, size_t count, size_t wanted, size_t size)
{
    void *copy = arena_alloc(arena, wanted, size);

    if (copy && count && wanted)
        memcpy(copy, items, (count < wanted ? count : wanted) * size);
    return copy;
}

/* GCC's notes do not say how many values a function counts; a run of its build does. */
static void conform(Arena *arena, const Carried *carried, const Function *model, Function *counts)
{
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        Counters *counters = &counts->counters[kind];
        size_t wanted = model->counters[kind].count;

        if (counters->count != wanted)
            *counters = (Counters){arena_alloc(arena, wanted, sizeof(uint64_t)), wanted};
    }
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        ValueSites *sites = &counts->sites[kind];
        size_t wanted = model->sites[kind].count, kept = carried->changed ? sites->count : 0;

        if (sites->count != wanted)
            *sites =
                (ValueSites){resized(arena, sites->items, kept, wanted, sizeof(ValueSite)), wanted};
    }
    counts->name = model->name;
    counts->file = model->file;
    counts->line = model->line;
    counts->line_checksum = model->line_checksum;
    counts->position = model->position;
}

/* The unit is described as `model` is, and has the runs of the older one. */
static bool find_unit(Mover *mover, const Unit *model, size_t older_unit, size_t *index,
                      Error *error)
{
    Unit unit = *model;

    unit.runs = mover->older->units.items[older_unit].runs;
    unit.sum_max = mover->older->units.items[older_unit].sum_max;
    return profile_find_unit(mover->result, unit.name, index) ||
           profile_add_unit(mover->result, &unit, index, error);
}

static bool add_carried(Mover *mover, const Carried *carried, const Version *version, Error *error)
{
    const Function *source = carried->source;
    Function counts = carried->counts;

    if (version->function)
        conform(&mover->arena, carried, version->function, &counts);
    if (mover->onto->kind == PROFILE_GCC && version->function) {
        if (!find_unit(mover, &mover->onto->units.items[version->function->unit], source->unit,
                       &counts.unit, error))
            return false;
        if (mover->units[source->unit] == NO_UNIT)
            mover->units[source->unit] = counts.unit;
    }
    mover->claimed[source - mover->older->functions.items] = true;
    *(carried->changed ? &mover->shares->carried : &mover->shares->exact) +=
        (double)function_weight(source);
    return arena_check(&mover->arena, error) && profile_add_function(mover->result, &counts, error);
}

static bool keep_as_it_is(Mover *mover, const Function *function, Error *error)
{
    Function copy = *function;

    if (mover->older->kind == PROFILE_GCC) {
        copy.unit = mover->units[function->unit];
        if (copy.unit == NO_UNIT && !find_unit(mover, &mover->older->units.items[function->unit],
                                               function->unit, &copy.unit, error))
            return false;
    }
    return profile_find(mover->result, copy.unit, copy.id, copy.hash) ||
           profile_add_function(mover->result, &copy, error);
}

/* A function was removed if most of its file was found. Any other file may be of another program,
 * whose counts still hold. */
static bool drop_the_removed(Mover *mover)
{
    const Versions *versions = &mover->sides[OLD];
    const Function *first = mover->older->functions.items;
    size_t *files = arena_alloc(&mover->arena, versions->count, sizeof *files);
    long *lead_of_found = arena_alloc(&mover->arena, versions->count, sizeof *lead_of_found);
    Table by_file = {0};

    if (!files || !lead_of_found)
        return false;
    for (size_t i = 0; i < versions->count && versions->items[i].function; i++) {
        const Version *version = &versions->items[i];
        uint64_t key = table_mix(digest_name(version->file), digest_name(version->object));

        if (!table_add_once(&mover->arena, &by_file, key, i))
            return false;
        table_find(&by_file, key, &files[i]);
        lead_of_found[files[i]] += mover->claimed[version->function - first] ? 1 : -1;
    }
    for (size_t i = 0; i < versions->count && versions->items[i].function; i++) {
        const Function *function = versions->items[i].function;

        if (!mover->claimed[function - first] && lead_of_found[files[i]] > 0) {
            mover->shares->lost += (double)function_weight(function);
            mover->claimed[function - first] = true;
        }
    }
    return true;
}

static bool add_the_rest(Mover *mover, bool *kept_any, Error *error)
{
    const Profile *older = mover->older;

    for (size_t i = 0; i < older->functions.count; i++) {
        if (!mover->claimed[i] && !keep_as_it_is(mover, &older->functions.items[i], error))
            return false;
        *kept_any |= !mover->claimed[i];
    }
    return true;
}

static void describe(Mover *mover, bool has_older_functions)
{
    const Profile *older = mover->older, *onto = mover->onto;
    Profile *result = mover->result;

    result->kind = older->kind;
    result->traits = older->traits & ~(unsigned)TRAIT_TEMPORAL;
    result->dialect = older->dialect;
    result->formats = older->formats;
    result->sampling = older->sampling;
    ingredients_join(&result->arena, &result->ingredients, &older->ingredients);
    profile_set_provenance(result,
                           onto->provenance.compiler ? &onto->provenance : &older->provenance);
    for (size_t i = 0; i < older->symbols.count; i++)
        profile_add_symbol(result, older->symbols.items[i]);
    for (size_t i = 0; i < onto->binary_ids.count; i++)
        profile_add_binary_id(result, onto->binary_ids.items[i]);
    for (size_t i = 0; has_older_functions && i < older->binary_ids.count; i++)
        profile_add_binary_id(result, older->binary_ids.items[i]);
    /* A call target needs a name even where it has no counts. */
    for (size_t i = 0; older->kind != PROFILE_GCC && i < mover->sides[NEW].count; i++) {
        const Version *version = &mover->sides[NEW].items[i];

        if (!mover->carried[i].source && version->function)
            profile_add_symbol(result, (Symbol){version->id, version->name, false});
    }
}

static bool move_all(Mover *mover, bool drop_removed, Error *error)
{
    bool kept_any = false;

    if (!mover->carried || !mover->claimed || !mover->units)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < mover->older->units.count; i++)
        mover->units[i] = NO_UNIT;
    mover->result->kind = mover->older->kind;
    for (size_t i = 0; i < mover->sides[NEW].count; i++)
        if (mover->carried[i].source &&
            !add_carried(mover, &mover->carried[i], &mover->sides[NEW].items[i], error))
            return false;
    if (drop_removed && !drop_the_removed(mover))
        return FAIL_MEMORY(error);
    if (!add_the_rest(mover, &kept_any, error))
        return false;
    describe(mover, kept_any);
    return arena_check(&mover->arena, error) && arena_check(&mover->result->arena, error) &&
           profile_sort(mover->result, error);
}

bool carry_profile(MappedProfile older, MappedProfile onto, bool drop_removed, Profile *result,
                   CarryShares *shares, Error *error)
{
    Mover mover = {
        .older = older.profile, .onto = onto.profile, .result = result, .shares = shares};
    Arena *arena = &mover.arena;

    mover.sides[OLD] = versions_of_profile(arena, older.profile, older.map);
    mover.sides[NEW] = versions_of_profile(arena, onto.profile, onto.map);
    mover.carried = carry_functions(arena, &mover.sides[OLD], &mover.sides[NEW]);
    mover.claimed = arena_alloc(arena, older.profile->functions.count, sizeof(bool));
    mover.units = arena_alloc(arena, older.profile->units.count, sizeof(size_t));

    bool ok = move_all(&mover, drop_removed, error);
    arena_free(arena);
    return ok;
}
