#include "toolchain/gcc_fit.h"

#include "analysis/pairing.h"
#include "analysis/respell.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/provenance.h"
#include "toolchain/job.h"

#include <string.h>

enum { SPARE_SITES = 16 };

static const char profile_index[] = "profile/index.json";

static const char *unit_path(Arena *arena, const Exchange *exchange, size_t unit,
                             const char *suffix)
{
    return arena_format(arena, "%s/profile/%zu%s", exchange->folder, unit, suffix);
}

static json_t *describe_unit(Arena *arena, const Profile *profile, size_t index)
{
    const Unit *unit = &profile->units.items[index];
    const UnitPaths *paths = &unit->paths;
    FunctionRange functions = gcc_unit_functions(profile, index);
    double weight = 0;

    for (size_t i = 0; i < functions.count; i++)
        weight += (double)function_weight(&functions.items[i]);
    if (paths->source)
        return json_pack("{so so sf}", "object",
                         json_text(path_absolute(arena, paths->directory, paths->stem)), "source",
                         json_text(path_absolute(arena, paths->directory, paths->source)), "weight",
                         weight);

    const char *object = path_clean(arena, gcc_unmangle(arena, unit->name));
    return json_pack(
        "{so sf}", "object",
        json_text(path_join(arena, path_folder(arena, object), path_stem(arena, object))), "weight",
        weight);
}

/* The static functions that are called through pointers: other units need their new ids too. */
static json_t *describe_targets(Arena *arena, const Profile *profile)
{
    json_t *targets = json_array();
    Table called = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const ValueSites *sites = &profile->functions.items[i].sites[VALUES_CALL_TARGET];

        for (size_t j = 0; j < sites->count; j++)
            for (size_t k = 0; k < sites->items[j].count; k++)
                table_add_once(arena, &called, sites->items[j].items[k].value, 0);
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        const Unit *unit = &profile->units.items[function->unit];
        const char *file =
            table_has(&called, function->id) ? gcc_static_file(unit, function) : NULL;

        if (file)
            json_array_append_new(targets,
                                  json_pack("{so so so}", "name", json_text(function->name), "file",
                                            json_text(file), "stem", json_text(unit->paths.stem)));
    }
    return targets;
}

/* All that the maps know of, whether they ran or not. */
static json_t *describe_sources(Arena *arena, const Bundle *maps)
{
    json_t *sources = json_array();

    for (size_t i = 0; i < maps->builds.count; i++) {
        for (size_t j = 0; j < maps->builds.items[i].notes.count; j++) {
            const UnitPaths *paths = &maps->builds.items[i].notes.items[j].paths;

            json_array_append_new(sources,
                                  json_text(path_absolute(arena, paths->directory, paths->source)));
        }
    }
    return sources;
}

bool gcc_prepare_profile(const Exchange *exchange, const Profile *profile,
                         const ProfileFiles *files, const Bundle *maps, Error *error)
{
    Arena arena = {0};
    json_t *units = json_array();
    bool ok = true;

    for (size_t i = 0; ok && i < files->count; i++) {
        json_array_append_new(units, describe_unit(&arena, profile, i));
        ok = file_write(unit_path(&arena, exchange, i, GCDA_SUFFIX), files->items[i].counts,
                        error) &&
             file_write(unit_path(&arena, exchange, i, GCC_MAP_SUFFIX), files->items[i].map, error);
    }
    ok = ok &&
         json_write_file(exchange_path(&arena, exchange, profile_index),
                         json_pack("{sO so so}", "units", units, "targets",
                                   describe_targets(&arena, profile), "sources",
                                   describe_sources(&arena, maps)),
                         error) &&
         arena_check(&arena, error);
    json_decref(units);
    arena_free(&arena);
    return ok;
}

/* The source counts for more than the object, whose name often changes between builds. */
static uint64_t unit_affinity(Arena *arena, const json_t *unit, const char *source,
                              const char *object)
{
    const char *known_source = json_get_text(arena, unit, "source");
    const char *known_object = json_get_text(arena, unit, "object");
    uint64_t by_object = path_affinity(known_object, object);

    if (*known_source) {
        uint64_t by_source = path_affinity(known_source, source);

        return by_source ? by_source << 32 | by_object : 0;
    }
    if (by_object)
        return by_object;

    /* Counts without a map are named after the object: x, x.c, or program-x. */
    const char *name = path_name(known_object), *stem = path_stem(arena, source);
    return text_equal(name, stem) || text_equal(name, path_name(source)) ||
           text_ends_with(name, arena_format(arena, "-%s", stem));
}

/* Whether a source of the training build stands for this one better than the unit's does. */
static bool has_closer_source(Arena *arena, const json_t *index, const json_t *unit,
                              const char *source)
{
    const char *trained = json_get_text(arena, unit, "source");
    Words built = json_get_words(arena, index, "sources");
    size_t shared = path_shared_tail(trained, source);

    for (size_t i = 0; *trained && i < built.count; i++)
        if (path_shared_tail(built.items[i], source) > shared)
            return true;
    return false;
}

static void choose_unit(GccFit *fit, const json_t *index, const UnitPaths *paths)
{
    Arena *arena = &fit->profile.arena;
    const json_t *units = json_object_get(index, "units");
    const char *source = path_absolute(arena, paths->directory, paths->source);
    const char *object = path_absolute(arena, paths->directory, paths->stem);
    uint64_t best = 0;
    double heaviest = 0;

    for (size_t i = 0; i < json_array_size(units); i++) {
        const json_t *unit = json_array_get(units, i);
        uint64_t affinity = unit_affinity(arena, unit, source, object);
        double weight = json_number_value(json_object_get(unit, "weight"));

        if (affinity > best || (affinity == best && weight > heaviest)) {
            best = affinity;
            heaviest = weight;
            fit->unit = i;
        }
    }
    fit->is_untrained =
        best && has_closer_source(arena, index, json_array_get(units, fit->unit), source);
    fit->found = best && !fit->is_untrained;
}

typedef struct {
    Respelling source, directory, stem;
} PathChanges;

static uint64_t predict_id(Arena *arena, const PathChanges *changes, const char *file,
                           const char *name, const char *stem)
{
    const char *new_file = respelling_apply(arena, changes->source, file);

    /* A header may be named by an absolute path where the source is not. */
    if (new_file == file)
        new_file = respelling_apply(arena, changes->directory, file);
    return gcc_static_id(new_file, name, respelling_apply(arena, changes->stem, stem));
}

static void add_id(GccFit *fit, uint64_t trained, uint64_t given)
{
    IdChange *change = ARRAY_ADD(&fit->profile.arena, &fit->ids);

    if (!change)
        return;
    *change = (IdChange){trained, given};
    table_add_once(&fit->profile.arena, &fit->id_index, trained, fit->ids.count - 1);
}

static void predict_ids(GccFit *fit, const json_t *targets, const UnitPaths *paths)
{
    Arena *arena = &fit->profile.arena;
    const Unit *unit = &fit->profile.units.items[0];
    const UnitPaths *old = unit->paths.source ? &unit->paths : paths;
    PathChanges changes = {respelling_between(arena, old->source, paths->source),
                           respelling_between(arena, path_join(arena, old->directory, ""),
                                              path_join(arena, paths->directory, "")),
                           respelling_between(arena, old->stem, paths->stem)};

    for (size_t i = 0; i < fit->profile.functions.count; i++) {
        const Function *function = &fit->profile.functions.items[i];
        const char *file = gcc_static_file(unit, function);

        add_id(fit, function->id,
               file ? predict_id(arena, &changes, file, function->name, old->stem) : function->id);
    }
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const char *file = json_get_text(arena, target, "file");
        const char *name = json_get_text(arena, target, "name");
        const char *stem = json_get_text(arena, target, "stem");

        add_id(fit, gcc_static_id(file, name, stem), predict_id(arena, &changes, file, name, stem));
    }
}

bool gcc_fit_open(GccFit *fit, const Exchange *exchange, const Compiler *compiler,
                  const UnitPaths *paths, Error *error)
{
    Arena *arena = &fit->profile.arena;
    json_t *index = json_read_file(exchange_path(arena, exchange, profile_index), error);

    if (!index)
        return false;
    choose_unit(fit, index, paths);

    bool ok = !fit->found || profile_read_gcda(unit_path(arena, exchange, fit->unit, GCDA_SUFFIX),
                                               &fit->profile, error);
    if (ok && fit->found) {
        fit->version = gcc_version_with_minor(fit->profile.units.items[0].version, compiler->minor);
        fit->header = fit->profile.units.items[0];
        fit->found = gcc_version_major(fit->version) == compiler->major;
        predict_ids(fit, json_object_get(index, "targets"), paths);
    }
    json_decref(index);
    return ok && arena_check(arena, error);
}

static uint64_t given_id(const void *context, uint64_t id)
{
    const GccFit *fit = context;
    size_t index;

    return table_find(&fit->id_index, id, &index) ? fit->ids.items[index].given : id;
}

/* GCC does not check the number of value sites, and reads past the end if an edit added one. */
static void add_spare_sites(Arena *arena, size_t spare, ValueSites *sites)
{
    ValueSite *grown = arena_alloc(arena, sites->count + spare, sizeof *grown);

    if (!grown)
        return;
    if (sites->count)
        memcpy(grown, sites->items, sites->count * sizeof *grown);
    *sites = (ValueSites){grown, sites->count + spare};
}

static void steady_alignments(Arena *arena, Counters *counters)
{
    counters->items = arena_copy(arena, counters->items, counters->count, sizeof(uint64_t));
    for (size_t i = 0; counters->items && i < counters->count; i++)
        counters->items[i] = gcc_steady_alignment(counters->items[i]);
}

bool gcc_fit_write(GccFit *fit, const char *path, Error *error)
{
    Arena *arena = &fit->profile.arena;
    size_t count = 0, own = fit->profile.functions.count;
    Function *functions = arena_alloc(arena, fit->carried.count + own, sizeof *functions);
    Unit unit = fit->header;
    Table replaced = {0};
    Buffer out = {0};

    for (size_t i = 0; functions && i < fit->carried.count; i++) {
        functions[count++] = fit->carried.items[i];
        table_add(arena, &replaced, fit->carried.items[i].id, i);
    }
    for (size_t i = 0; functions && i < own; i++) {
        if (table_has(&replaced, fit->ids.items[i].given))
            continue;
        functions[count] = fit->profile.functions.items[i];
        functions[count++].id = fit->ids.items[i].given;
    }
    for (size_t i = 0; i < count; i++) {
        function_retarget(arena, &functions[i], given_id, fit);
        steady_alignments(arena, &functions[i].counters[COUNTERS_ALIGNMENT]);
        add_spare_sites(arena, SPARE_SITES, &functions[i].sites[VALUES_OPERAND]);
        add_spare_sites(arena, SPARE_SITES, &functions[i].sites[VALUES_CALL_TARGET]);
    }
    if (!arena_check(arena, error))
        return false;
    unit.version = fit->version;
    gcda_write(&unit, (FunctionRange){functions, count}, &out);

    Bytes counts = buffer_into_bytes(&out, arena);
    const char *folder = path_folder(arena, path);
    return arena_check(arena, error) && folder_create(folder, error) &&
           file_write(path, counts, error);
}

/* GCC gives thunks no checksums, and no notes when it uses a profile. */
static bool is_thunk(const Function *function)
{
    return !function->hash && !function->line_checksum;
}

static size_t next_unclaimed_static(const ProgramMap *map, const bool *claimed, size_t index)
{
    const MappedFunction *functions = map->functions.items;

    while (index < map->functions.count &&
           (claimed[index] || functions[index].id == gcc_public_id(functions[index].name)))
        index++;
    return index;
}

/* Nameless counts whose ids have changed can still be placed when the compile's unclaimed static
 * functions have the very same control flow, in the same order. */
static void match_by_position(GccFit *fit, const ProgramMap *map, const bool *claimed)
{
    const Function *functions = fit->profile.functions.items;
    size_t count = fit->profile.functions.count, next = 0;
    const MappedFunction **guesses =
        arena_copy(&fit->profile.arena, fit->matches, count, sizeof(const MappedFunction *));
    bool anchored = false;

    for (size_t i = 0; guesses && i < count; i++) {
        anchored |= guesses[i] && guesses[i]->hash == functions[i].hash;
        if (guesses[i] || functions[i].name || is_thunk(&functions[i]))
            continue;
        next = next_unclaimed_static(map, claimed, next);
        if (next == map->functions.count || map->functions.items[next].hash != functions[i].hash)
            return;
        guesses[i] = &map->functions.items[next++];
    }
    /* Without a function in common, this may be another program's file of the same name. */
    if (anchored && next_unclaimed_static(map, claimed, next) == map->functions.count)
        fit->matches = guesses;
}

bool gcc_fit_match(GccFit *fit, const ProgramMap *map, Error *error)
{
    Arena *arena = &fit->profile.arena;
    bool *claimed = arena_alloc(arena, map->functions.count, sizeof *claimed);
    Table by_name = {0}, by_id = {0};

    fit->matches = (const MappedFunction **)arena_alloc(arena, fit->profile.functions.count,
                                                        sizeof(const MappedFunction *));
    for (size_t i = 0; i < map->functions.count; i++) {
        table_add(arena, &by_name, digest_name(map->functions.items[i].name), i);
        table_add(arena, &by_id, map->functions.items[i].id, i);
    }
    if (!claimed || !fit->matches || arena->exhausted)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < fit->profile.functions.count; i++) {
        const Function *function = &fit->profile.functions.items[i];
        size_t index;

        if (function->name ? table_find(&by_name, digest_name(function->name), &index)
                           : table_find(&by_id, function->id, &index)) {
            fit->matches[i] = &map->functions.items[index];
            claimed[index] = true;
        }
    }
    match_by_position(fit, map, claimed);
    return arena_check(arena, error);
}

bool gcc_fit_correct(GccFit *fit, const ProgramMap *map)
{
    bool wrong = map->functions.count && fit->version != map->version;

    if (wrong)
        fit->version = map->version;
    for (size_t i = 0; i < fit->profile.functions.count; i++) {
        if (fit->matches[i] && fit->matches[i]->id != fit->ids.items[i].given) {
            fit->ids.items[i].given = fit->matches[i]->id;
            wrong = true;
        }
    }
    return wrong;
}

static void adopt_function(GccFit *fit, const Unit *unit, const MappedFunction *mapped,
                           const Carried *carried)
{
    Arena *arena = &fit->profile.arena;
    Function *function = ARRAY_ADD(arena, &fit->carried);
    size_t new_sites = carried->changed ? 2 * (size_t)mapped->block_count : 0;

    if (!function)
        return;
    *function = carried->counts;
    function->position = 0;
    add_spare_sites(arena, new_sites, &function->sites[VALUES_OPERAND]);
    add_spare_sites(arena, new_sites, &function->sites[VALUES_CALL_TARGET]);
    if (!fit->header.version)
        fit->header = *unit;
    fit->header.counter_tags |= unit->counter_tags;
}

bool gcc_fit_adopt(GccFit *fit, const ProgramMap *map, const Carrying *carrying, json_t *sighting)
{
    const Profile *whole = &carrying->profile;
    bool lacked = false;

    if (!carrying->results || fit->is_untrained ||
        profile_gcc_release(whole) != gcc_version_major(map->version))
        return false;
    fit->version = map->version;
    for (size_t i = 0; i < map->functions.count; i++) {
        const Carried *carried = &carrying->results[i];
        const Function *source = carried->source;

        if (!source || !function_weight(source))
            continue;
        adopt_function(fit, &whole->units.items[source->unit], &map->functions.items[i], carried);
        if (carried->changed || !fit->found || source->unit != fit->unit ||
            !text_equal(source->name, carried->counts.name)) {
            sighting_add_carried(sighting, function_loose_key(whole, source), carried->changed);
            lacked = true;
        }
    }
    return lacked;
}

void gcc_fit_report(const GccFit *fit, const ProgramMap *map, json_t *sighting)
{
    const Function *functions = fit->profile.functions.items;
    bool any = false;

    for (size_t i = 0; fit->version == map->version && i < fit->profile.functions.count; i++) {
        const MappedFunction *match = fit->matches[i];

        if (!match || match->id != fit->ids.items[i].given)
            continue;
        if (match->hash == functions[i].hash &&
            match->counter_count == functions[i].counters[COUNTERS_FLOW].count) {
            sighting_add_applied(sighting, fit->unit, functions[i].id, functions[i].hash);
            any = true;
        } else {
            sighting_add_compiled(sighting, fit->unit, functions[i].id);
        }
    }
    for (size_t i = 0; any && i < fit->profile.functions.count; i++)
        if (is_thunk(&functions[i]))
            sighting_add_applied(sighting, fit->unit, functions[i].id, 0);
}

void gcc_fit_report_uncounted(GccFit *fit, const ProgramMap *map, json_t *sighting)
{
    Arena *arena = &fit->profile.arena;
    Table given = {0};

    for (size_t i = 0; fit->matches && i < fit->profile.functions.count; i++)
        if (fit->matches[i])
            table_add_once(arena, &given, fit->matches[i]->id, 0);
    for (size_t i = 0; i < fit->carried.count; i++)
        table_add_once(arena, &given, fit->carried.items[i].id, 0);
    for (size_t i = 0; i < map->functions.count; i++) {
        const MappedFunction *function = &map->functions.items[i];

        if (!table_has(&given, function->id))
            sighting_add_uncounted(sighting, function->id, function->name, function->file,
                                   function->hash);
    }
}

void gcc_fit_free(GccFit *fit)
{
    profile_free(&fit->profile);
}
