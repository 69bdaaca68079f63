#include "store/database.h"

#include "base/child.h"
#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1, STEPS_BETWEEN_CHECKS = 1000, LONGEST_NAP_MS = 20 };

/* Ctrl-C is also how a run is ended. So even then a wait may last a moment, which is enough to save
 * the run while `hone add` is at work. */
enum { SILENT_SECONDS = 1, INTERRUPTED_SECONDS = 2, MOST_WAIT_SECONDS = 600 };

static const char *advice_on(const Store *store, int status)
{
    if (status == SQLITE_BUSY)
        return "; try again when the process that holds it has ended";
    if (store->is_scratch)
        return "";
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
        return "; move that folder aside to start a new one";
    return store->found_full ? "; make room, as `hone prune` does, or set HONE_DIR. The runs that "
                               "it had are whole"
                             : "";
}

bool database_fail(Store *store, int status, Error *error)
{
    bool current = sqlite3_errcode(store->database) == status;
    int cause = status == SQLITE_IOERR || status == SQLITE_CANTOPEN
                    ? sqlite3_system_errno(store->database)
                    : 0;

    store->found_full = status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT;
    if ((status == SQLITE_BUSY || status == SQLITE_INTERRUPT) && !interrupts_check(error))
        return false;
    return FAIL(error, "the store in %s: %s%s", store->folder,
                current ? sqlite3_errmsg(store->database) : sqlite3_errstr(status),
                advice_on(store, status));
}

bool database_wait(Store *store, int tries)
{
    if (!tries)
        store->wait_began = clock_seconds();

    double waited = clock_seconds() - store->wait_began;
    if (waited >= (interrupts_seen() ? INTERRUPTED_SECONDS : MOST_WAIT_SECONDS))
        return false;
    if (waited >= SILENT_SECONDS && !store->told_of_wait) {
        store->told_of_wait = true;
        progress_tell(store->progress, PROGRESS_NOTE,
                      "waiting for another process that has locked the store in %s", store->folder);
    }
    sqlite3_sleep(tries < LONGEST_NAP_MS ? tries + 1 : LONGEST_NAP_MS);
    return true;
}

static int wait_while_busy(void *store, int tries)
{
    return database_wait(store, tries);
}

static int is_interrupted(void *unused)
{
    (void)unused;
    return interrupts_seen();
}

void database_heed_interrupts(Store *store)
{
    sqlite3_progress_handler(store->database, STEPS_BETWEEN_CHECKS, is_interrupted, NULL);
}

/* Even the project's own store may have come with a download, so no code in it is run. */
bool database_open(Store *store, const char *path, int flags, Error *error)
{
    if (sqlite3_open_v2(path, &store->database, SQLITE_OPEN_READWRITE | flags, NULL) != SQLITE_OK)
        return FAIL(error, "cannot open %s: %s", path, sqlite3_errmsg(store->database));
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_busy_handler(store->database, wait_while_busy, store);
    return true;
}

bool database_define(Store *store, const char *name, int arguments,
                     void (*function)(sqlite3_context *, int, sqlite3_value **), Error *error)
{
    int status =
        sqlite3_create_function(store->database, name, arguments, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                store, function, NULL, NULL);

    return status == SQLITE_OK || database_fail(store, status, error);
}

bool database_execute(Store *store, const char *sql, Error *error)
{
    int status = sqlite3_exec(store->database, sql, NULL, NULL, NULL);

    return status == SQLITE_OK || database_fail(store, status, error);
}

bool database_execute_for(Store *store, const char *sql, int64_t id, Error *error)
{
    Query query = query_start(store, sql);

    query_integer(&query, id);
    return query_execute(&query, error);
}

bool database_ask(Store *store, const char *sql, int64_t *answer, Error *error)
{
    Query query = query_start(store, sql);

    *answer = query_row(&query) ? column_integer(&query) : 0;
    return query_finish(&query, error);
}

Query query_start(Store *store, const char *sql)
{
    Query query = {.store = store};

    query.status = sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL);
    return query;
}

void query_again(Query *query)
{
    sqlite3_reset(query->statement);
    query->bound = 0;
}

Query query_filtered(Store *store, const char *sql, RunFilter filter)
{
    Query query = query_start(store, sql);

    query_reference(&query, filter.build);
    query_text(&query, filter.label);
    query_text(&query, filter.host);
    query_reference(&query, filter.since);
    query_reference(&query, filter.until);
    return query;
}

static void note(Query *query, int status)
{
    if (query->status == SQLITE_OK)
        query->status = status;
}

void query_text(Query *query, const char *text)
{
    note(query, sqlite3_bind_text(query->statement, ++query->bound, text, -1, SQLITE_STATIC));
}

void query_integer(Query *query, int64_t value)
{
    note(query, sqlite3_bind_int64(query->statement, ++query->bound, value));
}

void query_reference(Query *query, int64_t id)
{
    if (id)
        query_integer(query, id);
    else
        query->bound++;
}

void query_real(Query *query, double value)
{
    note(query, sqlite3_bind_double(query->statement, ++query->bound, value));
}

void query_bytes(Query *query, Bytes bytes)
{
    note(query, sqlite3_bind_blob64(query->statement, ++query->bound, bytes.data, bytes.size,
                                    SQLITE_STATIC));
}

Bytes database_pack(Arena *arena, Bytes bytes)
{
    size_t room = ZSTD_compressBound(bytes.size);
    uint8_t *packed = malloc(room);
    size_t size =
        packed ? ZSTD_compress(packed, room, bytes.data, bytes.size, COMPRESSION_LEVEL) : 0;

    if (packed && !ZSTD_isError(size) && arena_adopt(arena, packed))
        return (Bytes){packed, size};
    free(packed);
    arena->exhausted = true;
    return (Bytes){0};
}

void query_packed(Query *query, Bytes bytes)
{
    Arena arena = {0};
    Bytes packed = database_pack(&arena, bytes);

    note(query, arena.exhausted ? SQLITE_NOMEM
                                : sqlite3_bind_blob64(query->statement, ++query->bound, packed.data,
                                                      packed.size, SQLITE_TRANSIENT));
    arena_free(&arena);
}

bool query_row(Query *query)
{
    int status = query->status == SQLITE_OK ? sqlite3_step(query->statement) : query->status;

    query->column = 0;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note(query, status);
    return status == SQLITE_ROW;
}

const char *column_text(Query *query, Arena *arena)
{
    const char *text = (const char *)sqlite3_column_text(query->statement, query->column++);

    text = text ? arena_text(arena, text) : NULL;
    if (arena->exhausted)
        note(query, SQLITE_NOMEM);
    return text;
}

int64_t column_integer(Query *query)
{
    return sqlite3_column_int64(query->statement, query->column++);
}

double column_real(Query *query)
{
    return sqlite3_column_double(query->statement, query->column++);
}

Bytes column_bytes(Query *query, Arena *arena)
{
    int column = query->column++;
    const void *data = sqlite3_column_blob(query->statement, column);
    size_t size = (size_t)sqlite3_column_bytes(query->statement, column);
    const uint8_t *copy = data ? arena_copy(arena, data, size, 1) : NULL;

    return (Bytes){copy, copy ? size : 0};
}

Bytes column_packed(Query *query, Arena *arena)
{
    const void *packed = sqlite3_column_blob(query->statement, query->column);
    size_t packed_size = (size_t)sqlite3_column_bytes(query->statement, query->column++);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    uint8_t *data = size <= INPUT_MOST_BYTES ? arena_alloc(arena, size, 1) : NULL;

    if (data && ZSTD_decompress(data, size, packed, packed_size) == size)
        return (Bytes){data, size};
    note(query, arena->exhausted ? SQLITE_NOMEM : SQLITE_CORRUPT);
    return (Bytes){0};
}

bool query_finish(Query *query, Error *error)
{
    bool ok = query->status == SQLITE_OK || database_fail(query->store, query->status, error);

    sqlite3_finalize(query->statement);
    return ok;
}

bool query_execute(Query *query, Error *error)
{
    query_row(query);
    return query_finish(query, error);
}
