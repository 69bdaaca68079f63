#include "store/builds.h"

#include "base/path.h"
#include "format/gcc.h"
#include "store/database.h"

bool store_add_build(Store *store, StoredBuild *build, Error *error)
{
    Query query =
        query_start(store, "INSERT INTO builds VALUES"
                           " (NULL, coalesce(?, strftime('%s')), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

    query_reference(&query, build->time);
    query_text(&query, build->directory);
    query_text(&query, build->command);
    query_text(&query, build->mode);
    query_integer(&query, build->status);
    query_text(&query, build->provenance.compiler);
    query_text(&query, build->provenance.optimization);
    query_integer(&query, build->provenance.lto);
    query_text(&query, build->flags);
    query_reference(&query, build->profile);
    query_text(&query, build->profile_digest);
    query_text(&query, build->profile_name);
    if (!query_execute(&query, error))
        return false;
    build->id = sqlite3_last_insert_rowid(store->database);
    return true;
}

#define SELECT_BUILD                                                                               \
    "SELECT id, time, directory, command, mode, status, compiler, optimization, lto, flags,"       \
    " profile, profile_digest, profile_name FROM builds"

static bool read_build(Query *query, Arena *arena, StoredBuild *build, Error *error)
{
    *build = (StoredBuild){0};
    if (query_row(query)) {
        build->id = column_integer(query);
        build->time = column_integer(query);
        build->directory = column_text(query, arena);
        build->command = column_text(query, arena);
        build->mode = column_text(query, arena);
        build->status = (int)column_integer(query);
        build->provenance.compiler = column_text(query, arena);
        build->provenance.optimization = column_text(query, arena);
        build->provenance.lto = column_integer(query);
        build->flags = column_text(query, arena);
        build->profile = column_integer(query);
        build->profile_digest = column_text(query, arena);
        build->profile_name = column_text(query, arena);
    }
    return query_finish(query, error);
}

bool store_get_build(Store *store, Arena *arena, int64_t id, StoredBuild *build, Error *error)
{
    Query query = query_start(store, SELECT_BUILD " WHERE id = ?");

    query_integer(&query, id);
    return read_build(&query, arena, build, error);
}

bool store_find_optimized(Store *store, Arena *arena, const char *profile_digest,
                          StoredBuild *build, Error *error)
{
    Query query =
        query_start(store, SELECT_BUILD " WHERE profile_digest = ? ORDER BY id DESC LIMIT 1");

    query_text(&query, profile_digest);
    return read_build(&query, arena, build, error);
}

bool store_find_newest_optimized(Store *store, Arena *arena, StoredBuild *build, Error *error)
{
    Query query = query_start(store, SELECT_BUILD " WHERE profile IS NOT NULL AND status = 0"
                                                  " ORDER BY time DESC, id DESC LIMIT 1");

    return read_build(&query, arena, build, error);
}

bool store_find_instrumented(Store *store, Arena *arena, const char *program, StoredBuild *build,
                             Error *error)
{
    Query query = query_start(store, SELECT_BUILD
                              " WHERE compiler IS NOT NULL AND (mode = 'instrument' OR mode != "
                              "'plain' AND mode != 'use' AND ?1 != '')"
                              " ORDER BY id IN (SELECT build FROM outputs WHERE path = ?1)"
                              " DESC, id DESC LIMIT 1");

    query_text(&query, path_shorten(store->home, program));
    return read_build(&query, arena, build, error);
}

bool store_list_mapped(Store *store, Arena *arena, BuildIds *builds, Error *error)
{
    Query query =
        query_start(store, "SELECT id FROM builds WHERE id IN (SELECT build FROM binaries)"
                           " AND mode IN ('instrument', 'sample', 'import') ORDER BY time, id");
    int64_t *id;

    while (query_row(&query) && (id = ARRAY_ADD(arena, builds)))
        *id = column_integer(&query);
    return query_finish(&query, error) && arena_check(arena, error);
}

bool store_get_outputs(Store *store, Arena *arena, Outputs *outputs, Error *error)
{
    Query query = query_start(store, "SELECT path, build, recipe, command, linked, size, modified,"
                                     " detail FROM outputs ORDER BY path");
    Output *output;

    while (query_row(&query) && (output = ARRAY_ADD(arena, outputs))) {
        output->path = path_absolute(arena, store->home, column_text(&query, arena));
        output->build = column_integer(&query);
        output->recipe = column_text(&query, arena);
        output->command = column_text(&query, arena);
        output->linked = column_integer(&query);
        output->size = column_integer(&query);
        output->modified_ns = column_integer(&query);
        output->detail = column_text(&query, arena);
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

bool store_put_output(Store *store, const Output *output, Error *error)
{
    Query query = query_start(store, "REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?)");

    query_text(&query, path_shorten(store->home, output->path));
    query_integer(&query, output->build);
    query_text(&query, output->recipe);
    query_text(&query, output->command);
    query_integer(&query, output->linked);
    query_integer(&query, output->size);
    query_integer(&query, output->modified_ns);
    query_text(&query, output->detail);
    return query_execute(&query, error);
}

bool store_forget_output(Store *store, const char *path, Error *error)
{
    Query query = query_start(store, "DELETE FROM outputs WHERE path = ?");

    query_text(&query, path_shorten(store->home, path));
    return query_execute(&query, error);
}

bool store_put_notes(Store *store, int64_t build, const char *counts_path, const UnitPaths *paths,
                     Bytes notes, Error *error)
{
    uint32_t stamp;

    if (!gcno_read_stamp(notes, &stamp, error))
        return FAIL_IN(error, "GCC's notes on %s", paths->source);

    Query query = query_start(store, "REPLACE INTO gcc_notes VALUES (?, ?, ?, ?, ?, ?, ?)");
    query_text(&query, counts_path);
    query_integer(&query, stamp);
    query_integer(&query, build);
    query_text(&query, paths->directory);
    query_text(&query, paths->source);
    query_text(&query, paths->stem);
    query_packed(&query, notes);
    return query_execute(&query, error);
}

bool store_get_notes(Store *store, const char *counts_path, uint32_t stamp, UnitPaths *paths,
                     ProgramMap *map, Error *error)
{
    Query query = query_start(store, "SELECT directory, source, stem, notes FROM gcc_notes"
                                     " WHERE counts_path = ? AND stamp = ?");
    Bytes notes = {0};

    *paths = (UnitPaths){0};
    query_text(&query, counts_path);
    query_integer(&query, stamp);
    if (query_row(&query)) {
        paths->directory = column_text(&query, &map->arena);
        paths->source = column_text(&query, &map->arena);
        paths->stem = column_text(&query, &map->arena);
        notes = column_packed(&query, &map->arena);
    }
    return query_finish(&query, error) &&
           (!notes.size || gcno_read(notes, map, error) ||
            FAIL_IN(error, "the store's notes on %s", paths->source));
}
