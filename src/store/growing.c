#include "store/growing.h"

#include "store/database.h"

bool store_put_growing(Store *store, const GrowingFile *file, Error *error)
{
    Query query = query_start(store, "REPLACE INTO growing_files VALUES (?, ?, ?, ?)");

    query_text(&query, file->path);
    query_integer(&query, file->run);
    query_text(&query, file->name);
    query_integer(&query, file->changed_ns);
    return query_execute(&query, error);
}

bool store_find_growing(Store *store, Arena *arena, const char *path, const char *host,
                        GrowingFile *file, Error *error)
{
    Query query = query_start(
        store, "SELECT run, name, changed FROM growing_files JOIN runs ON id = run"
               " WHERE path = ?1 AND (?2 IS NULL OR host IN (?2, '')) ORDER BY run DESC LIMIT 1");

    *file = (GrowingFile){.path = path};
    query_text(&query, path);
    query_text(&query, host);
    if (query_row(&query)) {
        file->run = column_integer(&query);
        file->name = column_text(&query, arena);
        file->changed_ns = column_integer(&query);
    }
    return query_finish(&query, error);
}

bool store_forget_growing(Store *store, const GrowingFile *file, Error *error)
{
    Query query = query_start(store, "DELETE FROM growing_files WHERE path = ? AND run = ?");

    query_text(&query, file->path);
    query_integer(&query, file->run);
    return query_execute(&query, error);
}
