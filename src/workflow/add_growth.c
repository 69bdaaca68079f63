/* GCC's runtime adds each run to the .gcda files that it finds, and LLVM's does so to a .profraw
 * whose name came from %m. Such a file has no identity in it. It is taken for a later state of the
 * one that was added from its path if it has all of that one's counts, and was not deleted and made
 * anew in between. */
#include "workflow/add_shared.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "store/ingredients.h"

#include <fcntl.h>
#include <sys/stat.h>

/* A stored run that some of the files were added to. */
struct EarlierRun {
    Run run;
    Profile profile;
    ARRAY(GrowingFile) continued;
};

typedef enum { COUNTS_OTHER, COUNTS_SAME, COUNTS_GROWN } Change;

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec < 0 || time.tv_sec > UINT32_MAX ? 0
                                                       : time.tv_sec * 1000000000 + time.tv_nsec;
}

/* %m becomes a 64-bit number, an underscore and a number from a pool. */
static bool has_merging_name(const char *path)
{
    return text_matches(path_name(path), LIST("*[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
                                              "[0-9][0-9][0-9]_[0-9]*"));
}

/* A .gcda with a map beside it is one that Hone wrote. */
static bool may_grow(Arena *arena, const char *path, bool is_gcda)
{
    return is_gcda ? !file_exists(gcc_companion(arena, path, GCC_MAP_SUFFIX))
                   : has_merging_name(path);
}

void growth_note_file(const Adder *adder, Arrival *arrival, const Source *source, bool is_gcda)
{
    struct statx status;

    if (adder->request->copy_number || !may_grow(&arrival->arena, source->path, is_gcda) ||
        statx(AT_FDCWD, source->path, 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return;

    int64_t born = status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0;
    ArrivingFile *added = ARRAY_ADD(&arrival->arena, &arrival->growing);
    if (added)
        *added =
            (ArrivingFile){.file = {.path = adder_stored_path(adder, &arrival->arena, source->path),
                                    .name = is_gcda ? source->name : "",
                                    .changed_ns = nanoseconds(status.stx_ctime)},
                           .born_ns = nanoseconds(status.stx_mtime) < born ? 0 : born};
}

static bool has_all_counts(const Function *now, const Function *before)
{
    const Counters *old = &before->counters[COUNTERS_FLOW];

    if (!now || now->counters[COUNTERS_FLOW].count != old->count)
        return !function_weight(before);
    for (size_t i = 0; i < old->count; i++)
        if (now->counters[COUNTERS_FLOW].items[i] < old->items[i])
            return false;
    return true;
}

/* An LLVM profile has no units, and is taken whole. */
static bool find_functions(const Profile *profile, const char *name, size_t *unit,
                           FunctionRange *functions)
{
    *unit = 0;
    if (profile->kind == PROFILE_GCC && !profile_find_unit(profile, name, unit))
        return false;
    *functions = profile->kind == PROFILE_GCC
                     ? gcc_unit_functions(profile, *unit)
                     : (FunctionRange){profile->functions.items, profile->functions.count};
    return true;
}

static uint64_t weight_of_functions(FunctionRange functions)
{
    uint64_t weight = 0;

    for (size_t i = 0; i < functions.count; i++)
        weight = count_add(weight, function_weight(&functions.items[i]));
    return weight;
}

static Change compare(const Profile *before, const char *name_before, const Profile *now,
                      const char *name_now)
{
    FunctionRange old, new;
    size_t old_unit, new_unit;

    if (before->kind != now->kind || !find_functions(before, name_before, &old_unit, &old) ||
        !find_functions(now, name_now, &new_unit, &new))
        return COUNTS_OTHER;
    if (now->kind == PROFILE_GCC &&
        (now->units.items[new_unit].stamp != before->units.items[old_unit].stamp ||
         now->units.items[new_unit].runs < before->units.items[old_unit].runs))
        return COUNTS_OTHER;
    for (const Function *function = old.items; function < old.items + old.count; function++)
        if (!has_all_counts(profile_find(now, new_unit, function->id, function->hash), function))
            return COUNTS_OTHER;
    return weight_of_functions(new) > weight_of_functions(old) ? COUNTS_GROWN : COUNTS_SAME;
}

static EarlierRun *load_earlier(Store *store, Arena *arena, Growth *growth, int64_t id,
                                Error *error)
{
    for (size_t i = growth->count; i--;)
        if (growth->items[i].run.id == id)
            return &growth->items[i];

    EarlierRun *earlier = ARRAY_ADD(arena, growth);
    return arena_check(arena, error) && store_get_run(store, arena, id, &earlier->run, error) &&
                   store_get_profile(store, earlier->run.profile, &earlier->profile, error)
               ? earlier
               : NULL;
}

static bool follow_file(Adder *adder, Arrival *arrival, const ArrivingFile *arriving,
                        Growth *growth, Change *change, Error *error)
{
    Arena *arena = &arrival->arena;
    GrowingFile added;

    *change = COUNTS_OTHER;
    if (!store_find_growing(adder->store, arena, arriving->file.path, adder->request->host, &added,
                            error))
        return false;
    if (!added.run || arriving->born_ns > added.changed_ns)
        return true;

    EarlierRun *earlier = load_earlier(adder->store, arena, growth, added.run, error);
    if (!earlier)
        return false;
    *change = compare(&earlier->profile, added.name, &arrival->profile, arriving->file.name);

    GrowingFile *continued = *change == COUNTS_OTHER ? NULL : ARRAY_ADD(arena, &earlier->continued);
    if (continued)
        *continued = added;
    return arena_check(arena, error);
}

bool growth_find(Adder *adder, Arrival *arrival, Growth *growth, Ingredients *list, Error *error)
{
    bool ok = true;

    growth->none = arrival->growing.count;
    for (size_t i = 0; ok && i < arrival->growing.count; i++) {
        Change change;

        ok = follow_file(adder, arrival, &arrival->growing.items[i], growth, &change, error);
        growth->none &= change == COUNTS_SAME;
    }
    for (size_t i = 0; ok && i < growth->count; i++)
        ok = !growth->items[i].continued.count ||
             store_get_ingredients(adder->store, &arrival->arena, growth->items[i].run.id, list,
                                   error);
    return ok;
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

    for (size_t i = 0; ok && i < earlier->continued.count; i++) {
        table_add_once(arena, &gone, digest_name(earlier->continued.items[i].name), i);
        ok = store_forget_growing(store, &earlier->continued.items[i], error);
    }
    for (size_t i = 0; ok && i < all.count; i++) {
        ProfileFile *file =
            table_has(&gone, digest_name(all.items[i].name)) ? NULL : ARRAY_ADD(arena, &files);

        if (file)
            *file = all.items[i];
    }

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

bool growth_take_over(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < growth->count; i++) {
        EarlierRun *earlier = &growth->items[i];

        if (!earlier->continued.count)
            continue;
        if (earlier->continued.count < earlier->profile.units.count)
            ok = keep_rest(adder->store, arrival, earlier, error);
        else if (arrival->stored.id)
            ok = store_remove_run(adder->store, &earlier->run, error);
        else
            arrival->stored = earlier->run;
    }
    return ok;
}

void growth_free(Growth *growth)
{
    for (size_t i = 0; i < growth->count; i++)
        profile_free(&growth->items[i].profile);
}
