#include "store/growing.h"

#include "store/database.h"

bool store_find_growing(Store *store, uint64_t file, int64_t *run, int64_t *extent, Error *error)
{
    Query query = query_start(store, "SELECT run, extent FROM growing_files WHERE id = ?"
                                     " ORDER BY extent DESC, run DESC LIMIT 1");

    *run = *extent = 0;
    query_integer(&query, (int64_t)file);
    if (query_row(&query)) {
        *run = column_integer(&query);
        *extent = column_integer(&query);
    }
    return query_finish(&query, error);
}

bool store_find_at_path(Store *store, const char *path, const char *name, const char *host,
                        RunAtPath *found, Error *error)
{
    Query query = query_start(
        store, "SELECT id, (SELECT changed FROM migration WHERE runs.id <= last_run"
               "  AND NOT EXISTS (SELECT 1 FROM growing_files WHERE run = runs.id))"
               " FROM runs WHERE command = ?1 AND (?3 IS NULL OR host IN (?3, ''))"
               " AND EXISTS (SELECT 1 FROM profile_files AS f WHERE f.profile = runs.profile"
               "  AND name = ?2) ORDER BY id DESC LIMIT 1");

    *found = (RunAtPath){0};
    query_text(&query, path);
    query_text(&query, name);
    query_text(&query, host);
    if (query_row(&query)) {
        found->run = column_integer(&query);
        found->added_by_ns = column_integer(&query);
    }
    return query_finish(&query, error);
}
