#include "toolchain/carrying.h"

#include "abi/carry.h"
#include "analysis/pairing.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "format/llvm_map.h"
#include "format/shapes.h"
#include "format/sources.h"

#include <inttypes.h>
#include <stdlib.h>

static const char shapes_name[] = "profile/shapes", maps_name[] = "profile/maps" BUNDLE_SUFFIX;

static bool add_shapes(BundledBuild part, const char *source, Buffer *out, Error *error)
{
    ProgramMap map = {0};
    bool ok = bundle_add_maps(&(Bundle){.builds = {.items = &part, .count = 1}}, &map, error);

    shapes_add(&map, source, out);
    program_map_free(&map);
    return ok;
}

bool carrying_digest(Arena *arena, const Bundle *maps, Bytes *shapes, const char **digest,
                     Error *error)
{
    Buffer out = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < maps->builds.count; i++) {
        const BundledBuild *build = &maps->builds.items[i];

        ok = add_shapes((BundledBuild){.binaries = build->binaries}, NULL, &out, error);
        for (size_t j = 0; ok && j < build->notes.count; j++)
            ok = add_shapes((BundledBuild){.notes = {.items = &build->notes.items[j], .count = 1}},
                            build->notes.items[j].paths.source, &out, error);
    }
    shapes_sort(&out);
    *shapes = buffer_into_bytes(&out, arena);
    *digest = shapes->size ? arena_text(arena, digest_bytes(*shapes).hex) : NULL;
    return ok && arena_check(arena, error);
}

bool carrying_prepare(const Exchange *exchange, const Bundle *maps, const ProfileFiles *gcc_counts,
                      Bytes shapes, Error *error)
{
    Arena arena = {0};
    Bundle bundle = {.counts = gcc_counts ? *gcc_counts : (ProfileFiles){0},
                     .builds = maps->builds};
    Buffer out = {0};

    /* bundle_save() would wait for the disk, which a scratch file is not worth. */
    bundle_write(&bundle, &out);

    Bytes bytes = buffer_into_bytes(&out, &arena);
    bool ok = arena_check(&arena, error) &&
              file_write(exchange_path(&arena, exchange, shapes_name), shapes, error) &&
              file_write(exchange_path(&arena, exchange, maps_name), bytes, error);

    arena_free(&arena);
    return ok;
}

/* This compile's namesakes have their plain names again, and must not find another owner's graph.
 */
static void drop_rivals(ProgramMap *map, const ProgramMap *compiled)
{
    MappedFunction *functions = map->functions.items;
    const char *owner = NULL;
    Table own = {0};
    size_t kept = 0;

    for (size_t i = 0; !owner && i < compiled->functions.count; i++)
        owner = compiled->functions.items[i].owner;
    for (size_t i = 0; owner && i < map->functions.count; i++)
        if (text_equal(functions[i].owner, owner))
            table_add_once(&map->arena, &own, table_mix(functions[i].id, functions[i].hash), i);
    for (size_t i = 0; i < map->functions.count; i++)
        if (!table_has(&own, table_mix(functions[i].id, functions[i].hash)) ||
            text_equal(functions[i].owner, owner))
            functions[kept++] = functions[i];
    map->functions.count = kept;
}

/* `paths` is NULL for Clang, whose profile is already named for this compile. */
static bool carry(Carrying *carrying, const Exchange *exchange, const ProgramMap *compiled,
                  const UnitPaths *paths, Error *error)
{
    Bundle bundle = {0};
    Arena *arena = &carrying->map.arena;
    bool ok = bundle_load(exchange_path(arena, exchange, maps_name), &bundle, error) &&
              bundle_add_maps(&bundle, &carrying->map, error) &&
              (paths ? profile_decode_all(&bundle.counts, NULL, &carrying->profile, error)
                     : profile_load(STEADY_PATH, NULL, &carrying->profile, error));

    bundle_free(&bundle);
    if (!ok)
        return false;
    drop_rivals(&carrying->map, compiled);

    Versions older = versions_of_profile(arena, &carrying->profile, &carrying->map);
    Versions newer = {arena_alloc(arena, compiled->functions.count, sizeof(Version)), 0, 0};
    for (size_t i = 0; newer.items && i < compiled->functions.count; i++)
        newer.items[newer.count++] = version_of_mapped(arena, &compiled->functions.items[i], paths);
    carrying->results = arena->exhausted ? NULL : carry_functions(arena, &older, &newer);
    return carrying->results || FAIL_MEMORY(error);
}

bool carrying_for_gcc(Carrying *carrying, const Exchange *exchange, const ProgramMap *compiled,
                      const UnitPaths *paths, Error *error)
{
    Arena *arena = &carrying->map.arena;
    Bytes shapes;

    if (!file_read(arena, exchange_path(arena, exchange, shapes_name), &shapes, error))
        return false;
    for (size_t i = 0; i < compiled->functions.count; i++)
        if (!shapes_have(arena, shapes, &compiled->functions.items[i], paths->source))
            return carry(carrying, exchange, compiled, paths, error);
    return arena_check(arena, error);
}

void carrying_free(Carrying *carrying)
{
    profile_free(&carrying->profile);
    program_map_free(&carrying->map);
}

/* Counts from after inlining are not carried, but hold for the functions that are as they were. */
static bool add_result(const Carrying *carrying, const Carried *carried, Profile *fitted,
                       Error *error)
{
    const Profile *whole = &carrying->profile;
    const Function *version;

    for (size_t probe = 0; (version = profile_next_version(whole, 0, carried->counts.id, &probe));)
        if (function_is_context_sensitive(whole, version) &&
            !profile_add_function(fitted, version, error))
            return false;
    return profile_add_function(fitted, &carried->counts, error);
}

static bool write_fitted(const Carrying *carrying, size_t count, const char *path, Buffer *listing,
                         Error *error)
{
    const Profile *whole = &carrying->profile;
    /* Hot and cold must mean the same in every file, and LTO refuses summaries that differ. */
    Profile fitted = {.kind = whole->kind, .traits = whole->traits, .summarized = whole};
    bool ok = true;

    for (size_t i = 0; i < whole->symbols.count; i++)
        if (whole->symbols.items[i].is_vtable)
            profile_add_symbol(&fitted, whole->symbols.items[i]);
    for (size_t i = 0; ok && i < count; i++) {
        const Carried *carried = &carrying->results[i];

        ok = !carried->source || add_result(carrying, carried, &fitted, error);
        if (carried->source && (carried->changed || carried->source->id != carried->counts.id))
            buffer_format(listing, CARRIED_MARK "%" PRIu64 " %d\n",
                          function_loose_key(whole, carried->source), carried->changed);
    }
    ok = ok && (!listing->size ||
                profile_save(&fitted, path, &(ProfileTarget){.format = FORMAT_INDEXED}, error));
    profile_free(&fitted);
    return ok;
}

bool carrying_serve_plugin(Arena *arena, Buffer *listing, Error *error)
{
    const char *job = getenv(JOB_VARIABLE);
    Carrying carrying = {0};
    ProgramMap compiled = {0};
    Exchange exchange;
    Bytes piece;

    if (!job)
        return FAIL(error, "this program works only inside `hone build`");

    bool ok = exchange_open(arena, &exchange, error) &&
              file_read(arena, path_join(arena, job, CARRY_MAP), &piece, error) &&
              llvm_map_read(piece, &compiled, error) &&
              carry(&carrying, &exchange, &compiled, NULL, error) &&
              write_fitted(&carrying, compiled.functions.count,
                           path_join(arena, job, CARRY_PROFILE), listing, error);
    program_map_free(&compiled);
    carrying_free(&carrying);
    return ok;
}
