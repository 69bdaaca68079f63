#include "store/database.h"

#include <stdlib.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1 };

static bool fail(const Store *store, int status, Error *error)
{
    bool current = sqlite3_errcode(store->database) == status;

    return FAIL(error, "the store in %s: %s%s", store->folder,
                current ? sqlite3_errmsg(store->database) : sqlite3_errstr(status),
                status == SQLITE_CORRUPT || status == SQLITE_NOTADB
                    ? "; move that folder aside to start a new one"
                : status == SQLITE_FULL
                    ? "; make room, or set HONE_DIR. The runs that it had are whole"
                    : "");
}

bool database_execute(Store *store, const char *sql, Error *error)
{
    int status = sqlite3_exec(store->database, sql, NULL, NULL, NULL);

    return status == SQLITE_OK || fail(store, status, error);
}

Query query_start(Store *store, const char *sql)
{
    Query query = {.store = store};

    query.status = sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL);
    return query;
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
    uint8_t *data = size < ZSTD_CONTENTSIZE_ERROR ? arena_alloc(arena, size, 1) : NULL;

    if (data && ZSTD_decompress(data, size, packed, packed_size) == size)
        return (Bytes){data, size};
    note(query, arena->exhausted ? SQLITE_NOMEM : SQLITE_CORRUPT);
    return (Bytes){0};
}

bool query_finish(Query *query, Error *error)
{
    bool ok = query->status == SQLITE_OK || fail(query->store, query->status, error);

    sqlite3_finalize(query->statement);
    return ok;
}

bool query_execute(Query *query, Error *error)
{
    query_row(query);
    return query_finish(query, error);
}
