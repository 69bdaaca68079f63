#include "store/maps.h"

#include "format/gcc.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/database.h"

#include <inttypes.h>
#include <stdlib.h>

#define SELECT_BINARIES "SELECT build, build_id, map FROM binaries"
#define WITH_STAMPS " WHERE stamp IN (SELECT value FROM json_each(?))"
/* Trimming every character but the slash leaves the source's folder. */
#define BASE_NAME "substr(source, length(rtrim(source, replace(source, '/', ''))) + 1)"
#define SELECT_NOTES "SELECT build, counts_path, directory, source, stem, notes FROM gcc_notes"

static BundledBuild *bundled_build(Store *store, int64_t id, Bundle *bundle, Error *error)
{
    StoredBuild stored;

    for (size_t i = 0; i < bundle->builds.count; i++)
        if (bundle->builds.items[i].id == id)
            return &bundle->builds.items[i];
    if (!store_get_build(store, &bundle->arena, id, &stored, error))
        return NULL;

    BundledBuild *build = ARRAY_ADD(&bundle->arena, &bundle->builds);
    if (build)
        *build = (BundledBuild){.id = id,
                                .time = stored.time,
                                .command = stored.command,
                                .flags = stored.flags,
                                .profile_digest = stored.profile_digest,
                                .provenance = stored.provenance};
    return arena_check(&bundle->arena, error) ? build : NULL;
}

static void take_binary(Query *query, Arena *arena, BundledBuild *build)
{
    Bytes id = column_bytes(query, arena);

    for (size_t i = 0; i < build->binaries.count; i++)
        if (!bytes_compare(build->binaries.items[i].id, id))
            return;

    BundledBinary *binary = ARRAY_ADD(arena, &build->binaries);
    if (binary)
        *binary = (BundledBinary){id, column_packed(query, arena)};
}

static void take_notes(Query *query, Arena *arena, BundledBuild *build)
{
    const char *counts_path = column_text(query, arena);

    for (size_t i = 0; i < build->notes.count; i++)
        if (text_equal(build->notes.items[i].counts_path, counts_path))
            return;

    BundledNotes *notes = ARRAY_ADD(arena, &build->notes);
    if (!notes)
        return;
    notes->counts_path = counts_path;
    notes->paths.directory = column_text(query, arena);
    notes->paths.source = column_text(query, arena);
    notes->paths.stem = column_text(query, arena);
    notes->notes = column_packed(query, arena);
}

/* Finishes the query. `rows` may be NULL. */
static bool take_rows(Query *query, void (*take)(Query *, Arena *, BundledBuild *), Bundle *bundle,
                      size_t *rows, Error *error)
{
    bool ok = true;

    while (ok && query_row(query)) {
        BundledBuild *build = bundled_build(query->store, column_integer(query), bundle, error);

        if (build)
            take(query, &bundle->arena, build);
        if (rows)
            ++*rows;
        ok = build;
    }
    return query_finish(query, error) && ok && arena_check(&bundle->arena, error);
}

static int compare_newest_first(const void *left, const void *right)
{
    const BundledBuild *a = left, *b = right;

    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(b->id, a->id);
}

static void sort_builds(Bundle *bundle)
{
    if (bundle->builds.count)
        qsort(bundle->builds.items, bundle->builds.count, sizeof(BundledBuild),
              compare_newest_first);
}

/* Gives a query's one parameter the stamps of the profile's objects, as a JSON array. */
static Query query_stamps(Store *store, Arena *arena, const char *sql, const Profile *profile)
{
    Query query = query_start(store, sql);
    Words stamps = {0};

    for (size_t i = 0; i < profile->units.count; i++)
        words_add(arena, &stamps, arena_format(arena, "%" PRIu32, profile->units.items[i].stamp));
    query_text(&query, arena_format(arena, "[%s]", words_join(arena, &stamps, ",")));
    return query;
}

/* The notes of sources that never ran, but have the base name of one in their build that did. A
 * build must know them, or it would take them for that file after a move. */
static bool gather_untrained(Store *store, const Profile *profile, Bundle *bundle, Error *error)
{
    Query query = query_stamps(
        store, &bundle->arena,
        "WITH trained AS (SELECT build, directory, source FROM gcc_notes" WITH_STAMPS
        ") " SELECT_NOTES " WHERE (build, " BASE_NAME ") IN (SELECT build, " BASE_NAME
        " FROM trained) AND (directory, source) NOT IN (SELECT directory, source FROM trained)"
        " ORDER BY counts_path",
        profile);

    return take_rows(&query, take_notes, bundle, NULL, error);
}

bool store_gather_maps(Store *store, const Profile *profile, Bundle *bundle, Error *error)
{
    bool ok = true, llvm = profile->kind == PROFILE_LLVM_IR;
    size_t found = 0;

    for (size_t i = 0; ok && llvm && i < profile->binary_ids.count; i++) {
        Query query = query_start(store, SELECT_BINARIES " WHERE build_id = ?");

        query_bytes(&query, profile->binary_ids.items[i]);
        ok = take_rows(&query, take_binary, bundle, &found, error);
    }
    if (ok && profile->units.count) {
        Query query = query_stamps(store, &bundle->arena,
                                   SELECT_NOTES WITH_STAMPS " ORDER BY counts_path", profile);

        ok = take_rows(&query, take_notes, bundle, NULL, error) &&
             gather_untrained(store, profile, bundle, error);
    }
    if (ok && llvm && !found) {
        Query query = query_start(store, SELECT_BINARIES
                                  " WHERE build = (SELECT max(build) FROM binaries JOIN builds"
                                  " ON id = build WHERE mode = 'instrument') ORDER BY build_id");

        ok = take_rows(&query, take_binary, bundle, NULL, error);
    }
    sort_builds(bundle);
    return ok;
}

bool store_gather_build(Store *store, int64_t build, Bundle *bundle, Error *error)
{
    Query query = query_start(store, SELECT_BINARIES " WHERE build = ? ORDER BY build_id");

    query_integer(&query, build);
    if (!take_rows(&query, take_binary, bundle, NULL, error))
        return false;
    query = query_start(store, SELECT_NOTES
                        " WHERE (counts_path, build) IN (SELECT counts_path, max(build)"
                        "  FROM gcc_notes JOIN builds ON id = build WHERE build <= ?1"
                        "  AND (builds.directory, compiler) ="
                        "   (SELECT directory, compiler FROM builds WHERE id = ?1)"
                        "  GROUP BY counts_path) ORDER BY counts_path");
    query_integer(&query, build);

    bool ok = take_rows(&query, take_notes, bundle, NULL, error);
    sort_builds(bundle);
    return ok;
}

bool store_gather_prior(Store *store, int64_t build, Bundle *bundle, Error *error)
{
    Profile prior = {0};
    ProfileFiles files = {0};
    StoredBuild stored;
    bool ok = store_get_build(store, &bundle->arena, build, &stored, error) &&
              store_get_profile_files(store, &bundle->arena, stored.profile, &files, error) &&
              profile_decode_all(&files, NULL, &prior, error) &&
              store_gather_maps(store, &prior, bundle, error);

    for (size_t i = 0; ok && i < bundle->builds.count; i++)
        if (bundle->builds.items[i].id == build)
            bundle->builds.items[i].prior = files;
    profile_free(&prior);
    return ok;
}

static bool find_notes(Store *store, const BundledNotes *notes, int64_t *build, Error *error)
{
    uint32_t stamp;

    if (!gcno_read_stamp(notes->notes, &stamp, error))
        return false;

    Query query =
        query_start(store, "SELECT build FROM gcc_notes WHERE counts_path = ? AND stamp = ?");
    query_text(&query, notes->counts_path);
    query_integer(&query, stamp);
    *build = query_row(&query) ? column_integer(&query) : 0;
    return query_finish(&query, error);
}

bool store_find_import(Store *store, const BundledBuild *build, int64_t *id, Error *error)
{
    *id = 0;
    if (build->notes.count)
        return find_notes(store, build->notes.items, id, error);
    return !build->binaries.count ||
           store_find_binary(store, build->binaries.items[0].id, id, error);
}

/* The row is made only once something is found to be new. */
static bool ensure_row(Store *store, const BundledBuild *build, int64_t *id, Error *error)
{
    StoredBuild stored = {.directory = "",
                          .command = build->command,
                          .mode = "import",
                          .flags = build->flags,
                          .provenance = build->provenance,
                          .time = build->time,
                          .profile_digest = build->profile_digest};

    if (*id)
        return true;
    if ((build->prior.count && !store_put_profile(store, &build->prior, &stored.profile, error)) ||
        !store_add_build(store, &stored, error))
        return false;
    *id = stored.id;
    return true;
}

/* Its runs may have come first. */
static bool import_binary(Store *store, const BundledBinary *binary, int64_t build, Error *error)
{
    Query query = query_start(store, "UPDATE runs SET build = ? WHERE build IS NULL"
                                     " AND build_id = lower(hex(?))");

    query_integer(&query, build);
    query_bytes(&query, binary->id);
    return query_execute(&query, error) &&
           store_put_binary(store, binary->id, build, binary->map, error);
}

/* A binary may be known without its map, if it was stripped before the store saw it. */
static bool supply_map(Store *store, const BundledBinary *binary, int64_t build, Error *error)
{
    Arena arena = {0};
    Bytes stored;
    bool ok = !binary->map.size ||
              (store_get_map_section(store, &arena, binary->id, &stored, error) &&
               (stored.size || store_put_binary(store, binary->id, build, binary->map, error)));

    arena_free(&arena);
    return ok;
}

static bool import_build(Store *store, const BundledBuild *build, int64_t *id, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < build->binaries.count; i++) {
        int64_t known;

        ok = store_find_binary(store, build->binaries.items[i].id, &known, error) &&
             (known ? supply_map(store, &build->binaries.items[i], known, error)
                    : ensure_row(store, build, id, error) &&
                          import_binary(store, &build->binaries.items[i], *id, error));
    }
    for (size_t i = 0; ok && i < build->notes.count; i++) {
        const BundledNotes *notes = &build->notes.items[i];
        int64_t known;

        ok = find_notes(store, notes, &known, error) &&
             (known || (ensure_row(store, build, id, error) &&
                        store_put_notes(store, *id, notes->counts_path, &notes->paths, notes->notes,
                                        error)));
    }
    return ok;
}

bool store_import_maps(Store *store, const Bundle *bundle, size_t *added, Error *error)
{
    for (size_t i = bundle->builds.count; i--;) {
        int64_t id = 0;

        if (!import_build(store, &bundle->builds.items[i], &id, error))
            return false;
        *added += id != 0;
    }
    return true;
}

static bool keep_newer(Query *query, int64_t *time, int64_t *build, Error *error)
{
    while (query_row(query)) {
        int64_t its_time = column_integer(query), id = column_integer(query);

        if (its_time > *time || (its_time == *time && id > *build)) {
            *time = its_time;
            *build = id;
        }
    }
    return query_finish(query, error);
}

bool store_find_build_of(Store *store, const Profile *profile, int64_t *build, Error *error)
{
    int64_t time = 0;
    bool ok = true;

    *build = 0;
    for (size_t i = 0; ok && i < profile->binary_ids.count; i++) {
        Query query = query_start(
            store, "SELECT time, id FROM binaries JOIN builds ON id = build WHERE build_id = ?");

        query_bytes(&query, profile->binary_ids.items[i]);
        ok = keep_newer(&query, &time, build, error);
    }
    if (ok && profile->units.count) {
        Arena arena = {0};
        Query query = query_stamps(
            store, &arena,
            "SELECT time, builds.id FROM gcc_notes JOIN builds ON builds.id = build" WITH_STAMPS,
            profile);

        ok = keep_newer(&query, &time, build, error) && arena_check(&arena, error);
        arena_free(&arena);
    }
    return ok;
}
