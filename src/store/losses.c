#include "store/losses.h"

#include "store/database.h"

/* A spool's loss has no label, and at best the start of a build id. */
#define WITHIN_HOST_AND_TIME                                                                       \
    " (?3 IS NULL OR host = ?3) AND (?4 IS NULL OR time >= ?4) AND (?5 IS NULL OR time < ?5)"
#define BUILDS_OF_LOSS                                                                             \
    " (SELECT build FROM binaries WHERE losses.build_id != '' AND"                                 \
    " instr(lower(hex(binaries.build_id)), losses.build_id) = 1)"

bool store_put_losses(Store *store, const char *origin, const Losses *losses, Error *error)
{
    for (size_t i = 0; i < losses->count; i++) {
        const Loss *loss = &losses->items[i];
        Query query = query_start(store, "INSERT INTO losses VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                                         " ON CONFLICT (origin, kind, text, place, host, build_id)"
                                         " DO UPDATE SET time = max(time, excluded.time)");

        for (const char *const *text =
                 LIST(origin, loss->kind, loss->text, loss->place, loss->host, loss->build_id);
             *text; text++)
            query_text(&query, *text);
        query_integer(&query, loss->time);
        query_integer(&query, loss->minor);
        if (!query_execute(&query, error))
            return false;
    }
    return true;
}

static bool read_losses(Query *query, Arena *arena, Losses *losses, Error *error)
{
    Loss *loss;

    while (query_row(query) && (loss = ARRAY_ADD(arena, losses))) {
        loss->kind = column_text(query, arena);
        loss->text = column_text(query, arena);
        loss->place = column_text(query, arena);
        loss->host = column_text(query, arena);
        loss->build_id = column_text(query, arena);
        loss->time = column_integer(query);
        loss->minor = column_integer(query);
    }
    return query_finish(query, error) && arena_check(arena, error);
}

bool store_get_losses(Store *store, Arena *arena, const char *origin, Losses *losses, Error *error)
{
    Query query = query_start(store, "SELECT kind, text, place, host, build_id, time, minor"
                                     " FROM losses WHERE origin = ?");

    query_text(&query, origin);
    return read_losses(&query, arena, losses, error);
}

bool store_forget_losses(Store *store, const char *origin, Error *error)
{
    Query query = query_start(store, "DELETE FROM losses WHERE origin = ?");

    query_text(&query, origin);
    return query_execute(&query, error);
}

bool store_list_losses(Store *store, Arena *arena, RunFilter filter, Losses *losses, Error *error)
{
    Query query = query_filtered(
        store,
        "SELECT kind, text, place, host, build_id, max(time), minor FROM losses"
        " WHERE CASE origin WHEN '" OF_NO_RUN "' THEN" WITHIN_HOST_AND_TIME
        "  AND (?1 IS NULL OR ?1 IN" BUILDS_OF_LOSS " OR NOT EXISTS" BUILDS_OF_LOSS ")"
        " ELSE EXISTS (SELECT 1 FROM runs" WHERE_RUNS " AND runs.origin = losses.origin) END"
        " GROUP BY kind, text, place, host, build_id ORDER BY max(time) DESC, place, host, text",
        filter);

    return read_losses(&query, arena, losses, error);
}

bool store_prune_losses(Store *store, RunFilter filter, Error *error)
{
    Query query = query_filtered(
        store,
        "DELETE FROM losses WHERE CASE origin WHEN '" OF_NO_RUN "' THEN" WITHIN_HOST_AND_TIME
        "  AND ?2 IS NULL AND (?1 IS NULL OR ?1 IN" BUILDS_OF_LOSS ")"
        " ELSE NOT EXISTS (SELECT 1 FROM runs WHERE runs.origin = losses.origin) END",
        filter);

    return query_execute(&query, error);
}
