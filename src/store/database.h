/* The store's own use of SQLite. A Query's errors are sticky and come out of query_finish(). */
#ifndef HONE_STORE_DATABASE_H
#define HONE_STORE_DATABASE_H

#include "store/runs.h"

#include <sqlite3.h>

typedef struct {
    Store *store;
    sqlite3_stmt *statement;
    int status, bound, column;
} Query;

Query query_start(Store *store, const char *sql);
/* Readies it for other parameters. */
void query_again(Query *query);
/* Binds a filter as the first five parameters, for such a clause as this. */
Query query_filtered(Store *store, const char *sql, RunFilter filter);
#define WHERE_RUNS                                                                                 \
    " WHERE (?1 IS NULL OR build = ?1) AND (?2 IS NULL OR label = ?2)"                             \
    " AND (?3 IS NULL OR host = ?3) AND (?4 IS NULL OR time >= ?4) AND (?5 IS NULL OR time < ?5)"
/* These bind the next parameter. The data must outlive the query. */
void query_text(Query *query, const char *text);
void query_integer(Query *query, int64_t value);
/* 0 becomes NULL. */
void query_reference(Query *query, int64_t id);
void query_real(Query *query, double value);
void query_bytes(Query *query, Bytes bytes);
/* These compress with zstd. The first leaves exhaustion for arena_check(). */
Bytes database_pack(Arena *arena, Bytes bytes);
void query_packed(Query *query, Bytes bytes);

/* Runs the statement as far as its next row; false when there is none. */
bool query_row(Query *query);
/* These read the next column. NULL gives NULL or 0. */
const char *column_text(Query *query, Arena *arena);
int64_t column_integer(Query *query);
double column_real(Query *query);
Bytes column_bytes(Query *query, Arena *arena);
Bytes column_packed(Query *query, Arena *arena);

bool query_finish(Query *query, Error *error);
/* Runs a statement that gives no rows, and finishes it. */
bool query_execute(Query *query, Error *error);

bool database_execute(Store *store, const char *sql, Error *error);
/* For one statement whose only parameter is an id. */
bool database_execute_for(Store *store, const char *sql, int64_t id, Error *error);
/* Runs a statement that gives one number. No row gives 0. */
bool database_ask(Store *store, const char *sql, int64_t *answer, Error *error);

/* For reading and, if the file allows, writing. `flags` are further ones of SQLite's. */
bool database_open(Store *store, const char *path, int flags, Error *error);
/* Gives SQL a function, whose user data is the store. */
bool database_define(Store *store, const char *name, int arguments,
                     void (*function)(sqlite3_context *, int, sqlite3_value **), Error *error);
/* From now on an interrupt ends a statement. Otherwise it finishes, as it may save a result. */
void database_heed_interrupts(Store *store);
/* Sleeps between two tries for a lock, which are counted from 0. False if it is time to give up. */
bool database_wait(Store *store, int tries);
/* Fills the error for one of SQLite's statuses, and returns false. */
bool database_fail(Store *store, int status, Error *error);

#endif
