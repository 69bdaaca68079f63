#include "store/upkeep.h"

#include "store/database.h"
#include "store/losses.h"

#define WHERE_SET_ASIDE                                                                            \
    " WHERE coalesce(?1, ?2, ?3) IS NULL AND (?4 IS NULL OR time >= ?4)"                           \
    " AND (?5 IS NULL OR time < ?5)"

bool store_set_aside(Store *store, const char *path, const char *reason, Error *error)
{
    Query query = query_start(store, reason ? "REPLACE INTO set_aside VALUES (?, ?, strftime('%s'))"
                                            : "DELETE FROM set_aside WHERE path = ?");

    query_text(&query, path);
    if (reason)
        query_text(&query, reason);
    return query_execute(&query, error);
}

bool store_list_set_aside(Store *store, Arena *arena, RunFilter filter, SetAsideFiles *files,
                          Error *error)
{
    Query query = query_filtered(
        store, "SELECT path, reason, time FROM set_aside" WHERE_SET_ASIDE " ORDER BY time, path",
        filter);
    SetAsideFile *file;

    while (query_row(&query) && (file = ARRAY_ADD(arena, files))) {
        file->path = column_text(&query, arena);
        file->reason = column_text(&query, arena);
        file->time = column_integer(&query);
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

static bool count_runs(Store *store, RunFilter filter, size_t *count, Error *error)
{
    Query query = query_filtered(store, "SELECT count(*) FROM runs" WHERE_RUNS, filter);

    *count = query_row(&query) ? (size_t)column_integer(&query) : 0;
    return query_finish(&query, error);
}

static bool remove_runs(Store *store, RunFilter filter, Error *error)
{
    Query query = query_filtered(store, "DELETE FROM runs" WHERE_RUNS, filter);

    if (!query_execute(&query, error))
        return false;
    query = query_filtered(store, "DELETE FROM set_aside" WHERE_SET_ASIDE, filter);
    return query_execute(&query, error) && store_prune_losses(store, filter, error) &&
           database_execute(
               store,
               "DELETE FROM profiles WHERE id NOT IN (SELECT profile FROM runs)"
               " AND id NOT IN (SELECT profile FROM builds WHERE profile IS NOT NULL);"
               "DELETE FROM profile_files WHERE profile NOT IN (SELECT id FROM profiles);"
               "DELETE FROM sketches WHERE profile NOT IN (SELECT id FROM profiles);",
               error);
}

bool store_prune(Store *store, RunFilter filter, bool dry_run, const Progress *progress,
                 Pruning *pruning, Error *error)
{
    size_t all = 0;

    *pruning = (Pruning){0};
    if (!store_begin(store, error) ||
        !store_end(store,
                   count_runs(store, (RunFilter){0}, &all, error) &&
                       count_runs(store, filter, &pruning->removed, error) &&
                       (dry_run || remove_runs(store, filter, error)),
                   error))
        return false;
    pruning->kept = all - pruning->removed;
    if (!dry_run && pruning->removed && !database_execute(store, "VACUUM", error))
        progress_tell(progress, PROGRESS_WARNING,
                      "new runs will reuse the room, but the file did not shrink: %s",
                      error->message);
    return true;
}
