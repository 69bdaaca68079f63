#include "store/builds.h"

#include "base/path.h"
#include "format/gcc.h"
#include "store/database.h"

bool store_add_build(Store *store, StoredBuild *build, Error *error)
{
    Query query = query_start(store, "INSERT INTO builds VALUES"
                                     " (NULL, strftime('%s'), ?, ?, ?, ?, ?, ?, ?, ?, ?)");

    query_text(&query, build->directory);
    query_text(&query, build->command);
    query_text(&query, build->mode);
    query_integer(&query, build->status);
    query_text(&query, build->provenance.compiler);
    query_text(&query, build->provenance.optimization);
    query_integer(&query, build->provenance.lto);
    query_text(&query, build->flags);
    query_reference(&query, build->profile);
    if (!query_execute(&query, error))
        return false;
    build->id = sqlite3_last_insert_rowid(store->database);
    return true;
}

bool store_find_instrumented(Store *store, Arena *arena, const char *program, StoredBuild *build,
                             Error *error)
{
    Query query = query_start(store, "SELECT id, compiler, optimization, lto FROM builds"
                                     " WHERE mode = 'instrument' AND compiler IS NOT NULL"
                                     " ORDER BY id IN (SELECT build FROM outputs WHERE path = ?)"
                                     " DESC, id DESC LIMIT 1");

    *build = (StoredBuild){0};
    query_text(&query, path_shorten(store->home, program));
    if (query_row(&query)) {
        build->id = column_integer(&query);
        build->provenance.compiler = column_text(&query, arena);
        build->provenance.optimization = column_text(&query, arena);
        build->provenance.lto = column_integer(&query);
    }
    return query_finish(&query, error);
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
