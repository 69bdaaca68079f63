#include "store/upkeep.h"

#include "store/database.h"
#include "store/losses.h"

#include <stdio.h>

/* The pages that one step gives back, and the most that are rewritten without a journal. */
enum { LEAST_STEP = 64, MOST_STEP = 16384, MOST_UNJOURNALED = 4096 };
enum { VACUUM_INCREMENTAL = 2 };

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
               "DELETE FROM ingredients WHERE run NOT IN (SELECT id FROM runs);"
               "DELETE FROM growing_files WHERE run NOT IN (SELECT id FROM runs);"
               "DELETE FROM covers WHERE part NOT IN (SELECT id FROM runs)"
               " OR whole NOT IN (SELECT id FROM runs);"
               "DELETE FROM profiles WHERE id NOT IN (SELECT profile FROM runs)"
               " AND id NOT IN (SELECT profile FROM builds WHERE profile IS NOT NULL);"
               "DELETE FROM profile_files WHERE profile NOT IN (SELECT id FROM profiles);"
               "DELETE FROM sketches WHERE profile NOT IN (SELECT id FROM profiles);",
               error);
}

static bool forget(Store *store, RunFilter filter, bool dry_run, Pruning *pruning, Error *error)
{
    size_t all = 0;
    bool ok = store_begin(store, error) &&
              store_end(store,
                        count_runs(store, (RunFilter){0}, &all, error) &&
                            count_runs(store, filter, &pruning->removed, error) &&
                            (dry_run || remove_runs(store, filter, error)),
                        error);

    pruning->kept = all - pruning->removed;
    return ok;
}

/* Even deleting needs room for a journal. On a full disk the journal is kept in memory, and nothing
 * is written before the commit. Only a crash within that commit can then harm the store, so this is
 * just for the steps that win the room for a real journal. */
static bool move_journal_to_memory(Store *store, Error *error)
{
    return database_execute(store,
                            "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY;"
                            "PRAGMA cache_spill = OFF; PRAGMA secure_delete = FAST",
                            error);
}

static bool move_journal_to_disk(Store *store, Error *error)
{
    return database_execute(
        store, "PRAGMA journal_mode = DELETE; PRAGMA temp_store = DEFAULT; PRAGMA cache_spill = ON",
        error);
}

static bool execute_on_full_disk(Store *store, const char *sql, Error *error)
{
    return move_journal_to_memory(store, error) && database_execute(store, sql, error) &&
           move_journal_to_disk(store, error);
}

/* Each step makes room for the journal of a larger one. */
static bool shrink_in_steps(Store *store, Error *error)
{
    int64_t unused;

    for (int step = LEAST_STEP; database_ask(store, "PRAGMA freelist_count", &unused, error);) {
        char sql[64];

        if (!unused)
            return true;
        snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%d)", step);
        if (database_execute(store, sql, error))
            step *= step < MOST_STEP ? 2 : 1;
        else if (store->found_full && step > LEAST_STEP)
            step /= 2;
        else if (!store->found_full || !execute_on_full_disk(store, sql, error))
            break;
    }
    return false;
}

/* A store that began in an older version must be rewritten once before it can shrink in steps. */
static bool shrink(Store *store, Error *error)
{
    static const char rewrite[] = "PRAGMA auto_vacuum = INCREMENTAL; VACUUM";
    int64_t mode, pages, unused;

    database_heed_interrupts(store);
    if (!database_ask(store, "PRAGMA auto_vacuum", &mode, error) ||
        !database_ask(store, "PRAGMA page_count", &pages, error) ||
        !database_ask(store, "PRAGMA freelist_count", &unused, error))
        return false;
    if (mode == VACUUM_INCREMENTAL)
        return shrink_in_steps(store, error);
    return !unused || database_execute(store, rewrite, error) ||
           (store->found_full && pages - unused <= MOST_UNJOURNALED &&
            execute_on_full_disk(store, rewrite, error));
}

bool store_prune(Store *store, RunFilter filter, bool dry_run, const Progress *progress,
                 Pruning *pruning, Error *error)
{
    *pruning = (Pruning){0};
    if (!forget(store, filter, dry_run, pruning, error) &&
        !(store->found_full && move_journal_to_memory(store, error) &&
          forget(store, filter, dry_run, pruning, error) && move_journal_to_disk(store, error)))
        return false;
    if (!dry_run && !shrink(store, error))
        progress_tell(progress, PROGRESS_WARNING,
                      "new runs will reuse the room, but the file did not shrink: %s",
                      error->message);
    return true;
}
