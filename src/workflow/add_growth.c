/* A file is taken for a later state of one that was added if it has that one's identity (see
 * add_identity.c) and all of its counts. Where only the path and the counts suggest so, the file
 * may as well be a new one. Then both are kept, since to lose counts is worse than to double them.
 */
#include "workflow/add_shared.h"

#include "base/path.h"
#include "format/gcc.h"
#include "store/growing.h"
#include "store/ingredients.h"

#include <inttypes.h>

/* From one file's counts in a stored run to its counts now. An LLVM profile is one unit. */
typedef struct {
    size_t old_unit, new_unit;
    uint64_t file;
} Step;

/* A stored run that some of the files were added to. */
struct EarlierRun {
    Run run;
    Profile profile;
    Ingredients list;
    bool is_still_there; /* one of its files is older than the run */
    bool is_outgrown;    /* the arrival lists later states of all its files */
    ARRAY(Step) continued;
};

typedef enum {
    COUNTS_OTHER,
    COUNTS_SAME,
    COUNTS_GROWN,
    COUNTS_HIGHER, /* but GCC's number of runs is not */
} Change;

static FunctionRange functions_of(const Profile *profile, size_t unit)
{
    return profile->kind == PROFILE_GCC
               ? gcc_unit_functions(profile, unit)
               : (FunctionRange){profile->functions.items, profile->functions.count};
}

static int64_t extent_of(const Profile *profile, size_t unit)
{
    FunctionRange functions = functions_of(profile, unit);
    uint64_t weight = 0;

    for (size_t i = 0; i < functions.count; i++)
        weight = count_add(weight, function_weight(&functions.items[i]));
    return weight < INGREDIENT_WHOLE ? (int64_t)weight : INGREDIENT_WHOLE;
}

static bool find_own_unit(const Arrival *arrival, const ArrivingFile *file, size_t *unit)
{
    *unit = 0;
    return arrival->profile.kind != PROFILE_GCC ||
           profile_find_unit(&arrival->profile, file->name, unit);
}

/* GCC's runtime begins the file anew for an object that was compiled again. */
static uint64_t id_of_file(const Arrival *arrival, const ArrivingFile *file, size_t unit)
{
    const Profile *profile = &arrival->profile;

    return table_mix(file->identity,
                     profile->kind == PROFILE_GCC ? profile->units.items[unit].stamp : 0);
}

static bool is_same_compile(const Unit *a, const Unit *b)
{
    return a->stamp == b->stamp && a->checksum == b->checksum;
}

/* An object has another name if it was added by way of another folder. */
static bool find_counterpart(const Profile *profile, size_t unit, const Profile *other,
                             size_t *found)
{
    *found = 0;
    if (profile->kind != PROFILE_GCC || other->kind != PROFILE_GCC)
        return profile->kind == other->kind;

    const Unit *wanted = &profile->units.items[unit];
    if (profile_find_unit(other, wanted->name, found))
        return is_same_compile(wanted, &other->units.items[*found]);
    for (*found = 0; *found < other->units.count; ++*found)
        if (is_same_compile(wanted, &other->units.items[*found]))
            return true;
    return false;
}

/* A few functions may be missing now, as they have got a wild count. */
static Change compare(const Profile *before, const Profile *now, Step step)
{
    FunctionRange old = functions_of(before, step.old_unit);
    size_t missing = 0;
    uint64_t missing_weight = 0;

    for (const Function *was = old.items; was < old.items + old.count; was++) {
        const Function *is = profile_find(now, step.new_unit, was->id, was->hash);
        const Counters *counts = &was->counters[COUNTERS_FLOW];

        if (!is) {
            missing += function_weight(was) > 0;
            missing_weight = count_add(missing_weight, function_weight(was));
            continue;
        }
        if (is->counters[COUNTERS_FLOW].count != counts->count)
            return COUNTS_OTHER;
        for (size_t i = 0; i < counts->count; i++)
            if (is->counters[COUNTERS_FLOW].items[i] < counts->items[i])
                return COUNTS_OTHER;
    }
    if (missing > old.count / 2)
        return COUNTS_OTHER;
    if (count_add((uint64_t)extent_of(now, step.new_unit), missing_weight) <=
        (uint64_t)extent_of(before, step.old_unit))
        return COUNTS_SAME;
    return now->kind != PROFILE_GCC ||
                   now->units.items[step.new_unit].runs > before->units.items[step.old_unit].runs
               ? COUNTS_GROWN
               : COUNTS_HIGHER;
}

static EarlierRun *load_earlier(Store *store, Arena *arena, Growth *growth, int64_t id,
                                Error *error)
{
    for (size_t i = growth->count; i--;)
        if (growth->items[i].run.id == id)
            return &growth->items[i];

    EarlierRun *earlier = ARRAY_ADD(arena, growth);
    return arena_check(arena, error) && store_get_run(store, arena, id, &earlier->run, error) &&
                   store_get_ingredients(store, arena, id, &earlier->list, error) &&
                   store_get_profile(store, earlier->run.profile, &earlier->profile, error)
               ? earlier
               : NULL;
}

/* What the store has of one file. */
typedef struct {
    Step step;
    int64_t run, extent; /* that lists the file, or 0 */
    RunAtPath at_path;   /* otherwise */
} Trail;

static bool find_trail(Adder *adder, Arrival *arrival, const ArrivingFile *file, Growth *growth,
                       Trail *trail, Error *error)
{
    Arena *arena = &arrival->arena;
    const char *host = adder->request->host;
    RunAtPath of_folder = {0};

    if (!find_own_unit(arrival, file, &trail->step.new_unit))
        return true;
    trail->step.file = id_of_file(arrival, file, trail->step.new_unit);
    if (file->identity &&
        !store_find_growing(adder->store, trail->step.file, &trail->run, &trail->extent, error))
        return false;
    if (trail->run)
        return true;

    /* A run of several objects has the path of their folder. */
    const char *folder = arrival->growing.count > 1
                             ? arrival->run.command
                             : adder_stored_path(adder, arena, path_folder(arena, arrival->listed));
    if (!store_find_at_path(adder->store, file->path, file->name, host, &trail->at_path, error) ||
        (*file->name &&
         !store_find_at_path(adder->store, folder, file->name, host, &of_folder, error)))
        return false;
    if (of_folder.run > trail->at_path.run)
        trail->at_path = of_folder;
    if (!trail->at_path.run)
        return true;

    /* A run's time is that of its first file, in whole seconds. */
    EarlierRun *earlier = load_earlier(adder->store, arena, growth, trail->at_path.run, error);
    if (earlier && file->born_ns && file->born_ns / 1000000000 <= earlier->run.time)
        earlier->is_still_there = true;
    return earlier;
}

/* The runs of an older store list no files, so only their times can tell. */
static bool was_there(const ArrivingFile *file, const Trail *trail, const EarlierRun *earlier)
{
    return earlier->is_still_there && file->may_grow && !file->is_copy && file->born_ns &&
           file->born_ns <= trail->at_path.added_by_ns;
}

static bool follow_file(Adder *adder, Arrival *arrival, const ArrivingFile *file, Trail *trail,
                        Growth *growth, Error *error)
{
    const Profile *now = &arrival->profile;
    int64_t id = trail->run ? trail->run : trail->at_path.run;
    Step *step = &trail->step;

    if (!id) {
        growth->none = false;
        return true;
    }

    EarlierRun *earlier = load_earlier(adder->store, &arrival->arena, growth, id, error);
    if (!earlier)
        return false;

    const Profile *before = &earlier->profile;
    bool has_unit = find_counterpart(now, step->new_unit, before, &step->old_unit);
    if (trail->run && (!has_unit || extent_of(before, step->old_unit) != trail->extent)) {
        /* Its earlier counts were blended with others, and cannot be taken out. */
        growth->none &= extent_of(now, step->new_unit) == trail->extent;
        growth->doubt = extent_of(now, step->new_unit) >= trail->extent ? id : growth->doubt;
        return true;
    }

    Change change = has_unit ? compare(before, now, *step) : COUNTS_OTHER;
    bool is_same_file = trail->run || was_there(file, trail, earlier);
    growth->none &= is_same_file && change == COUNTS_SAME;
    if (is_same_file && (change == COUNTS_SAME || change == COUNTS_GROWN)) {
        Step *continued = ARRAY_ADD(&arrival->arena, &earlier->continued);

        if (continued)
            *continued = *step;
    } else if (change == COUNTS_GROWN || (is_same_file && change == COUNTS_HIGHER)) {
        growth->doubt = id;
    }
    return arena_check(&arrival->arena, error);
}

static bool follow_files(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    const ArrivingFile *files = arrival->growing.items;
    size_t count = arrival->growing.count;
    Trail *trails = arena_alloc(&arrival->arena, count, sizeof *trails);
    bool ok = arena_check(&arrival->arena, error);

    growth->none = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = find_trail(adder, arrival, &files[i], growth, &trails[i], error);
    for (size_t i = 0; ok && i < count; i++)
        ok = follow_file(adder, arrival, &files[i], &trails[i], growth, error);
    return ok;
}

/* Whether `before` has nothing but the counts of growing files, and `now` has gone on from each. */
static bool is_earlier_state(Arena *arena, const Profile *before, const Ingredients *old_list,
                             const Profile *now, const Ingredients *new_list)
{
    Table files = {0};
    uint64_t weight = 0;

    for (size_t i = 0; i < new_list->count; i++)
        table_add_once(arena, &files, new_list->items[i].id, i);
    for (const Ingredient *old = old_list->items; old < old_list->items + old_list->count; old++) {
        if (old->is_file && !table_has(&files, old->id))
            return false;
        weight = count_add(weight, old->is_file ? (uint64_t)old->extent : 0);
    }
    for (size_t unit = 0; unit < (before->kind == PROFILE_GCC ? before->units.count : 1); unit++) {
        Step step = {.old_unit = unit};
        Change change = find_counterpart(before, unit, now, &step.new_unit)
                            ? compare(before, now, step)
                            : COUNTS_OTHER;

        if (change != COUNTS_SAME && change != COUNTS_GROWN)
            return false;
    }
    return weight == profile_weight(before);
}

/* For an export or another store's run, which only lists the files. */
static bool follow_list(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    Arena *arena = &arrival->arena;
    const Profile *own = &arrival->profile;
    const Ingredients *list = &own->ingredients;
    int64_t run = 0, extent;

    for (size_t i = 0; !run && i < list->count; i++)
        if (list->items[i].is_file &&
            !store_find_growing(adder->store, list->items[i].id, &run, &extent, error))
            return false;
    if (!run)
        return true;

    EarlierRun *other = load_earlier(adder->store, arena, growth, run, error);
    if (!other)
        return false;
    growth->none = is_earlier_state(arena, own, list, &other->profile, &other->list);
    other->is_outgrown = is_earlier_state(arena, &other->profile, &other->list, own, list);
    return arena_check(arena, error);
}

bool growth_find(Adder *adder, Arrival *arrival, Growth *growth, Ingredients *list, Error *error)
{
    if (!(arrival->growing.count ? follow_files : follow_list)(adder, arrival, growth, error))
        return false;
    for (size_t i = 0; i < growth->count; i++) {
        const EarlierRun *earlier = &growth->items[i];

        if (!earlier->continued.count && !earlier->is_outgrown)
            continue;
        growth->found = earlier->run.id;
        for (size_t j = 0; j < earlier->list.count; j++)
            if (!earlier->list.items[j].is_file)
                ingredients_add(&arrival->arena, list, earlier->list.items[j]);
    }
    return arena_check(&arrival->arena, error);
}

/* The objects that were rebuilt since, or were not named this time, stay as a run with a new
 * origin. */
static bool keep_rest(Store *store, Arrival *arrival, EarlierRun *earlier, Error *error)
{
    Arena *arena = &arrival->arena;
    ProfileFiles all = {0}, files = {0};
    Table gone = {0};
    Profile rest = {0};
    PackedProfile packed = {0};
    Ingredients own = {0};
    Run *run = &earlier->run;
    bool ok = store_get_run_files(store, arena, run->id, &all, error);

    for (size_t i = 0; i < earlier->continued.count; i++) {
        Step step = earlier->continued.items[i];

        table_add_once(arena, &gone, digest_name(earlier->profile.units.items[step.old_unit].name),
                       i);
        table_add_once(arena, &gone, step.file, i);
    }
    for (size_t i = 0; ok && i < all.count; i++) {
        ProfileFile *file =
            table_has(&gone, digest_name(all.items[i].name)) ? NULL : ARRAY_ADD(arena, &files);

        if (file)
            *file = all.items[i];
    }
    for (size_t i = 0; i < earlier->list.count; i++)
        if (earlier->list.items[i].is_file && !table_has(&gone, earlier->list.items[i].id))
            ingredients_add(arena, &own, earlier->list.items[i]);

    const char *both = arena_format(arena, "%s %s", run->origin, arrival->run.origin);
    run->origin = arena_format(arena, "rest %s", digest_bytes(bytes_of_text(both)).hex);
    ingredients_add(arena, &own, ingredient_of_run(run));
    ok = ok && arena_check(arena, error) && profile_decode_all(&files, NULL, &rest, error) &&
         store_pack_run(arena, run, &rest, &packed, error) &&
         store_put_run(store, run, &packed, error) &&
         store_put_ingredients(store, run->id, &own, &(RunIds){0}, error);
    profile_free(&rest);
    return ok;
}

/* A function that has got a wild count keeps the counts that it had before. */
static bool keep_missing(Arrival *arrival, const EarlierRun *earlier, Error *error)
{
    Profile *profile = &arrival->profile;
    size_t count = profile->functions.count;

    for (size_t i = 0; i < earlier->continued.count; i++) {
        Step step = earlier->continued.items[i];
        FunctionRange old = functions_of(&earlier->profile, step.old_unit);

        for (size_t j = 0; j < old.count; j++) {
            Function function = old.items[j];

            function.unit = step.new_unit;
            if (function_weight(&function) &&
                !profile_find(profile, function.unit, function.id, function.hash) &&
                !profile_add_function(profile, &function, error))
                return false;
        }
    }
    if (count == profile->functions.count)
        return true;
    arrival->packed = (PackedProfile){.digest = arrival->packed.digest};
    return store_pack_run(&arrival->arena, &arrival->run, profile, &arrival->packed, error);
}

bool growth_take_over(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < growth->count; i++) {
        EarlierRun *earlier = &growth->items[i];

        if (!earlier->continued.count)
            continue;
        if (!keep_missing(arrival, earlier, error))
            return false;
        if (earlier->continued.count < earlier->profile.units.count)
            ok = keep_rest(adder->store, arrival, earlier, error);
        else if (arrival->stored.id)
            ok = store_remove_run(adder->store, &earlier->run, error);
        else
            arrival->stored = earlier->run;
    }
    return ok;
}

void growth_conclude(const Adder *adder, Arrival *arrival, const Growth *growth, Ingredients *list)
{
    for (size_t i = 0; i < arrival->growing.count; i++) {
        const ArrivingFile *file = &arrival->growing.items[i];
        size_t unit;

        if (file->identity && file->may_grow && find_own_unit(arrival, file, &unit))
            ingredients_add(&arrival->arena, list,
                            (Ingredient){id_of_file(arrival, file, unit),
                                         extent_of(&arrival->profile, unit), true});
    }
    ingredients_tidy(list);
    if (growth->doubt)
        progress_tell(adder->request->progress, PROGRESS_WARNING,
                      "%s may have grown from the counts in run %" PRId64
                      ". Both are kept, so that nothing is lost. If it is a fresh file, that is "
                      "right. If not, those counts are now there twice; in future, delete the "
                      "original each time that you add or fetch it",
                      arrival->source.path, growth->doubt);
}

void growth_free(Growth *growth)
{
    for (size_t i = 0; i < growth->count; i++)
        profile_free(&growth->items[i].profile);
}
